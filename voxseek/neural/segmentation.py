"""Local speaker segmentation by pyannote's powerset network (Plaquet and Bredin, 2023), in ONNX."""

from collections.abc import Callable, Sequence

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.errors import InvalidModel
from voxseek.model.file import model_id
from voxseek.neural.session import device_of, first_line, open_session
from voxseek.neural.source import read_model

DEFAULT = (
    "hf:onnx-community/pyannote-segmentation-3.0@733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx"
)
_DEFAULT_ID = "057ee564753071c0"

SPEAKERS = 3  # in one window
HOP = RATE // FRAMES_PER_SECOND
_BATCH = 8  # windows, which then share each reading of the recurrent weights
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
        self._front_end: Callable[[Floats], Floats] = np.atleast_2d
        self._session = open_session(content, name=name, threads=threads)
        self.device = device_of(self._session)
        if self.id == _DEFAULT_ID:  # Only its accuracy after quantisation is known.
            self.name = "pyannote-segmentation-3.0"
            if self.device == "cpu":
                self._quantise(content)
        self._batch = 1 if self._session.get_inputs()[0].shape[:1] == [1] else _BATCH
        self.activity([np.zeros(RATE // 4, np.float32)])

    def activity(self, windows: Sequence[Floats]) -> Floats:
        """[windows, frames of 10 ms, 3]: the chance that each local speaker talks.

        The windows are of one length, about 10 s.
        """
        batches = [windows[at : at + self._batch] for at in range(0, len(windows), self._batch)]
        logits = np.concatenate([self._logits(batch) for batch in batches])
        classes = np.exp(logits - logits.max(axis=2, keepdims=True))
        speakers = classes @ _POWERSET / classes.sum(axis=2, keepdims=True)
        nearest = np.rint(((np.arange(len(windows[0]) // HOP) + 0.5) * HOP - _FIELD // 2) / _STEP)
        return np.asarray(speakers.take(nearest.astype(np.int64), axis=1, mode="clip"))

    def _logits(self, windows: Sequence[Floats]) -> Floats:
        length = max(len(windows[0]), 2 * _FIELD)
        inputs = np.array([self._front_end(np.pad(one, (0, length - len(one)))) for one in windows])
        try:
            output, *_ = self._session.run(None, {self._session.get_inputs()[0].name: inputs})
            logits = np.asarray(output, np.float32)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InvalidModel(f"{self.name} fails as a segmentation model: {first_line(error)}") from error
        expected = (len(windows), 1 + (length - _FIELD) // _STEP, len(_POWERSET))
        if logits.shape != expected:
            raise InvalidModel(
                f"{self.name} is not like pyannote's segmentation-3.0: "
                f"it must give {list(expected)} for {length} samples, not {list(logits.shape)}."
            )
        return logits

    def _quantise(self, content: bytes) -> None:
        from voxseek.neural.convolution import PAYS_OFF
        from voxseek.neural.graph import parsed, quantise_lstms  # onnx takes long to import.
        from voxseek.neural.sincnet import SincNet

        model = parsed(content, self.name)
        quantise_lstms(model)
        if PAYS_OFF:
            self._front_end = SincNet(model.graph)
        # More threads slow these LSTMs down, and change how they round.
        self._session = open_session(model.SerializeToString(), name=self.name, threads=1)
