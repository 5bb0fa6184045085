import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from tests.paper import references
from voxseek.model.gmm import COVARIANCES
from voxseek.paper.adaptation import WhitenedStats, expected, map_adapted
from voxseek.paper.speech import Speech
from voxseek.paper.top_n import TopNGmm
from voxseek.paper.ubm import whitened_stats


def sklearn_mixture(mixture, kind="full", **options):
    matrices = np.array([references.covariance_of(mixture, g) for g in range(len(mixture.weights))])
    precisions = np.linalg.inv(matrices)
    weights = mixture.weights.astype(float)
    return GaussianMixture(
        len(weights),
        covariance_type=kind,
        weights_init=weights / weights.sum(),
        means_init=mixture.means,
        precisions_init={"full": precisions, "tied": precisions[0], "diag": np.einsum("gdd->gd", precisions)}[
            kind
        ],
        init_params="random",
        **options,
    )


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_the_top_gaussians_are_scipys(covariance):
    rng = np.random.default_rng(0)
    mixture = references.random_mixture(rng, covariance, size=20)
    points = rng.normal(0, 2, (600, 3)).astype(np.float32)
    wanted = references.log_joint(references.gaussians_of(mixture), points)
    top = mixture.top(points, 4)
    assert top.log_joint == pytest.approx(-np.sort(-wanted)[:, :4], abs=1e-3)
    assert np.take_along_axis(wanted, top.gaussians, 1) == pytest.approx(top.log_joint, abs=1e-3)
    assert np.array_equal(mixture.best(points), wanted.argmax(axis=1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("covariance", "kind"), [("global", "tied"), ("diagonal", "diag"), ("full", "full")])
def test_a_round_of_em_is_scikit_learns(covariance, kind):
    rng = np.random.default_rng(1)
    start = references.random_mixture(rng, covariance, size=3, spread=1)
    points = references.draw(
        references.gaussians_of(references.random_mixture(rng, "full", spread=1)), 30_000, rng
    )
    wanted = sklearn_mixture(start, kind, max_iter=1).fit(points.astype(float))
    fitted = start.refitted(points, covariance, top=3)
    assert fitted.weights == pytest.approx(wanted.weights_, abs=1e-3)
    assert fitted.means == pytest.approx(wanted.means_, abs=3e-3)
    covariances = np.diag(wanted.covariances_) if kind == "tied" else wanted.covariances_
    assert fitted.covariances == pytest.approx(covariances, abs=5e-3)


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_map_adaptation_is_reynolds(covariance):
    rng = np.random.default_rng(2)
    ubm = references.random_mixture(rng, covariance)
    points = rng.normal(0, 2, (80, 3)).astype(np.float32)
    posteriors = np.exp(references.log_joint(references.gaussians_of(ubm), points))
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    counts = posteriors.sum(axis=0)
    alpha = counts / (counts + 16)
    means = alpha[:, None] * (posteriors.T @ points) / counts[:, None] + (1 - alpha[:, None]) * ubm.means
    weights = alpha * counts / 80 + (1 - alpha) * ubm.weights

    stats = whitened_stats([Speech(points, None, None)], ubm, top=6)
    adapted = map_adapted(ubm, stats, 16, weights=True)
    assert adapted.means(ubm)[0] == pytest.approx(means, abs=1e-3)
    assert adapted.weights[0] == pytest.approx(weights / weights.sum(), abs=1e-4)
    assert map_adapted(ubm, stats, 16, weights=False).weights[0] == pytest.approx(ubm.weights)


def test_e_ace_uses_the_predictive_distribution():
    """Integrate over the unknown mean, whose prior is the background's Gaussian narrowed by the relevance."""
    ubm = TopNGmm(np.float32([1]), np.float32([[1]]), np.float32([4]))
    points, relevance = np.array([2.0, 5.0, 3.5]), 2
    means = np.linspace(-15, 15, 6001)
    posterior = np.exp(-relevance * (means - 1) ** 2 / 8 - ((points[:, None] - means) ** 2).sum(axis=0) / 8)
    mean = np.average(means, weights=posterior)
    variance = 4 + np.average((means - mean) ** 2, weights=posterior)

    stats = WhitenedStats.of(ubm, np.float32([[3]]), np.float32([[[points.sum()]]]))
    model = expected(stats, relevance).mixture(ubm, 0)
    assert (model.means.item(), model.covariances.item()) == pytest.approx((mean, variance), abs=1e-4)
