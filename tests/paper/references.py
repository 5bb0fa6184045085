"""Slow, literal versions of the mathematics, on SciPy's densities."""

import numpy as np
from scipy.stats import multivariate_normal

from voxseek.paper.adaptation import AdaptedGmms
from voxseek.paper.top_n import TopNGmm


def random_mixture(rng, covariance, size=6, dimension=3, spread=2.0):
    factors = rng.normal(0, 0.4, (size, dimension, dimension))
    covariances = {
        "global": rng.uniform(0.5, 1.5, dimension),
        "diagonal": rng.uniform(0.5, 1.5, (size, dimension)),
        "full": factors @ factors.transpose(0, 2, 1) + 0.4 * np.eye(dimension),
    }[covariance]
    parts = rng.dirichlet(np.full(size, 5)), rng.normal(0, spread, (size, dimension)), covariances
    return TopNGmm(*(part.astype(np.float32) for part in parts))


def random_adapted(rng, ubm, count, widened=False):
    size, dimension = ubm.means.shape
    widening = rng.uniform(1, 2, (count, size)) if widened else np.ones((count, size))
    parts = rng.dirichlet(np.full(size, 5), count), rng.normal(0, 0.5, (count, size, dimension)), widening
    return AdaptedGmms(*(part.astype(np.float32) for part in parts))


def covariance_of(mixture, g):
    own = mixture.covariances if mixture.covariances.ndim == 1 else mixture.covariances[g]
    return np.diag(own).astype(float) if own.ndim == 1 else own.astype(float)


def gaussians_of(ubm, adapted=None, n=0):
    """(weight, mean, covariance) for each Gaussian of a background model, or of a model adapted from it."""
    result = []
    for g, (weight, mean) in enumerate(zip(ubm.weights, ubm.means, strict=True)):
        covariance = covariance_of(ubm, g)
        if adapted is not None:
            weight = adapted.weights[n, g]
            mean = mean + np.linalg.cholesky(covariance) @ adapted.offsets[n, g]
            covariance = covariance * adapted.widening[n, g]
        result.append((float(weight), mean.astype(float), covariance))
    return result


def log_joint(gaussians, points):
    return np.column_stack([np.log(w) + multivariate_normal(m, s).logpdf(points) for w, m, s in gaussians])


def mean_log_joint(test, target):
    """[G, J] by Gauss-Hermite quadrature, which is exact for a quadratic such as a log density."""
    dimension = len(test[0][1])
    nodes, weights = np.polynomial.hermite_e.hermegauss(3)
    grid = np.array(np.meshgrid(*[range(3)] * dimension)).reshape(dimension, -1).T
    weights = np.prod(weights[grid] / weights.sum(), axis=1)
    return np.array(
        [weights @ log_joint(target, m + nodes[grid] @ np.linalg.cholesky(s).T) for _, m, s in test]
    )


def draw(gaussians, count, rng):
    weights = np.array([weight for weight, _, _ in gaussians])
    counts = rng.multinomial(count, weights / weights.sum())
    parts = [rng.multivariate_normal(m, s, n) for (_, m, s), n in zip(gaussians, counts, strict=True)]
    return np.concatenate(parts).astype(np.float32)
