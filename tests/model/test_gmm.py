import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from voxseek.model.gmm import Gmm, em_step, fit_gmm

CENTRES = np.array([[-6, 0, 2], [0, 5, -3], [6, -1, 0]], np.float32)


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    return (CENTRES[rng.choice(3, 9000, p=[0.5, 0.3, 0.2])] + rng.normal(0, 1, (9000, 3))).astype(np.float32)


@pytest.mark.filterwarnings("ignore:Best performing initialization did not converge")
def test_em_follows_scikit_learn(points):
    gmm = Gmm(np.full(4, 0.25, np.float32), points[:4], np.full((4, 3), 9, np.float32))
    starts = {"weights_init": gmm.weights, "means_init": gmm.means, "precisions_init": 1 / gmm.covariances}
    reference = GaussianMixture(4, covariance_type="diag", max_iter=5, tol=0, reg_covar=0, **starts)
    reference.fit(points.astype(np.float64))
    for _ in range(5):
        gmm = em_step(gmm, points, floor=0.0)
    np.testing.assert_allclose(gmm.weights, reference.weights_, atol=1e-4)
    np.testing.assert_allclose(gmm.means, reference.means_, atol=1e-3)
    np.testing.assert_allclose(gmm.covariances, reference.covariances_, rtol=1e-3)
    np.testing.assert_allclose(
        logsumexp(gmm.log_joint(points), 0), reference.score_samples(points), atol=0.01
    )


def test_fitting_finds_the_clusters(points):
    gmm = fit_gmm(points, 12, rng=np.random.default_rng(1))
    nearest = np.linalg.norm(gmm.means[:, None] - CENTRES, axis=2).argmin(axis=1)
    np.testing.assert_allclose(np.bincount(nearest, gmm.weights), [0.5, 0.3, 0.2], atol=0.02)


def test_identical_points_give_finite_densities():
    points = np.zeros((200, 3), np.float32)
    assert np.isfinite(fit_gmm(points, 4, rng=np.random.default_rng(0)).log_joint(points)).all()


def test_a_gaussian_without_points_stays_put(points):
    means = np.array([[0, 0, 0], [900, 900, 900]], np.float32)
    gmm = em_step(Gmm(np.full(2, 0.5, np.float32), means, np.ones((2, 3), np.float32)), points, floor=0.1)
    assert gmm.means[1].tolist() == [900] * 3
    assert 0 < gmm.weights[1] < 1e-6
