"""On a small CAM++ with random weights, laid out as PyTorch exports the real one."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from tests.neural.test_network import THREE_D_SPEAKER, load
from tests.tiny_network import write_graph
from voxseek.audio.synthetic import utterance
from voxseek.common.arrays import unit
from voxseek.neural import convolution
from voxseek.neural.campplus import CamPlusPlus
from voxseek.neural.graph import parsed
from voxseek.neural.prints import stacked


class Builder:
    def __init__(self):
        self.nodes, self.weights, self.rng = [], {}, np.random.default_rng(0)

    def node(self, kind, *inputs, **attributes):
        self.nodes.append(helper.make_node(kind, inputs, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def weight(self, values):
        self.weights[name := f"weight{len(self.weights)}"] = values
        return name

    def integers(self, *values):
        return self.node("Constant", value=numpy_helper.from_array(np.array(values, np.int64)))

    def conv(self, source, *shape, stride=1, dilation=1, bias=True, then="Relu"):
        weights = [self.rng.standard_normal(shape) * (2 / np.prod(shape[1:])) ** 0.5]
        weights += [self.rng.normal(0, 0.2, shape[0])] * bias
        axes = len(shape) - 2
        layout = {"strides": [stride, 1][:axes], "dilations": [dilation] * axes}
        pads = [shape[2] // 2 * dilation] * 2 * axes
        return self.node(then, self.node("Conv", source, *map(self.weight, weights), pads=pads, **layout))

    def norm(self, source, channels):
        values = self.rng.uniform(0.5, 1.5, (4, channels)) - [[0], [1], [1], [0]]
        return self.node("BatchNormalization", source, *map(self.weight, values))

    def dense(self, source, channels, dilation):
        hidden = self.conv(self.node("Relu", self.norm(source, channels)), 64, channels, 1)
        local = self.conv(hidden, 32, 64, 3, dilation=dilation, bias=False, then="Identity")
        means = self.node("AveragePool", hidden, kernel_shape=[100], strides=[100], ceil_mode=1)
        repeated = self.node("Expand", self.node("Unsqueeze", means, self.integers(3)), self.integers(100))
        flat, length = (
            self.node("Reshape", repeated, self.integers(0, 0, -1)),
            self.node("Shape", hidden, start=2),
        )
        segments = self.node("Slice", flat, self.integers(0), length, self.integers(2))
        context = self.node("Add", self.node("ReduceMean", hidden, axes=[2]), segments)
        gates = self.conv(self.conv(context, 16, 64, 1), 32, 16, 1, then="Sigmoid")
        return self.node("Concat", source, self.node("Mul", local, gates), axis=1)


def write_campplus(path, *, last="Identity", spread="Sqrt"):
    make = Builder()
    values = make.node("Unsqueeze", make.node("Transpose", "feats", perm=[0, 2, 1]), make.integers(1))
    values = make.conv(values, 32, 1, 3, 3)
    for stride in (2, 1, 2):
        changed = make.conv(make.conv(values, 32, 32, 3, 3, stride=stride), 32, 32, 3, 3, then="Identity")
        kept = make.conv(values, 32, 32, 1, 1, stride=2, then="Identity") if stride > 1 else values
        values = make.node("Relu", make.node("Add", changed, kept))
    values = make.node("Reshape", make.conv(values, 32, 32, 3, 3, stride=2), make.integers(0, 320, -1))
    values = make.conv(values, 64, 320, 5, stride=2)
    for dilation, then in ((1, "Identity"), (2, "Relu")):
        values = make.dense(make.dense(values, 64, dilation), 96, dilation)
        values = make.conv(
            make.node("Relu", make.norm(values, 128)), 64, 128, 1, bias=then == "Relu", then=then
        )
    mean = make.node("ReduceMean", values, axes=[2])
    squares = make.node("ReduceSumSquare", make.node("Sub", values, mean), axes=[2])
    freedom = make.node("Cast", make.node("Sub", make.node("Shape", values, start=2), make.integers(1)), to=1)
    pooled = make.node("Concat", mean, make.node(spread, make.node("Div", squares, freedom)), axis=1)
    embedding = make.node(
        "Squeeze", make.conv(pooled, 48, 128, 1, bias=False, then="Identity"), make.integers(2)
    )
    make.nodes.append(helper.make_node(last, [make.norm(embedding, 48)], ["embs"]))
    return write_graph(path, make.nodes, make.weights, metadata=THREE_D_SPEAKER)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("frames", [98, 199, 200, 201, 650])
def test_it_gives_what_onnxruntime_gives(tmp_path, frames, threads):
    content = write_campplus(tmp_path / "model.onnx").read_bytes()
    features = np.random.default_rng(frames).standard_normal((frames, 80), np.float32)
    features += np.linspace(-2, 2, frames, dtype=np.float32)[:, None]  # Each segment has its own context.
    (expected,) = onnxruntime.InferenceSession(content).run(None, {"feats": features[None]})[0]
    found = CamPlusPlus(parsed(content, "model").graph, threads)(features)
    assert np.linalg.norm(found - expected) < 0.002 * np.linalg.norm(expected)


@pytest.mark.parametrize(("spread", "own"), [("Sqrt", True), ("Neg", False)])
def test_a_graph_that_only_looks_the_same_stays_with_onnxruntime(tmp_path, monkeypatch, spread, own):
    monkeypatch.setattr(convolution, "PAYS_OFF", True)
    path, samples = write_campplus(tmp_path / "model.onnx", spread=spread), utterance(0, 2)
    network = load(path)
    assert isinstance(network._run, CamPlusPlus) == own
    expected = onnxruntime.InferenceSession(path).run(
        None, {"feats": network.features.extract(samples)[None]}
    )
    assert stacked([network.embed(samples)])[0] @ unit(expected[0][0]) > 0.9995


def test_a_copy_with_a_last_relu_gives_the_published_embeddings(tmp_path):
    published, copy = (load(write_campplus(tmp_path / last, last=last)) for last in ("Identity", "Relu"))
    assert published.embed(utterance(0, 2)) == copy.embed(utterance(0, 2))
    assert stacked([copy.embed(utterance(0, 2))]).min() < 0
