"""A generated ONNX model with the interface of a speaker network, which tells synthetic voices apart."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BANDS = 80


def write_graph(path, nodes, weights=None, *, takes=("batch", "frames", BANDS), metadata=None):
    """Save `nodes`, which lead from "feats" to "embs"."""
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("feats", TensorProto.FLOAT, takes)],
        [helper.make_tensor_value_info("embs", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.float32(value), name) for name, value in (weights or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def write_network(path, *, seed=0, dimension=64, metadata=None):
    """The embedding says how much the spectrum varies along each of some random local contrasts."""
    rng = np.random.default_rng(seed)
    units = 4 * BANDS
    nearby = np.abs(np.arange(BANDS)[:, None] - np.arange(units) // 4) <= 3
    contrasts = rng.standard_normal((BANDS, units)) * nearby
    contrasts -= nearby * contrasts.sum(axis=0) / nearby.sum(axis=0)
    contrasts /= np.linalg.norm(contrasts, axis=0)
    projection = rng.standard_normal((units, dimension))
    nodes = [
        helper.make_node("MatMul", ["feats", "contrasts"], ["contrasted"]),
        helper.make_node("Abs", ["contrasted"], ["sizes"]),
        helper.make_node("ReduceMean", ["sizes"], ["pooled"], axes=[1], keepdims=0),
        helper.make_node("Add", ["pooled", "floor"], ["floored"]),
        helper.make_node("Log", ["floored"], ["logs"]),
        helper.make_node("MatMul", ["logs", "projection"], ["embs"]),
    ]
    weights = {"contrasts": contrasts, "floor": 0.01, "projection": projection - projection.mean(axis=0)}
    return write_graph(path, nodes, weights, metadata=metadata)
