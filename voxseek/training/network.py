"""Train the network to tell the training voices apart, by additive margin softmax (AM-softmax)."""

from itertools import pairwise

import numpy as np

from voxseek.audio.spectra import EDGES
from voxseek.common.arrays import Floats, Ints
from voxseek.features.cepstra import CEPSTRA, COSINES, DELTAS
from voxseek.model.network import PATCH, FrameNetwork, rectify
from voxseek.model.supervector import pooled_statistics
from voxseek.runtime.jit import kernel
from voxseek.training.augmentation import tone_colour
from voxseek.training.examples import PATCH_STEPS, Examples
from voxseek.training.optimisers import Adam, Muon

_WIDTHS = (256, 192, 384)
_EMBEDDING = 128
_BATCH = 192
_PATCHES = 24  # sampled from each example of a batch,
_STRETCH = 125  # out of this many consecutive ones
_NEGATIVES = 3000  # other voices sampled for each batch; comparing with all is slower, and no better
_SCALE = 25.0
_MARGIN = 0.23
_RATE, _DECAY = 0.035, 0.05


class NetworkTrainer:
    """The network with a head that only training needs: standardise, project, compare with each voice."""

    def __init__(self, voices: int, rng: np.random.Generator) -> None:
        shapes = [*pairwise((PATCH, *_WIDTHS)), (2 * _WIDTHS[-1], _EMBEDDING)]
        *self.weights, self.projection = (rng.standard_normal(s, np.float32) / s[0] ** 0.5 for s in shapes)
        self.biases = [np.zeros(width, np.float32) for width in _WIDTHS]
        self.voices = rng.standard_normal((voices, _EMBEDDING), np.float32)
        self._normalise_voices()
        self._optimisers: list[Adam | Muon] = [
            *(Muon(matrix, _RATE, _DECAY) for matrix in (*self.weights, self.projection)),
            *(Adam(biases, 3e-3) for biases in self.biases),
            Adam(self.voices, 1e-2),
        ]

    def learn(
        self, patches: Floats, labels: Ints, negatives: Ints, *, margin: float, schedule: float
    ) -> None:
        _, gradients = self.gradients(patches, labels, negatives, margin)
        for optimiser, gradient in zip(self._optimisers, gradients, strict=True):
            optimiser.step(gradient, schedule)
        self._normalise_voices()

    def gradients(
        self, patches: Floats, labels: Ints, negatives: Ints, margin: float
    ) -> tuple[float, list[Floats]]:
        """The loss on [examples, n, PATCH], and its gradients by weights, projection, biases and voices."""
        size, count, _ = patches.shape
        layers = [patches.reshape(-1, PATCH)]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            layers.append(layers[-1] @ weights)
            rectify(layers[-1], biases)
        slope = layers.pop()
        outputs = slope.reshape(size, count, -1)
        moments = _moments(outputs)
        roots = pooled_statistics(moments)
        loss, by_roots, by_projection, by_voices = self._head(roots, labels, negatives, margin)
        _through_pooling(by_roots / (2 * count * roots), moments, outputs)
        by_weights, by_biases = [], []
        for weights in reversed(self.weights):
            inputs = layers.pop()
            by_weights.append(inputs.T @ slope)
            by_biases.append(np.ones(len(slope), np.float32) @ slope)
            if layers:
                _through_rectifier(slope @ weights.T, inputs)
                slope = inputs
        return loss, [*by_weights[::-1], by_projection, *by_biases[::-1], by_voices]

    def _head(
        self, roots: Floats, labels: Ints, negatives: Ints, margin: float
    ) -> tuple[float, Floats, Floats, Floats]:
        compared = np.union1d(labels, negatives)
        voices = self.voices[compared]
        spread = np.sqrt(roots.var(axis=0) + 1e-4)
        standard = (roots - roots.mean(axis=0)) / spread
        embedded = standard @ self.projection
        lengths = np.linalg.norm(embedded, axis=1, keepdims=True) + 1e-12
        units, right = embedded / lengths, (np.arange(len(labels)), np.searchsorted(compared, labels))
        errors = (_SCALE * units) @ voices.T
        errors[right] -= _SCALE * margin
        np.exp(errors, out=errors)
        errors /= errors.sum(axis=1, keepdims=True)
        loss = -float(np.log(errors[right]).sum())
        errors[right] -= 1

        slope = _SCALE * (errors @ voices)
        slope = (slope - units * (slope * units).sum(axis=1, keepdims=True)) / lengths
        by_projection, slope = standard.T @ slope, slope @ self.projection.T
        by_roots = (slope - slope.mean(axis=0) - standard * (slope * standard).mean(axis=0)) / spread
        by_voices = np.zeros_like(self.voices)
        by_voices[compared] = errors.T @ (_SCALE * units)
        return loss, by_roots, by_projection, by_voices

    def _normalise_voices(self) -> None:
        self.voices /= np.sqrt(np.einsum("ve,ve->v", self.voices, self.voices))[:, None]


