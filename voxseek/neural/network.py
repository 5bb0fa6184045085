"""A speaker network in ONNX: filter bank frames in, one embedding out."""

import os

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.units import RATE
from voxseek.errors import InvalidInput, InvalidModel
from voxseek.features.fbank import BANDS, WINDOWS, log_fbank
from voxseek.model.file import model_id
from voxseek.neural.prints import quantised

DIMENSIONS = range(8, 4097)
_SHORTEST = RATE  # Networks pool over strided frames, and some fail on very few.


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


class Network:
    """Checked when it is made. Threads may share it."""

    def __init__(self, content: bytes, *, name: str, threads: int) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when onnxruntime is imported.
        import onnxruntime

        self.id, self.name = model_id(content), name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 4  # Failures are raised; they need not be printed too.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InvalidModel(f"{name} is not a whole ONNX model: {first_line(error)}") from error
        self._input, self._output = self._ports()
        self.window: str = self._window()
        self.dimension = self._probed_dimension()

    def embed(self, samples: Floats) -> bytes:
        """The neural print of one person's speech."""
        if not len(samples) or not np.isfinite(samples).all():
            raise InvalidInput("The network needs some samples, all of them finite.")
        features = log_fbank(np.resize(samples, max(len(samples), _SHORTEST)), self.window)
        return quantised(self._run(features - features.mean(axis=0)))

    def _run(self, features: Floats) -> Floats:
        try:
            (output,) = self._session.run([self._output], {self._input: features[None]})
            embedding = np.asarray(output, np.float32)
        except Exception as error:
            raise InvalidModel(f"{self.name} fails on {len(features)} frames: {first_line(error)}") from error
        if embedding.ndim != 2 or len(embedding) != 1:
            raise InvalidModel(f"{self.name} must give [batch, dimension], not {list(embedding.shape)}.")
        if not np.isfinite(embedding).all():
            raise InvalidModel(f"{self.name} gives values that are not finite.")
        return embedding.ravel()

    def _ports(self) -> tuple[str, str]:
        inputs, outputs = self._session.get_inputs(), [port.name for port in self._session.get_outputs()]
        if [(port.type, port.shape[2:]) for port in inputs] != [("tensor(float)", [BANDS])]:
            taken = " and ".join(f"{port.type} {port.shape}" for port in inputs) or "nothing"
            raise InvalidModel(f"{self.name} must take floats [batch, frames, {BANDS}], but takes {taken}.")
        if len(outputs) != 1 and "embs" not in outputs:
            raise InvalidModel(f"{self.name} must have one output, or one named embs, but has {outputs}.")
        return inputs[0].name, "embs" if "embs" in outputs else outputs[0]

    def _window(self) -> str:
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("sample_rate", str(RATE)) != str(RATE):
            raise InvalidModel(f"{self.name} is for audio at {metadata['sample_rate']} Hz, not {RATE} Hz.")
        window = str(metadata.get("window_type", metadata.get("window", "hamming"))).lower()
        if window not in WINDOWS:
            raise InvalidModel(f"{self.name} names the window {window!r}; known are {', '.join(WINDOWS)}.")
        return window

    def _probed_dimension(self) -> int:
        rng = np.random.default_rng(0)
        first, second = (self._run(rng.standard_normal((frames, BANDS), np.float32)) for frames in (98, 131))
        if len(first) != len(second):
            raise InvalidModel(f"{self.name} gives an output whose size depends on the length of the audio.")
        if len(first) not in DIMENSIONS:
            limits = f"{DIMENSIONS[0]} to {DIMENSIONS[-1]}"
            raise InvalidModel(f"{self.name} gives {len(first)} dimensions; {limits} are supported.")
        if np.array_equal(first, second):
            raise InvalidModel(f"{self.name} gives the same output for different audio.")
        return len(first)
