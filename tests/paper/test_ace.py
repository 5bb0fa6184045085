import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import logsumexp
from scipy.stats import norm

from tests.paper import references
from tests.paper.references import gaussians_of, log_joint, mean_log_joint, random_adapted, random_mixture
from voxseek.model.gmm import COVARIANCES
from voxseek.paper.ace import ace, ace_ratios, nearest, pruned, two_phase
from voxseek.paper.adaptation import AdaptedGmms
from voxseek.paper.costs import Costs, tree_speedup, two_phase_speedup
from voxseek.paper.frame_scoring import FrameScorer, sampled
from voxseek.paper.normalisation import ScoreNorm
from voxseek.paper.top_n import TopNGmm

covariances = st.sampled_from(COVARIANCES)


def negative_cross_entropy(test, target):
    def density(mixture, x):
        return mixture.weights @ norm.pdf(x, mixture.means[:, 0], np.sqrt(mixture.covariances[:, 0]))

    return quad(lambda x: density(test, x) * np.log(density(target, x)), -25, 25, points=[-10, 0, 10])[0]


@pytest.mark.parametrize(("apart", "gap"), [(1, (0.1, 0.7)), (10, (-1e-4, 1e-4))])
def test_ace_bounds_the_integral_and_meets_it_when_gaussians_lie_apart(apart, gap):
    test = TopNGmm(np.float32([0.3, 0.7]), np.float32([[-apart], [apart + 0.5]]), np.float32([[1.2], [0.6]]))
    target = TopNGmm(np.float32([0.6, 0.4]), np.float32([[apart], [0.3 - apart]]), np.float32([[0.9], [1.5]]))
    assert gap[0] < negative_cross_entropy(test, target) - ace(test, target) < gap[1]


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 1000), covariances, covariances)
def test_ace_of_any_two_mixtures_matches_quadrature(seed, first, second):
    rng = np.random.default_rng(seed)
    test, target = random_mixture(rng, first, size=4), random_mixture(rng, second, size=7)
    means = mean_log_joint(gaussians_of(test), gaussians_of(target))
    assert ace(test, target) == pytest.approx(test.weights @ means.max(axis=1), abs=1e-3)
    neighbours = np.tile([1, 5], (4, 1))
    assert ace(test, target, neighbours) == pytest.approx(
        test.weights @ means[:, [1, 5]].max(axis=1), abs=1e-3
    )


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("top", [1, 3, 6])
@pytest.mark.parametrize("widened", [False, True], ids=["map-ace", "e-ace"])
def test_ratios_with_top_n_pruning_match_quadrature(covariance, top, widened):
    rng = np.random.default_rng(3)
    ubm = random_mixture(rng, covariance, spread=0.7)
    targets, tests = random_adapted(rng, ubm, 2), random_adapted(rng, ubm, 2, widened)
    closeness = mean_log_joint(gaussians_of(ubm), gaussians_of(ubm)) + 1e6 * np.eye(6)
    lists = np.argsort(-closeness)[:, :top]
    assert np.array_equal(nearest(ubm, top), lists)

    def bound(test, target):
        means = mean_log_joint(gaussians_of(ubm, tests, test), target)
        return tests.weights[test] @ np.take_along_axis(means, lists, 1).max(axis=1)

    wanted = [
        [bound(t, gaussians_of(ubm, targets, q)) - bound(t, gaussians_of(ubm)) for t in range(2)]
        for q in range(2)
    ]
    assert ace_ratios(ubm, targets, tests, top=top) == pytest.approx(np.array(wanted), abs=1e-3)


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("top", [2, 6])
def test_frame_ratios_match_scipy(covariance, top):
    rng = np.random.default_rng(4)
    ubm = random_mixture(rng, covariance, spread=1)
    models = random_adapted(rng, ubm, 3)
    points = references.draw(gaussians_of(ubm), 12_000, rng)
    listed = np.argsort(-log_joint(gaussians_of(ubm), points))[:, :top]

    def mean_log_likelihood(gaussians):
        return logsumexp(np.take_along_axis(log_joint(gaussians, points), listed, 1), axis=1).mean()

    wanted = np.array([mean_log_likelihood(gaussians_of(ubm, models, n)) for n in range(3)])
    ratios = FrameScorer(ubm, models).ratios(points, ubm.top(points, top))
    assert ratios == pytest.approx(wanted - mean_log_likelihood(gaussians_of(ubm)), abs=1e-3)


def test_monte_carlo_converges_on_the_integral():
    ubm = TopNGmm(np.float32([0.4, 0.6]), np.float32([[-1], [1]]), np.float32([[4], [1]]))
    test = AdaptedGmms(np.float32([[0.2, 0.8]]), np.float32([[[0.5], [-0.3]]]), np.float32([[1, 1.5]]))
    target = AdaptedGmms(np.float32([[0.5, 0.5]]), np.float32([[[-0.5], [0.8]]]), np.float32([[1, 1]]))
    same_test = TopNGmm(np.float32([0.2, 0.8]), np.float32([[0], [0.7]]), np.float32([[4], [1.5]]))
    same_target = TopNGmm(np.float32([0.5, 0.5]), np.float32([[-2], [1.8]]), ubm.covariances)
    wanted = negative_cross_entropy(same_test, same_target) - negative_cross_entropy(same_test, ubm)
    points = sampled(ubm, test, 100_000, np.random.default_rng(0))
    ratio = FrameScorer(ubm, target).ratios(points, ubm.top(points, 2))
    assert ratio.item() == pytest.approx(wanted, abs=0.005)


def test_pruning_keeps_the_heaviest_gaussians():
    weights = np.float32([[0.1, 0.3, 0.05, 0.2, 0.25, 0.1]])
    kept = pruned(AdaptedGmms(weights, np.zeros((1, 6, 1)), np.ones((1, 6))), 3)
    assert kept.weights[0] == pytest.approx([0, 0.3 / 0.55, 0, 0, 0.25 / 0.55, 0])


def test_only_scores_over_the_threshold_are_rescored():
    assert two_phase(np.float32([0.5, 1.5, 3]), np.float32([9, 0.25, 4]), 1.0).tolist() == [0.5, 0.25, 4]


def test_a_norm_sees_only_its_usable_cohort():
    fitted = ScoreNorm.fit(np.float32([[1, 3, 99], [99, 0, 10]]), np.array([[1, 1, 0], [0, 1, 1]], bool))
    assert fitted.apply(np.float32([[4], [-5]])) == pytest.approx(np.array([[2], [-2]]))


def test_operation_counts_are_the_papers():
    costs = Costs()
    assert costs.identification_speedup(100) == pytest.approx(52, abs=0.5)
    assert costs.identification_speedup(1000) == pytest.approx(135, abs=0.5)
    assert costs.retrieval_speedup() == pytest.approx(
        64_000, rel=0.06
    )  # It rounds 10,650 operations to 10,000.
    assert tree_speedup(2048, depth=17, shortlist=40) == pytest.approx(37, rel=0.03)
    assert two_phase_speedup(16, passed=0.14) == pytest.approx(5, abs=0.1)
