"""onnxruntime sessions, on a GPU where the installed build has one."""

import os
from functools import cache
from typing import Any

from voxseek.errors import InvalidModel

CPU = "CPUExecutionProvider"
# Lengths vary from call to call, and cuDNN would otherwise try all its algorithms on each new one.
_GPUS: dict[str, dict[str, str]] = {
    "CUDAExecutionProvider": {
        "cudnn_conv_algo_search": "HEURISTIC",
        "arena_extend_strategy": "kSameAsRequested",
    },
    "ROCMExecutionProvider": {},
}


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def open_session(content: bytes, *, name: str, threads: int) -> Any:
    """An `onnxruntime.InferenceSession`, which threads may share. A GPU that fails to start is left out."""
    runtime = _runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 4  # Failures are raised; they need not be printed too.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    gpus = [gpu for gpu in _GPUS.items() if gpu[0] in runtime.get_available_providers()]
    try:
        return runtime.InferenceSession(content, options, [*gpus, CPU])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise InvalidModel(f"{name} is not a whole ONNX model: {first_line(error)}") from error


def device_of(session: Any) -> str:
    """Where a session really runs: cpu, cuda or rocm."""
    return str(session.get_providers()[0]).removesuffix("ExecutionProvider").lower()


@cache
def _runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when onnxruntime is imported.
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()  # It finds CUDA's libraries where pip has put them.
    return onnxruntime
