"""The findings of the ACE paper on accuracy."""

import statistics

import numpy as np

from benchmarks.findings.study import CUT_NAMES, CUTS, Finding, Study, errors, findings, table, verdict
from voxseek.paper.adaptation import map_adapted
from voxseek.paper.frame_scoring import FrameScorer, sampled
from voxseek.paper.gmm_system import GmmOptions
from voxseek.paper.ubm import whitened_stats

_BY_LENGTH = (
    "gmm",
    "gmm:weights=both",
    "gmm:covariance=diagonal",
    "gmm:covariance=diagonal,weights=both",
    "map-ace",
    "map-ace:weights=none",
    "map-ace:weights=both",
    "map-ace:covariance=diagonal",
    "map-ace:covariance=full",
    "e-ace",
    "e-ace:weights=both",
    "e-ace:covariance=diagonal",
    "e-ace:covariance=full",
)
_CORRELATED_EVERY = 3  # sessions


def accuracy(study: Study) -> str:
    rows = [[f"`{method}`", *map(errors, study.results(method))] for method in _BY_LENGTH]
    for sex, name in ("m", "men"), ("f", "women"):
        for method in "gmm", "map-ace":
            rows.append([f"`{method}`, {name}", *(errors(r.by_sex()[sex]) for r in study.results(method))])
    return table(["Method", *CUT_NAMES], rows)


def baseline(study: Study) -> str:
    diagonal, weights = "gmm:covariance=diagonal", "gmm:weights=both"
    return findings(
        [
            study.gain(
                "Fixed covariances beat global ones on whole sessions", diagonal, "gmm", paper="slightly"
            ),
            study.gain("Global covariances beat fixed ones at 3 s", "gmm", diagonal, 3.0, "slightly"),
            study.gain(
                "Leaving the weights alone is better on whole sessions", "gmm", weights, paper="slightly"
            ),
            study.gain("Adapting the weights is better at 3 s", weights, "gmm", 3.0, "slightly"),
            study.gain("Top-10 scoring beats top-5", "gmm", "gmm:top=5"),
            study.gain("ZT-norm beats Z-norm (MAP-ACE)", "map-ace", "map-ace:norm=z"),
            study.gain(
                "The same, against the shared background model",
                "map-ace",
                "map-ace:norm=z,reference=shared",
                paper="not tested",
            ),
            study.gain("ZT-norm beats T-norm (MAP-ACE)", "map-ace", "map-ace:norm=t"),
        ]
    )


def approximation(study: Study) -> str:
    likelihoods, ratios = _monte_carlo_correlations(study)
    lengths = zip(CUTS, CUT_NAMES, strict=True)
    return findings(
        [
            study.no_loss("Monte Carlo cross entropy is as accurate as frames", "monte-carlo", "gmm"),
            Finding(
                "Its ratios correlate above 0.95 with the frames'",
                "0.986",
                f"{ratios:.3f}",
                verdict(ratios > 0.95),
            ),
            Finding(
                "Its log-likelihoods correlate less",
                "0.54",
                f"{likelihoods:.2f}",
                verdict(likelihoods < ratios),
            ),
            *(
                study.no_loss(f"MAP-ACE is as accurate as frames: {n.lower()}", "map-ace", "gmm", c)
                for c, n in lengths
            ),
            study.no_loss("E-ACE is as accurate as frames: whole", "e-ace", "gmm"),
            study.gain("E-ACE beats MAP-ACE: whole", "e-ace", "map-ace"),
            study.gain("E-ACE beats MAP-ACE: 3 s", "e-ace", "map-ace", 3.0),
            study.no_loss("Top-1 pruning is as accurate as top-5", "map-ace", "map-ace:top=5"),
        ]
    )


def shortcuts(study: Study) -> str:
    size, plain = study.result("map-ace:compressed").bytes, study.result("map-ace").bytes
    return findings(
        [
            study.no_loss("Threefold Gaussian pruning costs nothing", "map-ace:prune=3", "map-ace"),
            study.gain("No pruning beats sixteenfold", "map-ace", "map-ace:prune=16"),
            study.no_loss("Two phases cost nothing, with threefold pruning", "two-phase", "map-ace"),
            study.gain("A second phase mends sixteenfold pruning", "two-phase:prune=16", "map-ace:prune=16"),
            study.no_loss(
                "Two phases cost nothing, with sixteenfold pruning", "two-phase:prune=16", "map-ace"
            ),
            study.no_loss("The VQ-tree costs ACE nothing", "map-ace:tree", "map-ace"),
            study.no_loss("The VQ-tree costs the baseline nothing", "gmm:tree", "gmm"),
            study.no_loss("Short-lists of 40 cost ACE nothing", "map-ace:shortlist=40", "map-ace"),
            study.no_loss("Compression costs nothing", "map-ace:compressed", "map-ace"),
            study.gain("It beats codewords alone", "map-ace:compressed", "map-ace:compressed=words"),
            Finding(
                "A GMM takes at most 7.7 kB",
                "7 kB, 1:30",
                f"{size:,} bytes, 1:{plain / size:.0f}",
                verdict(size <= 7700),
            ),
            study.no_loss(
                "An archive's E-ACE, tree and compression together match frames",
                "default",
                "gmm",
                paper="not tested",
            ),
        ]
    )


def _monte_carlo_correlations(study: Study) -> tuple[float, float]:
    """Of unnormalised log-likelihoods and of ratios, over the pairs of different sessions in a subset."""
    mixture, top, scorer = study.ubm.mixtures[0], study.ubm.top, study.scorer
    recordings = study.experiment.tests().speech[::_CORRELATED_EVERY]
    stats = whitened_stats(recordings, mixture, top)
    frame_scorer = FrameScorer(mixture, map_adapted(mixture, stats, scorer.relevance, weights=False))
    tests = map_adapted(mixture, stats, scorer.codec.relevance, weights=True)
    rng = np.random.default_rng(0)
    ratios = np.empty((2, len(recordings), len(recordings)))
    likelihoods = np.empty_like(ratios)
    for n, recording in enumerate(recordings):
        draws = sampled(mixture, tests[n : n + 1], GmmOptions.draws, rng)
        for source, points in enumerate([recording.cepstra, draws]):
            best = mixture.top(points, top)
            ratios[source, n] = frame_scorer.ratios(points, best)
            likelihoods[source, n] = ratios[source, n] + best.log_likelihoods.mean()
    apart = ~np.eye(len(recordings), dtype=bool)
    first, second = (statistics.correlation(*values[:, apart].tolist()) for values in (likelihoods, ratios))
    return first, second
