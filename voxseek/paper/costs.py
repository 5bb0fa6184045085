"""The ACE paper's counts of operations, each a multiplication and addition on one coefficient."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Costs:
    """The defaults are the paper's typical values."""

    frames: float = 12_000
    gaussians: int = 2048
    dimension: int = 26
    top: int = 10
    tree_speedup: float = 37
    two_phase_speedup: float = 5

    def identification_speedup(self, speakers: int) -> float:
        """Both systems go through the test's frames once, and then score every speaker."""
        alignment = self.frames * self.gaussians * self.dimension
        baseline = alignment + speakers * self.frames * self.top * self.dimension
        return baseline / (alignment / self.tree_speedup + speakers * self._two_phase)

    def retrieval_speedup(self) -> float:
        """For one session of the archive, which the baseline has to align again."""
        return self.frames * (self.gaussians + self.top) * self.dimension / self._two_phase

    @property
    def _two_phase(self) -> float:
        return self.gaussians * self.dimension / self.two_phase_speedup


def tree_speedup(gaussians: int, depth: float, shortlist: float) -> float:
    return gaussians / (depth + shortlist)


def two_phase_speedup(prune: int, passed: float) -> float:
    return 1 / (1 / prune + passed)
