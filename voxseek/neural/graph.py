"""Reads ONNX graphs."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
import onnx

from voxseek.common.arrays import Floats
from voxseek.errors import InvalidModel
from voxseek.neural.session import first_line


class Layer(NamedTuple):
    kind: str
    weights: list[Floats]
    attributes: dict[str, Any]


def parsed(content: bytes, name: str) -> onnx.ModelProto:
    try:
        return onnx.load_from_string(content)
    except Exception as error:  # Each implementation of protobuf has its own.
        raise InvalidModel(f"{name} is not a whole ONNX model: {first_line(error)}") from error


def as_trained(model: onnx.ModelProto) -> onnx.ModelProto:
    """3D-Speaker's networks end in a batch norm. A ReLU, which some copies add, zeroes half the output."""
    last = model.graph.node[-2:]
    stated = {(entry.key, entry.value.lower()) for entry in model.metadata_props}
    if ("framework", "3d-speaker") in stated and [node.op_type for node in last] == [
        "BatchNormalization",
        "Relu",
    ]:
        last[1].op_type = "Identity"
    return model


def layers_of(graph: onnx.GraphProto, *kinds: str) -> deque[Layer]:
    """In the order in which they run."""
    tensors, layers = {tensor.name: tensor for tensor in graph.initializer}, deque[Layer]()
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            tensors[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in tensors:
            tensors[node.output[0]] = tensors[node.input[0]]
        elif node.op_type in kinds:
            weights = [onnx.numpy_helper.to_array(tensors[name]) for name in node.input if name in tensors]
            attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
            layers.append(Layer(node.op_type, [np.asarray(one, np.float32) for one in weights], attributes))
    return layers


def quantise_lstms(model: onnx.ModelProto) -> None:
    """Dynamic quantisation, which halves the LSTMs' time. With 7 bits, AVX2's sums cannot saturate."""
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
