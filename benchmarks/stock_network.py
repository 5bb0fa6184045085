"""The peers' embedding network: the same file, as onnxruntime runs it."""

from voxseek.common.arrays import Floats, unit
from voxseek.neural.graph import as_trained, parsed
from voxseek.neural.session import open_session
from voxseek.neural.source import DEFAULT, load_network, read_model


class StockNetwork:
    def __init__(self, spec: str, threads: int) -> None:
        name, content = read_model(DEFAULT if spec == "auto" else spec)
        content = as_trained(parsed(content, name)).SerializeToString()
        self._session = open_session(content, name=name, threads=threads)
        self._features = load_network(spec, threads=threads).features

    def embed(self, samples: Floats) -> Floats:
        inputs = {self._session.get_inputs()[0].name: self._features.extract(samples)[None]}
        return unit(self._session.run(None, inputs)[0][0])
