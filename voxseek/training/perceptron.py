"""Train a multilayer perceptron by cross-entropy, on soft targets between 0 for no and 1 for yes."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from voxseek.common.arrays import Floats
from voxseek.training.optimisers import Adam
from voxseek.voices.perceptron import Perceptron

_BATCH = 128
_RATE = 0.004


def fit_perceptron(
    inputs: Floats,
    targets: Floats,
    rng: np.random.Generator,
    *,
    width: int,
    steps: int,
    decay: float,
    input_noise: float,
) -> Perceptron:
    """Minimise cross-entropy by AdamW. `input_noise` is in standard deviations of the inputs."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-3)
    standard, size = (inputs - mean) / spread, inputs.shape[1]
    noise = np.float32(input_noise) * rng.standard_normal((32 * _BATCH, size), np.float32)
    hidden = rng.normal(0, size**-0.5, (size, width)).astype(np.float32)
    offsets, output = np.zeros(width, np.float32), rng.normal(0, 0.1, width).astype(np.float32)
    bias = np.zeros(1, np.float32)
    optimisers = [Adam(weights, _RATE) for weights in (hidden, offsets, output, bias)]
    for step in range(steps):
        chosen = rng.integers(len(standard), size=_BATCH)
        batch = standard[chosen] + noise[rng.integers(len(noise) - _BATCH) :][:_BATCH]
        active = np.maximum(batch @ hidden + offsets, 0)
        error = expit(active @ output + bias) - targets[chosen]
        inner = error[:, None] * output * (active > 0)
        gradients = (batch.T @ inner, inner.sum(axis=0), error @ active, error.sum(keepdims=True))
        schedule = 1 - step / steps
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient, schedule)
        hidden *= 1 - _RATE * schedule * decay
        output *= 1 - _RATE * schedule * decay
    # relu(x W + b) = max(x W, -b) + b, with the standardisation folded into W and b.
    hidden /= spread[:, None]
    thresholds = mean @ hidden - offsets
    return Perceptron(hidden, thresholds, output, float(bias[0] - thresholds @ output))


def averaged(perceptrons: Sequence[Perceptron]) -> Perceptron:
    """One perceptron that gives the mean of their log-odds, which depends less on the seed."""
    return Perceptron(
        np.hstack([perceptron.hidden for perceptron in perceptrons]),
        np.hstack([perceptron.thresholds for perceptron in perceptrons]),
        np.hstack([perceptron.output for perceptron in perceptrons]) / np.float32(len(perceptrons)),
        sum(perceptron.bias for perceptron in perceptrons) / len(perceptrons),
    )
