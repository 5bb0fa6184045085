"""onnxruntime sessions on the CPU, for every ONNX model."""

import os
from typing import Any

from voxseek.errors import InvalidModel


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def open_session(content: bytes, *, name: str, threads: int) -> Any:
    """An `onnxruntime.InferenceSession`, which threads may share."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when onnxruntime is imported.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 4  # Failures are raised; they need not be printed too.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise InvalidModel(f"{name} is not a whole ONNX model: {first_line(error)}") from error
