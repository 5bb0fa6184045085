"""Local speaker segmentation by pyannote's powerset network (Plaquet and Bredin, 2023), in ONNX."""

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.errors import InvalidModel
from voxseek.model.file import model_id
from voxseek.neural.session import first_line, open_session
from voxseek.neural.source import read_model

DEFAULT = (
    "hf:onnx-community/pyannote-segmentation-3.0@733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx"
)
_DEFAULT_ID = "057ee564753071c0"

SPEAKERS = 3  # in one window
HOP = RATE // FRAMES_PER_SECOND
_STEP, _FIELD = 270, 991  # samples from one of the network's frames to the next, and under each
# Who talks in each class: nobody, each local speaker, then each pair.
_POWERSET = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)


def load_segmenter(spec: str, *, threads: int) -> "Segmenter":
    """The segmentation network that `spec` names: "auto", or as for `read_model`."""
    name, content = read_model(DEFAULT if spec == "auto" else spec, public=spec in ("auto", DEFAULT))
    return Segmenter(content, name=name, threads=threads)


class Segmenter:
    """Checked when it is made. Threads may share it."""

    def __init__(self, content: bytes, *, name: str, threads: int) -> None:
        self.id, self.name = model_id(content), name
        if self.id == _DEFAULT_ID:  # Only its accuracy after quantisation is known.
            self.name, content = "pyannote-segmentation-3.0", _with_quantised_lstms(content)
        self._session = open_session(content, name=name, threads=threads)
        self.activity(np.zeros(RATE // 4, np.float32))

    def activity(self, samples: Floats) -> Floats:
        """[frames of 10 ms, 3]: the chance that each local speaker talks, in a window of about 10 s."""
        padded = np.pad(samples, (0, max(0, 2 * _FIELD - len(samples))))
        logits = self._logits(padded)
        classes = np.exp(logits - logits.max(axis=1, keepdims=True))
        speakers = classes @ _POWERSET / classes.sum(axis=1, keepdims=True)
        nearest = np.rint(((np.arange(len(samples) // HOP) + 0.5) * HOP - _FIELD // 2) / _STEP)
        return np.asarray(speakers.take(nearest.astype(np.int64), axis=0, mode="clip"))

    def _logits(self, samples: Floats) -> Floats:
        try:
            output, *_ = self._session.run(None, {self._session.get_inputs()[0].name: samples[None, None]})
            logits = np.asarray(output, np.float32)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InvalidModel(f"{self.name} fails as a segmentation model: {first_line(error)}") from error
        expected = (1, 1 + (len(samples) - _FIELD) // _STEP, len(_POWERSET))
        if logits.shape != expected:
            raise InvalidModel(
                f"{self.name} is not like pyannote's segmentation-3.0: "
                f"it must give {list(expected)} for {len(samples)} samples, not {list(logits.shape)}."
            )
        return np.asarray(logits[0])


def _with_quantised_lstms(content: bytes) -> bytes:
    """Dynamic quantisation, which halves the LSTMs' time. With 7 bits, AVX2's sums cannot saturate."""
    import onnx

    model = onnx.load_from_string(content)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type != "LSTM":
            continue
        node.op_type, node.domain = "DynamicQuantizeLSTM", "com.microsoft"
        node.input.append("")  # no peepholes
        for name in node.input[1:3]:
            matrix = onnx.numpy_helper.to_array(weights[name]).transpose(0, 2, 1)
            scales = np.abs(matrix).max(axis=1) / 63
            codes = np.rint(matrix / scales[:, None]).astype(np.int8)
            weights[name].CopyFrom(onnx.numpy_helper.from_array(codes, name))
            for role, values in (("scale", scales), ("zero", np.zeros(scales.shape, np.int8))):
                model.graph.initializer.append(onnx.numpy_helper.from_array(values, f"{name}.{role}"))
                node.input.append(f"{name}.{role}")
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return bytes(model.SerializeToString())
