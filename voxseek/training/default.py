"""The default recipe's training: UBM, network, channel compensation, scorer and diarizer."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from voxseek.audio.synthetic import utterance
from voxseek.features.cepstra import Cepstra, clip_frames
from voxseek.model.file import Model
from voxseek.model.gmm import fit_gmm
from voxseek.model.interfaces import Scorer, Ubm
from voxseek.model.supervector import Supervector
from voxseek.model.ubm import GmmUbm, align
from voxseek.training.augmentation import Augmenter
from voxseek.training.corpus import LoadedClip, read_corpus
from voxseek.training.diarizer import fit_diarizer
from voxseek.training.examples import Chunk, chunks, make_examples
from voxseek.training.lists import Clip
from voxseek.training.network import fit_network
from voxseek.training.scorer import fit_scorer
from voxseek.training.supervector import fit_adaptation, fit_supervector

Report = Callable[[str], None]

_GAUSSIANS = 128
_UBM_CHUNKS = 1000
_COPIES = (5, 3, 3, 2, 2)  # of every clip, at each speed
_PASSES = 4.2  # of the network over all those copies
_COHORT_CLIPS = 2500


def train_default(clips: Sequence[Clip], *, seed: int, report: Report) -> Model:
    rng = np.random.default_rng(seed)
    report(f"Reading {len(clips)} clips")
    corpus = read_corpus(clips, rng, report)
    babblers = [loaded.samples.astype(np.float32) for loaded in corpus[:100]]
    augmenter = Augmenter(babblers, min(len(corpus) // 6, 300), rng)
    ubm, supervector = _fit_vectors(corpus, augmenter, rng, report)

    report("Fitting the codebooks and the cohort")
    scorer = _fit_scorer(ubm, supervector, corpus, augmenter, rng, seed)

    report("Fitting the diarizer")
    front_end = Cepstra()
    diarizer = fit_diarizer(front_end, ubm, [loaded.clip for loaded in corpus], seed=seed)
    return Model("default", front_end, ubm, diarizer, scorer)


def _fit_vectors(
    corpus: Sequence[LoadedClip], augmenter: Augmenter, rng: np.random.Generator, report: Report
) -> tuple[Ubm, Supervector]:
    report("Fitting the UBM")
    sample = [chunk.frames for chunk in islice(chunks(corpus, augmenter, [1], rng), _UBM_CHUNKS)]
    gmm = fit_gmm(np.concatenate([frames.aligning for frames in sample]), _GAUSSIANS, rng=rng)
    adaptation = fit_adaptation([align(gmm, frames) for frames in sample], _GAUSSIANS)

    report("Passing the speech through rooms, noise and telephone lines")
    examples = make_examples(chunks(corpus, augmenter, _COPIES, rng), gmm, adaptation, sample)
    del sample

    report(f"Training the network on {len(examples.voices)} chunks")
    network, projection = fit_network(examples, passes=_PASSES, rng=rng)

    report("Fitting the channel compensation")
    supervector = fit_supervector(adaptation, examples, network, projection, rng)
    return GmmUbm(gmm, network), supervector


def _fit_scorer(
    ubm: Ubm,
    supervector: Supervector,
    corpus: Sequence[LoadedClip],
    augmenter: Augmenter,
    rng: np.random.Generator,
    seed: int,
) -> Scorer:
    """The chunks are cut and degraded anew: those that were learnt from lie unnaturally far apart."""
    vectors, voices, seconds = [], [], []
    real = chunks(corpus[:_COHORT_CLIPS], augmenter, [1], rng)
    for voice, frames in chain(real, _synthetic(min(len(corpus), _COHORT_CLIPS) // 8)):
        statistics = ubm.statistics(ubm.align(frames))
        vectors.append(supervector.vector(statistics))
        voices.append(voice)
        seconds.append(statistics.seconds)
    return fit_scorer(
        supervector, np.array(vectors), np.array(voices), np.array(seconds, np.float32), seed=seed
    )


def _synthetic(count: int) -> Iterator[Chunk]:
    """Voices like the demo's. Beside real people they all sound alike, so the cohort must hold some."""
    for number in range(1000, 1000 + count):
        yield Chunk(-number, clip_frames(utterance(number, 8)))
