"""The Adam and Muon optimisers. Each changes its array in place."""

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.runtime.jit import kernel


class Adam:
    def __init__(self, values: Floats, rate: float) -> None:
        self._values, self._rate = values.reshape(-1), rate
        self._mean, self._square = np.zeros_like(self._values), np.zeros_like(self._values)
        self._steps = 0

    def step(self, gradient: Floats, schedule: float) -> None:
        self._steps += 1
        rate = self._rate * schedule * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        _adam(self._values, gradient.reshape(-1), self._mean, self._square, np.float32(rate))


class Muon:
    """Momentum with its singular values set near 1, so that rare directions are learnt as fast as any."""

    def __init__(self, values: Floats, rate: float, decay: float) -> None:
        self._values, self._rate, self._decay = values, rate, decay
        self._momentum = np.zeros_like(values)

    def step(self, gradient: Floats, schedule: float) -> None:
        self._momentum *= 0.9
        self._momentum += gradient
        self._values *= 1 - self._rate * schedule * self._decay
        self._values -= self._rate * schedule * _orthogonalised(gradient + 0.9 * self._momentum)


def _orthogonalised(matrix: Floats) -> Floats:
    """A few Newton-Schulz rounds towards the nearest orthogonal matrix."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * (gram @ gram.T) - 4.775 * gram) @ matrix
    return matrix


@kernel
def _adam(values: Floats, gradient: Floats, mean: Floats, square: Floats, rate: np.float32) -> None:
    for n in range(len(values)):
        mean[n] += np.float32(0.1) * (gradient[n] - mean[n])
        square[n] += np.float32(0.01) * (gradient[n] * gradient[n] + np.float32(1e-20) - square[n])
        values[n] -= rate * mean[n] / np.sqrt(square[n])
