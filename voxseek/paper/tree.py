"""The VQ-tree: sends a frame to one of many clusters, each with a short-list of Gaussians worth scoring."""

import heapq
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.common.component import Component
from voxseek.paper.top_n import Top, TopNGmm, empty_top, insert
from voxseek.runtime.jit import kernel

_ROUNDS = 8  # of 2-means, for each split


@dataclass(frozen=True)
class VqTree(Component, kind="paper/tree"):
    planes: Floats  # [nodes, D + 1]: a point goes right when it lies above its node's plane
    children: Ints  # [nodes, 2]: a later node, or -1 - leaf

    @property
    def size(self) -> int:
        return len(self.planes) + 1

    def descend(self, points: Floats) -> tuple[Ints, Ints]:
        """Each point's leaf, and its depth."""
        return _descend(np.ascontiguousarray(points), self.planes, self.children)


@dataclass(frozen=True)
class Shortlists(Component, kind="paper/shortlists"):
    tree: VqTree
    gaussians: NDArray[np.uint16]  # the leaves' lists end to end, each with its likeliest Gaussians first
    starts: Ints  # [leaves]
    lengths: Ints  # [leaves]

    def top(self, mixture: TopNGmm, points: Floats, count: int) -> Top:
        """As `TopNGmm.top`, but scoring only the list of each point's leaf."""
        leaves, _ = self.tree.descend(points)
        top = empty_top(len(points), min(count, len(mixture.weights)))
        starts, lengths = self.starts[leaves], self.lengths[leaves]
        _score_lists(mixture.terms(points), mixture.coefficients, self.gaussians, starts, lengths, *top)
        return top

    def cut(self, longest: int) -> "Shortlists":
        return replace(self, lengths=np.minimum(self.lengths, longest))


def grow_tree(points: Floats, leaves: int, rng: np.random.Generator) -> VqTree:
    """Split the most distorted leaf by 2-means, in the Mahalanobis distance of all the points."""
    mean = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    covariance = np.cov(points[:: 1 + len(points) // 500_000].T) + 1e-6 * np.eye(points.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
    white = (points - mean) @ whitening.T  # Splits reorder it, so that a leaf's points lie together.

    planes: list[Floats] = []
    children: list[list[int]] = []
    heap = [(-_distortion(white), 0, len(white), -1, 0)]
    while len(heap) < leaves and heap[0][0] < 0:
        _, start, end, parent, side = heapq.heappop(heap)
        plane, left = _split(white[start:end], rng.random(2))
        if left in (0, end - start):  # Its points differ by rounding alone.
            heapq.heappush(heap, (0.0, start, end, parent, side))
            continue
        if parent >= 0:
            children[parent][side] = len(planes)
        for child, (low, high) in enumerate([(start, start + left), (start + left, end)]):
            heapq.heappush(heap, (-_distortion(white[low:high]), low, high, len(planes), child))
        planes.append(plane)
        children.append([0, 0])
    for leaf, (*_, parent, side) in enumerate(heap):
        if parent >= 0:
            children[parent][side] = -1 - leaf

    stacked = np.array(planes, np.float32).reshape(-1, points.shape[1] + 1)
    normals = stacked[:, :-1] @ whitening
    offsets = stacked[:, -1] - normals @ mean
    return VqTree(np.column_stack([normals, offsets]), np.array(children, np.int64).reshape(-1, 2))


def list_gaussians(tree: VqTree, points: Floats, top: Top, size: int, *, threshold: float) -> Shortlists:
    """List a Gaussian when it is among the top ones of more than `threshold` of a leaf's points."""
    leaves, _ = tree.descend(points)
    order = np.argsort(leaves, kind="stable")
    lists = []
    for members in np.split(order, np.searchsorted(leaves[order], np.arange(1, tree.size))):
        counts = np.bincount(top.gaussians[members].ravel(), minlength=size)
        length = max(top.gaussians.shape[1], int(np.count_nonzero(counts > threshold * len(members))))
        lists.append(np.argsort(-counts, kind="stable")[:length].astype(np.uint16))
    lengths = np.array([len(listed) for listed in lists], np.int64)
    return Shortlists(tree, np.concatenate(lists), np.cumsum(lengths) - lengths, lengths)


def miss_probability(found: Top, true: Top) -> float:
    """The share of the true top Gaussians that were not found."""
    return 1 - float((true.gaussians[:, :, None] == found.gaussians[:, None, :]).any(axis=2).mean())


@kernel
def _height(point: Floats, plane: Floats) -> float:
    height = plane[len(point)]
    for d in range(len(point)):
        height += point[d] * plane[d]
    return float(height)


@kernel
def _descend(points: Floats, planes: Floats, children: Ints) -> tuple[Ints, Ints]:
    leaves, depths = np.zeros(len(points), np.int64), np.zeros(len(points), np.int64)
    for t, point in enumerate(points):
        node = 0 if len(planes) else -1
        while node >= 0:
            node = children[node, int(_height(point, planes[node]) > 0)]
            depths[t] += 1
        leaves[t] = -1 - node
    return leaves, depths


@kernel
def _score_lists(
    terms: Floats,
    coefficients: Floats,
    listed: NDArray[np.uint16],
    starts: Ints,
    lengths: Ints,
    gaussians: NDArray[np.int32],
    scores: Floats,
) -> None:
    for t, row in enumerate(terms):
        kept, kept_scores = gaussians[t], scores[t]
        for g in listed[starts[t] : starts[t] + lengths[t]]:
            score = np.float32(0)
            for k in range(len(row)):
                score += row[k] * coefficients[g, k]
            if score > kept_scores[-1]:
                insert(g, float(score), kept, kept_scores)


@kernel
def _distortion(points: Floats) -> float:
    sums, squares = np.zeros(points.shape[1]), 0.0
    for point in points:
        for d in range(len(point)):
            step = np.float64(point[d] - points[0, d])
            sums[d] += step
            squares += step * step
    return float(squares - (sums**2).sum() / len(points))


@kernel
def _split(points: Floats, picks: NDArray[np.float64]) -> tuple[Floats, int]:
    """2-means from two random points. Moves the left half to the front; returns the plane and its size."""
    count, dimension = points.shape
    first, second = int(picks[0] * count), int(picks[1] * count)
    for _ in range(count):
        if (points[first] != points[second]).any():
            break
        second = (second + 1) % count
    centres = np.stack((points[first], points[second])).astype(np.float64)
    plane = np.empty(dimension + 1, np.float32)
    sides = np.zeros(count, np.int8)
    for _ in range(_ROUNDS):
        plane[:dimension] = centres[1] - centres[0]
        plane[dimension] = ((centres[0] ** 2).sum() - (centres[1] ** 2).sum()) / 2
        sums, right, moved = np.zeros((2, dimension)), 0, 0
        for n, point in enumerate(points):
            side = int(_height(point, plane) > 0)
            moved += side != sides[n]
            right += side
            sides[n] = side
            for d in range(dimension):
                sums[side, d] += point[d]
        if moved == 0 or right == 0 or right == count:
            break
        centres[0], centres[1] = sums[0] / (count - right), sums[1] / right

    left = 0
    for n in range(count):
        if sides[n] == 0:
            for d in range(dimension):
                points[left, d], points[n, d] = points[n, d], points[left, d]
            left += 1
    return plane, left
