"""SincNet (Ravanelli and Bengio, 2018), the segmentation network's front end, on our integer convolutions."""

import numpy as np
import onnx

from voxseek.common.arrays import Floats
from voxseek.neural.convolution import Convolution
from voxseek.neural.graph import layers_of
from voxseek.runtime.jit import kernel

_FILTERS, _OUTPUT = "/sincnet/conv1d.0/Concat_2_output_0", "/sincnet/LeakyRelu_2_output_0"
_STRIDE, _POOLED, _LEAK, _EPSILON = 10, 3, 0.01, 1e-5


class SincNet:
    """Takes these layers out of the default model's `graph`, whose input becomes their output."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        filters = onnx.numpy_helper.to_array(next(one for one in graph.initializer if one.name == _FILTERS))
        self._level, *self._norms = (layer.weights for layer in layers_of(graph, "InstanceNormalization"))
        layers = [
            [filters, np.zeros(len(filters), np.float32)],
            *(one.weights for one in layers_of(graph, "Conv")),
        ]
        # Time runs along the second axis, where the taps of a filter lie side by side.
        self._convolutions = [
            Convolution(weights.transpose(0, 2, 1)[:, None], bias, stride=(1, stride))
            for (weights, bias), stride in zip(layers, (_STRIDE, 1, 1), strict=True)
        ]
        del graph.node[: 1 + [node.output[0] for node in graph.node].index(_OUTPUT)]
        graph.input[0].CopyFrom(
            onnx.helper.make_tensor_value_info(_OUTPUT, onnx.TensorProto.FLOAT, [None] * 3)
        )

    def __call__(self, samples: Floats) -> Floats:
        """[samples] -> [channels, frames]"""
        scale, shift = self._level
        values = ((samples - samples.mean()) * (scale / np.sqrt(samples.var() + _EPSILON)) + shift)[:, None]
        for number, (convolution, norm) in enumerate(zip(self._convolutions, self._norms, strict=True)):
            values = _pooled(np.ascontiguousarray(convolution(values[None])[0]), number == 0, np.array(norm))
        return np.asarray(values.T)


@kernel
def _pooled(values: Floats, rectified: bool, norm: Floats) -> Floats:
    """Max pooling, instance normalisation and a leaky ReLU, over [frames, channels]."""
    frames, channels = len(values) // _POOLED, values.shape[1]
    pooled, sums, squares = np.empty((frames, channels), np.float32), np.zeros(channels), np.zeros(channels)
    for frame in range(frames):
        for at in range(channels):
            peak = np.float32(-np.inf)
            for step in range(_POOLED):
                value = values[_POOLED * frame + step, at]
                value = abs(value) if rectified else value
                peak = value if value > peak else peak
            pooled[frame, at] = peak
        for at in range(channels):
            sums[at] += pooled[frame, at]
            squares[at] += np.float64(pooled[frame, at]) ** 2
    gains, shifts = np.empty(channels, np.float32), np.empty(channels, np.float32)
    for at in range(channels):
        mean = sums[at] / frames
        gains[at] = norm[0, at] / np.sqrt(squares[at] / frames - mean**2 + _EPSILON)
        shifts[at] = norm[1, at] - mean * gains[at]
    for frame in range(frames):
        for at in range(channels):
            value = pooled[frame, at] * gains[at] + shifts[at]
            pooled[frame, at] = value if value > 0 else value * np.float32(_LEAK)
    return pooled
