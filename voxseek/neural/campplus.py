"""CAM++ (Wang et al., 2023) on our integer convolutions, with the weights of its ONNX file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import onnx

from voxseek.common.arrays import Floats
from voxseek.neural.convolution import Convolution
from voxseek.neural.graph import Layer, layers_of
from voxseek.runtime.jit import kernel
from voxseek.runtime.threads import Pool

_SEGMENT = 100  # frames that share a context
_WORTH_A_THREAD = 100  # frames


class _Residual(NamedTuple):
    first: Convolution
    second: Convolution
    shortcut: Convolution | None


class _Dense(NamedTuple):
    bottleneck: Convolution
    local: Convolution
    squeeze: Floats  # [outputs, inputs + 1], with the bias last
    excite: Floats


class CamPlusPlus:
    """Raises `LookupError` or `ValueError` for a graph of another shape."""

    def __init__(self, graph: onnx.GraphProto, threads: int = 1) -> None:
        self._threads, self._pool = threads, Pool(threads)
        layers = layers_of(graph, "Conv", "BatchNormalization")
        self._stem, self._residuals = _convolution(layers.popleft()), []
        while layers[1].weights[0].ndim == 4:
            first, second = _convolution(layers.popleft()), _convolution(layers.popleft())
            shortcut = _convolution(layers.popleft(), relu=False) if _taps(layers[0]) == 1 else None
            self._residuals.append(_Residual(first, second, shortcut))
        self._pooling = _convolution(layers.popleft())
        self._tdnn = _convolution(layers.popleft(), channels=self._pooling.outputs)
        self._blocks: list[tuple[list[_Dense], Convolution]] = []
        while layers[0].kind != "Conv":
            dense = []
            while _taps(layers[2]) > 1:
                norm = _norm(layers.popleft())
                bottleneck, local = (
                    _convolution(layers.popleft(), norm),
                    _convolution(layers.popleft(), relu=False),
                )
                dense.append(_Dense(bottleneck, local, _matrix(layers.popleft()), _matrix(layers.popleft())))
            norm = _norm(layers.popleft())
            self._blocks.append((dense, _convolution(layers.popleft(), norm, relu=layers[0].kind == "Conv")))
        projection, last = layers
        self._projection, self._norm = _matrix(projection), _norm(last)

    def __call__(self, features: Floats) -> Floats:
        """[frames, bands] -> [dimension]"""
        values = self._tdnn(self._shared(self._head, features[..., None], reach=2 + 2 * len(self._residuals)))
        for dense, transition in self._blocks:
            values = np.pad(values, [(0, 0), (0, 0), (0, transition.inputs - values.shape[2])])
            for bottleneck, local, squeeze, excite in dense:
                hidden = self._shared(bottleneck, values)
                masked = _masked(hidden[:, 0], local(hidden)[:, 0], squeeze, excite)
                values[:, 0, bottleneck.inputs : bottleneck.inputs + local.outputs] = masked
            values = self._shared(transition, values)
        pooled = np.concatenate(
            [values[:, 0].mean(axis=0), values[:, 0].std(axis=0, ddof=1), np.ones(1, np.float32)]
        )
        return np.asarray(self._projection @ pooled * self._norm[0] + self._norm[1])

    def _head(self, values: Floats) -> Floats:
        values = self._stem(values)
        for first, second, shortcut in self._residuals:
            values = second(first(values), onto=shortcut(values) if shortcut else values)
        return self._pooling(values)

    def _shared(self, layers: Callable[[Floats], Floats], values: Floats, reach: int = 0) -> Floats:
        """Each thread takes a stretch of time, and the `reach` frames on either side that bear on it."""
        count = min(self._threads, len(values) // _WORTH_A_THREAD)
        if count < 2:
            return layers(values)
        edges, parts = [len(values) * n // count for n in range(count + 1)], {}

        def run(number: int) -> None:
            start, end = edges[number : number + 2]
            before = min(start, reach)
            parts[number] = layers(values[start - before : end + reach])[before : before + end - start]

        self._pool.each(run, range(count))
        return np.concatenate([parts[number] for number in range(count)])


@kernel
def _masked(hidden: Floats, local: Floats, squeeze: Floats, excite: Floats) -> Floats:
    """Context-aware masking: the means of `hidden`, over a segment and over all time, gate `local`."""
    frames, channels = hidden.shape
    if len(local) != frames or (channels + 1, local.shape[1], len(squeeze) + 1) != (
        squeeze.shape[1],
        *excite.shape,
    ):
        raise ValueError("The layers of a mask do not fit each other.")
    sums, means = np.zeros((-(-frames // _SEGMENT), channels), np.float32), np.zeros(channels, np.float32)
    for frame in range(frames):
        total = sums[frame // _SEGMENT]
        for at in range(channels):
            total[at] += hidden[frame, at]
    for total in sums:
        for at in range(channels):
            means[at] += total[at] / frames
    context, squeezed = np.ones(channels + 1, np.float32), np.ones(len(squeeze) + 1, np.float32)
    gates = np.empty(len(excite), np.float32)
    for segment, total in enumerate(sums):
        first, end = segment * _SEGMENT, min((segment + 1) * _SEGMENT, frames)
        for at in range(channels):
            context[at] = means[at] + total[at] / (end - first)
        for at in range(len(squeeze)):
            squeezed[at] = max(float(_dot(squeeze[at], context)), 0.0)
        for at in range(len(gates)):
            gates[at] = 1 / (1 + np.exp(-_dot(excite[at], squeezed)))
        for frame in range(first, end):
            for at in range(len(gates)):
                local[frame, at] *= gates[at]
    return local


@kernel
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


def _taps(layer: Layer) -> int:
    return int(np.prod(layer.weights[0].shape[2:]))


def _bias(layer: Layer) -> Floats:
    return layer.weights[1] if layer.weights[1:] else np.zeros(len(layer.weights[0]), np.float32)


def _matrix(layer: Layer) -> Floats:
    return np.ascontiguousarray(np.column_stack([layer.weights[0][:, :, 0], _bias(layer)]))


def _norm(layer: Layer) -> tuple[Floats, Floats]:
    scale, shift, mean, variance = layer.weights
    gain = scale / np.sqrt(variance + np.float32(layer.attributes.get("epsilon", 1e-5)))
    return gain, shift - mean * gain


def _convolution(
    layer: Layer, norm: tuple[Floats, Floats] | None = None, *, relu: bool = True, channels: int = -1
) -> Convolution:
    """ONNX has frequency before time. A 1-D layer may take all bands of so many `channels` as its inputs."""
    weights, given = layer.weights[0], layer.attributes
    stride, padding = given["strides"][::-1], given["pads"][1::-1]
    if weights.ndim == 3:
        bands = weights.shape[1] // channels if channels > 0 else 1
        weights = weights.reshape(len(weights), -1, bands, weights.shape[2])
        stride, padding = [*stride, 1], [padding[0], 0]
    return Convolution(
        weights.transpose(0, 3, 2, 1),
        _bias(layer),
        stride=tuple(stride),
        padding=tuple(padding),
        dilation=given["dilations"][-1],
        norm=norm,
        relu=relu,
    )
