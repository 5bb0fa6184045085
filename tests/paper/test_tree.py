import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from tests.paper import references
from voxseek.paper.top_n import Top
from voxseek.paper.tree import grow_tree, list_gaussians, miss_probability


def test_a_split_is_two_means_in_mahalanobis_distance():
    rng = np.random.default_rng(0)
    sides = rng.integers(2, size=2000)
    points = np.column_stack([rng.normal(0, 100, 2000), sides + rng.normal(0, 0.05, 2000)]).astype(np.float32)
    assert adjusted_rand_score(sides, KMeans(2, random_state=0).fit_predict(points)) < 0.1
    splits = [grow_tree(points, 2, rng).descend(points)[0] for _ in range(5)]  # Some starts get stuck.
    assert max(adjusted_rand_score(sides, split) for split in splits) == 1


def test_the_most_distorted_leaf_is_split():
    points = np.float32([[0], [0.1], [0.2], [0.3], [100], [101], [110], [111]])
    leaves, depths = grow_tree(points, 3, np.random.default_rng(0)).descend(points)
    assert adjusted_rand_score([0, 0, 0, 0, 1, 1, 2, 2], leaves) == 1
    assert depths.tolist() == [1, 1, 1, 1, 2, 2, 2, 2]


@pytest.mark.parametrize("distinct", [1, 3])
def test_growth_stops_when_no_leaf_can_be_split(distinct):
    points = np.repeat(np.float32([[0, 1], [5, 2], [1, 7]])[:distinct], 10, axis=0)
    tree = grow_tree(points, 50, np.random.default_rng(0))
    assert tree.size == len(set(tree.descend(points)[0])) == distinct


def test_a_gaussian_is_listed_when_its_share_passes_the_threshold():
    points = np.zeros((10, 1), np.float32)
    top = Top(np.int32([[4]] * 6 + [[2]] * 3 + [[7]]), None)
    tree = grow_tree(points, 1, np.random.default_rng(0))
    assert list_gaussians(tree, points, top, 8, threshold=0.05).gaussians.tolist() == [4, 2, 7]
    assert list_gaussians(tree, points, top, 8, threshold=0.2).gaussians.tolist() == [4, 2]


def test_short_lists_find_the_top_gaussians_of_new_points():
    rng = np.random.default_rng(1)
    mixture = references.random_mixture(rng, "diagonal", size=64, spread=3)
    gaussians = references.gaussians_of(mixture)
    training, new = references.draw(gaussians, 30_000, rng), references.draw(gaussians, 2000, rng)
    tree = grow_tree(training, 100, rng)
    shortlists = list_gaussians(tree, training, mixture.top(training, 3), 64, threshold=1e-4)
    true = np.argsort(-references.log_joint(gaussians, new))[:, :3]
    misses = []
    for lists in shortlists, shortlists.cut(4):
        found = lists.top(mixture, new, 3)
        misses.append(np.mean([len(set(a) - set(b)) / 3 for a, b in zip(true, found.gaussians, strict=True)]))
        assert miss_probability(found, Top(true, None)) == pytest.approx(misses[-1])
    assert shortlists.lengths.mean() < 20
    assert misses[0] < 0.01 < misses[1]
