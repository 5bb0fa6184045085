"""A multilayer perceptron with one hidden ReLU layer, for the VAD and the merge classifier."""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.component import Component


@dataclass(frozen=True)
class Perceptron(Component, kind="voices/perceptron"):
    hidden: Floats  # [inputs, H]
    thresholds: Floats  # [H]
    output: Floats  # [H]
    bias: float

    def log_odds(self, inputs: Floats) -> Floats:
        active = np.maximum(inputs @ self.hidden, self.thresholds)
        return np.asarray(active @ self.output + np.float32(self.bias))