def fit_network(
    examples: Examples, *, passes: float, rng: np.random.Generator
) -> tuple[FrameNetwork, Floats]:
    """The network, and the projection that it learnt for its standardised pooled outputs."""
    voices = examples.voices
    lengths = np.array([len(patches) for patches in examples.patches])
    chances = lengths * np.bincount(voices, lengths)[voices] ** -0.3  # Long talkers count for a little less.
    steps = max(30, round(passes * lengths.sum() / (_BATCH * _PATCHES)))
    trainer = NetworkTrainer(int(voices.max()) + 1, rng)
    scales = _input_scales(examples.patch_step)
    colours = _colours(min(4000, 10 * steps), rng) / examples.patch_step[:CEPSTRA]
    for step, rows in enumerate(rng.choice(len(voices), (steps, _BATCH), p=chances / chances.sum())):
        sampled = zip(rows, _positions(lengths[rows, None], rng), strict=True)
        patches = np.array([examples.patches[row][places] for row, places in sampled], np.float32)
        patches[:, :, :CEPSTRA] += colours[rng.integers(len(colours), size=(_BATCH, 1))]
        patches *= scales
        schedule = min(1, (step + 1) / 20, 1.5 * (1 - step / steps))
        negatives = rng.integers(len(trainer.voices), size=_NEGATIVES)
        trainer.learn(
            patches, voices[rows], negatives, margin=_MARGIN * min(1, 3 * step / steps), schedule=schedule
        )
    # The first layer takes over the centring and scaling of the patches.
    first = trainer.weights[0] * (scales / examples.patch_step)[:, None]
    biases = (trainer.biases[0] - examples.patch_centre @ first, *trainer.biases[1:])
    return FrameNetwork((first, *trainer.weights[1:]), biases), trainer.projection


def _input_scales(steps: Floats) -> Floats:
    """Cepstra keep their proportions: if standardised, the noisy high ones would be learnt by heart."""
    scales = np.full(PATCH, 1 / PATCH_STEPS, np.float32)
    edges = np.cumsum([0, CEPSTRA, CEPSTRA, DELTAS, DELTAS])
    for (start, end), weight in zip(pairwise(edges), (1, 0.5, 0.5, 0.5), strict=True):
        scales[start:end] *= weight * steps[start:end] / np.sqrt(np.mean(steps[start:end] ** 2))
    return scales


def _colours(count: int, rng: np.random.Generator) -> Floats:
    """What `count` random microphones add to the cepstra."""
    decibels = np.array([tone_colour(EDGES[1:-1], rng.uniform(0, 1.6), rng) for _ in range(count)])
    return np.asarray(decibels * np.log(10) / 10 @ COSINES[:, 1:], np.float32)


def _positions(lengths: Ints, rng: np.random.Generator) -> Ints:
    """For examples of [n, 1] `lengths`, [n, _PATCHES] positions spread over a random stretch of each."""
    stretches = np.minimum(lengths, _STRETCH)
    shares = (np.arange(_PATCHES) + rng.random((len(lengths), _PATCHES))) / _PATCHES
    return np.asarray(rng.random(lengths.shape) * (lengths - stretches) + shares * stretches, np.int64)


@kernel
def _moments(outputs: Floats) -> Floats:
    """[examples, n, H] -> [examples, 2H], the means and then the mean squares."""
    size, count, width = outputs.shape
    moments = np.zeros((size, 2 * width), np.float32)
    for example in range(size):
        means, squares = moments[example, :width], moments[example, width:]
        for n in range(count):
            for u in range(width):
                output = outputs[example, n, u]
                means[u] += output
                squares[u] += output * output
    moments /= np.float32(count)
    return moments


@kernel
def _through_pooling(slopes: Floats, moments: Floats, outputs: Floats) -> None:
    """Overwrite the active `outputs` with their slopes, given those of their means and variances."""
    size, count, width = outputs.shape
    for example in range(size):
        gains = np.float32(2) * slopes[example, width:]
        offsets = slopes[example, :width] - gains * moments[example, :width]
        for n in range(count):
            for u in range(width):
                output = outputs[example, n, u]
                slope = offsets[u] + gains[u] * output
                outputs[example, n, u] = slope if output > 0 else np.float32(0)


@kernel
def _through_rectifier(slopes: Floats, units: Floats) -> None:
    """Overwrite `units` with the slopes of those that were active."""
    for n in range(len(units)):
        for u in range(units.shape[1]):
            slope = slopes[n, u]
            units[n, u] = slope if units[n, u] > 0 else np.float32(0)
