"""A speaker embedding network in ONNX: filter bank frames in, one embedding out."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from voxseek.common.arrays import Floats, unit
from voxseek.common.units import RATE
from voxseek.errors import InvalidInput, InvalidModel
from voxseek.features.fbank import BANDS, WINDOWS, FbankConfig
from voxseek.model.file import model_id
from voxseek.neural.prints import quantised
from voxseek.neural.session import device_of, first_line, open_session

DIMENSIONS = range(8, 4097)
_SHORTEST = RATE  # Networks pool over strided frames, and some fail on very few.
_SAME = 0.999  # the cosine to onnxruntime's embeddings that our own CAM++ must reach


class Network:
    """Checked when it is made. Threads may share it."""

    def __init__(self, content: bytes, *, name: str, threads: int) -> None:
        from voxseek.neural.campplus import CamPlusPlus  # onnx takes long to import.
        from voxseek.neural.convolution import PAYS_OFF
        from voxseek.neural.graph import as_trained, parsed

        self.name, model = name, as_trained(parsed(content, name))
        self._session = open_session(model.SerializeToString(), name=name, threads=threads)
        self.device = device_of(self._session)
        self._input, self._output = self._ports()
        self.features = self._features()
        # Other features give other embeddings. Kaldi's own add nothing, so format 1's prints stay valid.
        self.id = model_id(content + (self.features.key if self.features != FbankConfig() else b""))
        rng = np.random.default_rng(0)
        probes = [rng.standard_normal((frames, BANDS), np.float32) for frames in (98, 231)]
        expected = [self._by_session(probe) for probe in probes]
        self.dimension = self._checked_dimension(*expected)
        self._run: Callable[[Floats], Floats] = self._by_session
        if PAYS_OFF and self.device == "cpu":
            with suppress(LookupError, ValueError):  # It is another network.
                own = CamPlusPlus(model.graph, threads)
                if np.vecdot(unit([own(probe) for probe in probes]), unit(expected)).min() > _SAME:
                    self._run, self._session = own, None

    def embed(self, samples: Floats) -> bytes:
        """The neural print of one person's speech."""
        if not len(samples) or not np.isfinite(samples).all():
            raise InvalidInput("The network needs some samples, all of them finite.")
        return quantised(self._run(self.features.extract(np.resize(samples, max(len(samples), _SHORTEST)))))

    def _by_session(self, features: Floats) -> Floats:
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

    def _features(self) -> FbankConfig:
        """What the metadata asks for, in the keys of sherpa-onnx's exports."""
        metadata = self._session.get_modelmeta().custom_metadata_map

        def stated(key: str, default: str, *others: str) -> str:
            value = str(metadata.get(key) or default).lower()
            if value not in (known := dict.fromkeys([default, *others])):
                raise InvalidModel(f"{self.name} asks for {key}={value}; supported is {' or '.join(known)}.")
            return value

        stated("sample_rate", str(RATE))
        stated("feature_normalize_type", "global-mean")
        usual = "povey" if metadata.get("framework", "").lower() == "3d-speaker" else "hamming"
        window = stated("window_type", stated("window", usual, *WINDOWS), *WINDOWS)
        return FbankConfig(window, unit_scale=stated("normalize_samples", "0", "1") == "1")

    def _checked_dimension(self, first: Floats, second: Floats) -> int:
        if len(first) != len(second):
            raise InvalidModel(f"{self.name} gives an output whose size depends on the length of the audio.")
        if len(first) not in DIMENSIONS:
            limits = f"{DIMENSIONS[0]} to {DIMENSIONS[-1]}"
            raise InvalidModel(f"{self.name} gives {len(first)} dimensions; {limits} are supported.")
        if np.array_equal(first, second):
            raise InvalidModel(f"{self.name} gives the same output for different audio.")
        return len(first)
