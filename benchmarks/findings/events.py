"""The findings of the paper on acoustic events."""

from dataclasses import replace

import numpy as np

from benchmarks.findings.study import Finding, Study, findings, gain, table, verdict
from voxseek.evaluation.metrics import accepted_at_equal_error
from voxseek.paper.fusion import correlations, mean_fusion, oracle

_GMM = "gmm:norm=none,reference=shared"  # That paper's has one background model and no score normalisation.


def sequences(study: Study) -> str:
    rows = []
    for order, paper in (1, "28%"), (2, "30%"), (3, "31%"):
        result = study.result(f"events-llr:order={order}")
        low, high = result.intervals["eer"]
        ours = f"EER {result.figures.eer:.1%} ({low:.1%} to {high:.1%})"
        rows.append(
            Finding(f"{order}-grams of 64 symbols beat chance", f"EER {paper}", ours, verdict(high < 0.5))
        )
    for order, paper in (2, "26% against 36%"), (3, "32% against 37%"):
        large = f"events-llr:order={order},symbols=256"
        rows.append(
            study.gain(
                f"MAP counts help {order}-grams of 256 symbols", large, f"{large},alpha=0", paper=paper
            )
        )
    for order, paper in (2, "23% against 28%"), (3, "27% against 30%"):
        svm, ratio = f"events-svm:order={order}", f"events-llr:order={order}"
        rows.append(
            study.gain(f"The TFLLR SVM beats the likelihood ratio on {order}-grams", svm, ratio, paper=paper)
        )
    for whose, words in ("both", "all frames"), ("test", "the test's frames"):
        plain = "events-llr:alpha=0"
        rows.append(
            study.gain(f"2-grams do better than with {words} shuffled", plain, f"{plain},shuffle={whose}")
        )
    return findings(rows)


def dictionary(study: Study) -> str:
    book = study.ubm.dictionaries[0]
    *sizes, outside = np.bincount(book.symbols, minlength=book.size + 1)
    ours = [f"{figure:.0f}" for figure in (outside, np.mean(sizes), np.median(sizes), np.std(sizes))]
    headers = [f"{book.size} symbols", "Out of vocabulary", "Gaussians a class: mean", "Median", "Deviation"]
    return table(headers, [["Paper", 573, 23, 17, 22], ["Here", *ours]])


def fusion(study: Study) -> str:
    gmm = study.result(_GMM)
    trials, accepted = gmm.trials, accepted_at_equal_error(gmm.trials, gmm.scores)
    rows = []
    for order, correlated, discordant in (2, "0.619, 0.419", "20%, 25%"), (3, "0.219, 0.634", "25%, 21%"):
        events = study.result(f"events-svm:order={order}")
        targets, others = correlations(gmm.scores, events.scores, trials.target)
        claim = f"{order}-gram scores correlate below 0.7 with the GMM's (targets, impostors)"
        rows.append(
            Finding(claim, correlated, f"{targets:.3f}, {others:.3f}", verdict(max(targets, others) < 0.7))
        )
        best = oracle(accepted, accepted_at_equal_error(trials, events.scores), trials.target)
        rows.append(
            Finding(
                f"An oracle gains from {order}-grams (answers that differ, of which events are right)",
                f"{discordant}; EER 3 points lower",
                f"{best.discordance:.0%}, {best.second_right:.0%}; "
                f"error {best.error:.1%} against {gmm.figures.eer:.1%}",
                verdict(best.error < gmm.figures.eer),
            )
        )
    fused = replace(gmm, scores=mean_fusion(gmm.scores, study.result("events-svm:order=3").scores))
    return findings(
        [*rows, gain("The mean of GMM and 3-gram scores beats the GMM", fused, gmm, "EER 0.8 points lower")]
    )
