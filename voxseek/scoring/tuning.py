"""Every tuned number of scoring. `python -m benchmarks.calibration fit` rewrites them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Chosen by hand among a few values, on development speech. The command's ablation checks each.
    packaged_temperature: float = 0.12  # of the softmax over cosines that picks a call's nearest members
    archive_temperature: float = 0.4
    same_person: float = 0.53  # the cosine from which a voice does not count as an impostor
    centring_prior: float = 17.0  # in people: the fewer the archive has, the less of their mean is taken off
    spread_prior: float = 4.0  # in people: what the usual spread counts against the archive's own
    telephone_shift: float = 0.24  # the share of a z-score that comes from sharing a rare telephone line
    session_shift: float = 0.7  # taken off a cosine of 0 where two voices share a session; nothing off 1
    ace_weight: float = 0.2  # beside the network's 1
    ace_same_person: float = 4.0  # log10 odds above the median impostor's

    # Measured on impostors: the network's on training speakers, and ACE's, which has learnt those, on others.
    neural_spread: float = 0.114  # of impostors' cosines, before any archive is known
    ace_median: float = -1.121  # the model's own log10 odds for the median impostor
    ace_spread: float = 1.174
    decade: float = 0.974  # z-score over which the tail falls tenfold: the slower engine's

    # The z-score that counts as one impostor in a hundred: the lowest that holds in every checked archive.
    neural_knee: float = 3.21
    ace_knee: float = 2.255


TUNING = Tuning()
