"""The default recipe, stage by stage."""

from collections.abc import Callable, Sequence

import numpy as np

from voxseek.audio.features import Cepstra
from voxseek.model.background import Mixture, MixtureWithNetwork
from voxseek.model.file import Model
from voxseek.model.gmm import fit_gmm
from voxseek.training.comparer import fit_comparer
from voxseek.training.conditions import Conditions
from voxseek.training.examples import make_examples, pieces
from voxseek.training.lists import Clip
from voxseek.training.network import fit_network
from voxseek.training.splitter import fit_splitter
from voxseek.training.supervector import fit_adaptation, fit_supervector
from voxseek.training.talks import read_talks

_GAUSSIANS = 128
_COPIES = (4, 2, 2)  # of every clip, at each speed
_PASSES = 1.0


def train_default(clips: Sequence[Clip], *, seed: int, report: Callable[[str], None]) -> Model:
    rng = np.random.default_rng(seed)
    report(f"Reading {len(clips)} clips")
    talks = read_talks(clips, rng, report)
    conditions = Conditions(
        [t.samples.astype(np.float32) for t in talks[:100]], min(len(talks) // 6, 200), rng
    )

    report("Fitting the background mixture")
    sample = [frames for *_, frames in pieces(talks[:400], conditions, [1], rng)]
    mixture = Mixture(fit_gmm(np.concatenate([frames.aligning for frames in sample]), _GAUSSIANS, rng=rng))

    report("Passing the speech through rooms, noise and telephone lines")
    examples = make_examples(pieces(talks, conditions, _COPIES, rng), mixture, sample)
    adaptation = fit_adaptation([mixture.align(frames) for frames in sample], examples)
    clips = [talk.clip for talk in talks]
    del talks, sample

    report("Training the network")
    network, projection = fit_network(examples, passes=_PASSES, rng=rng)
    background = MixtureWithNetwork(mixture.gmm, network)

    report("Fitting the channel compensation")
    supervector = fit_supervector(adaptation, examples, network, projection, rng)

    report("Fitting the codebooks and the cohort")
    rows = np.flatnonzero(examples.speeds == 0)
    vectors = np.array([supervector.vector(examples.statistics(row, network)) for row in rows])
    comparer = fit_comparer(supervector, vectors, examples.speakers[rows], examples.seconds[rows], seed=seed)
    del examples, vectors

    report("Fitting the splitter")
    front_end = Cepstra()
    return Model(
        "default", front_end, background, fit_splitter(front_end, background, clips, seed=seed), comparer
    )
