"""The paper recipe's training: UBM, VQ-tree, event dictionaries, codebook and cohort."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.units import FRAMES_PER_SECOND
from voxseek.errors import InvalidInput, VoxseekError
from voxseek.model.file import Model
from voxseek.model.gmm import COVARIANCES, fit_gmm
from voxseek.paper.adaptation import map_adapted
from voxseek.paper.compression import GmmCodec, fit_codebook
from voxseek.paper.dictionary import confusion_matrix, dictionaries
from voxseek.paper.extra import imported
from voxseek.paper.front_end import LINEAR, MEL, EtsiFrontEnd
from voxseek.paper.scorer import PaperScorer
from voxseek.paper.speech import EventDictionary, PackedSpeech, PaperCohort, Speech
from voxseek.paper.top_n import TopNGmm
from voxseek.paper.tree import grow_tree, list_gaussians
from voxseek.paper.ubm import PaperUbm, joined, whitened_stats
from voxseek.training.diarizer import fit_diarizer
from voxseek.training.lists import Clip, by_session

_FEWEST_SPEAKERS = 8
_FRAMES_PER_CLUSTER = 50  # a short list gets fewer Gaussians and leaves than the recipe asks for


@dataclass(frozen=True)
class Recipe:
    """Sizes and choices. The defaults are the papers'."""

    warping: bool = True
    gaussians: int = 2048  # a multiple of 8
    covariance: str = "global"  # of the model that archives use; the other two kinds are kept for evaluation
    top: int = 10
    relevance: float = 16.0  # of a target or query
    indexed_relevance: float = 1.0  # of a test or print: shrunken means would lose to the square term
    em_rounds: int = 12
    ubm_seconds: float = 20.0  # taken from the start of each session
    ubm_frames: int = 1_000_000
    session_seconds: float = 60.0
    frames: int = 3_000_000  # no more speech than this is read
    leaves: int = 10_000
    shortlist_threshold: float = 1e-4
    words: int = 60_000
    codebook_sessions: int = 600
    fine_share: float = 0.1
    pruning: int = 3
    cohort: int = 250  # sessions of each sex
    symbols: tuple[int, ...] = (64, 256)  # archives use the first
    event_order: int = 2  # of the n-grams in a print
    event_variance: float = 0.5  # the most that a Gaussian of the event model may have
    event_pruning: int = 10
    impostors: int = 1000


PAPERS = Recipe()


@dataclass(frozen=True)
class _Session:
    speaker: str
    sex: str | None
    clips: list[Clip]  # those that were read
    features: Floats
    index: Ints


def train_paper(
    clips: Sequence[Clip], *, seed: int, report: Callable[[str], None], recipe: Recipe = PAPERS
) -> Model:
    imported("sklearn.svm", "The paper recipe")
    rng = np.random.default_rng(seed)
    front_end = EtsiFrontEnd(warping=recipe.warping)
    sessions = _read(clips, front_end, recipe, rng, report)
    ubm = _fit_ubm(sessions, recipe, rng, report)
    scorer = _fit_scorer(sessions, ubm, recipe, rng, report)
    report("Fitting the diarizer")
    readable = [clip for session in sessions for clip in session.clips]
    diarizer = fit_diarizer(front_end, ubm, readable, seed=seed)
    return Model("paper", front_end, ubm, diarizer, scorer)


def _read(
    clips: Sequence[Clip],
    front_end: EtsiFrontEnd,
    recipe: Recipe,
    rng: np.random.Generator,
    report: Callable[[str], None],
) -> list[_Session]:
    """Sessions in random order, but that those of known sex come first, since the cohort needs them."""
    groups = by_session(clips)
    groups = sorted((groups[n] for n in rng.permutation(len(groups))), key=lambda group: group[0].sex is None)
    longest = round(recipe.session_seconds * FRAMES_PER_SECOND)
    sessions: list[_Session] = []
    total = 0
    for number, group in enumerate(groups):
        if total >= recipe.frames:
            break
        if number % 500 == 0:
            report(f"Reading session {number + 1} of {len(groups)}")
        pieces, read = [], []
        for clip in group:
            try:
                pieces += clip.frames(front_end)
                read.append(clip)
            except VoxseekError as error:
                report(f"Left out {clip.path}: {error}")
            if sum(len(piece.index) for piece in pieces) >= longest:
                break
        if sum(len(piece.index) for piece in pieces) >= FRAMES_PER_SECOND:
            features, index = joined(pieces)
            kept = features[:longest].copy()
            sessions.append(_Session(group[0].speaker, group[0].sex, read, kept, index[:longest]))
            total += len(kept)
    speakers = len({session.speaker for session in sessions})
    if speakers < _FEWEST_SPEAKERS:
        raise InvalidInput(
            f"The paper recipe needs speech of {_FEWEST_SPEAKERS} speakers, and found {speakers}."
        )
    return sessions


def _fit_ubm(
    sessions: Sequence[_Session], recipe: Recipe, rng: np.random.Generator, report: Callable[[str], None]
) -> PaperUbm:
    opening = round(recipe.ubm_seconds * FRAMES_PER_SECOND)
    openings = np.concatenate([session.features[:opening] for session in sessions])[: recipe.ubm_frames]
    mel, linear = openings[:, MEL].copy(), openings[:, LINEAR].copy()
    size = min(recipe.gaussians, len(openings) // _FRAMES_PER_CLUSTER // 8 * 8)

    report(f"Fitting {size} Gaussians to {len(openings)} frames of mel cepstra")
    diagonal = _fitted(mel, size, recipe.em_rounds, rng)
    tied = diagonal
    for _ in range(recipe.em_rounds // 2):
        tied = tied.refitted(mel, "global", top=recipe.top)
    by_kind = dict(
        zip(COVARIANCES, [tied, diagonal, diagonal.refitted(mel, "full", top=recipe.top)], strict=True)
    )
    served = by_kind.pop(recipe.covariance)

    points = np.concatenate([session.features[:, MEL] for session in sessions])
    leaves = min(recipe.leaves, len(points) // _FRAMES_PER_CLUSTER)
    report(f"Growing a tree of {leaves} leaves on {len(points)} frames")
    tree, top = grow_tree(points, leaves, rng), served.top(points, recipe.top)
    shortlists = list_gaussians(tree, points, top, size, threshold=recipe.shortlist_threshold)

    report(f"Fitting {size} Gaussians to linear cepstra, and merging them into events")
    events = _fitted(linear, size, recipe.em_rounds * 2 // 3, rng)
    events = replace(events, covariances=np.minimum(events.covariances, np.float32(recipe.event_variance)))
    confusion = confusion_matrix(events.top(linear, recipe.top).gaussians, size)
    symbols = dictionaries(confusion, recipe.symbols, pruning=recipe.event_pruning)
    books = tuple(map(EventDictionary, recipe.symbols, symbols))
    return PaperUbm((served, *by_kind.values()), shortlists, recipe.top, events, books, recipe.event_order)


def _fitted(points: Floats, size: int, rounds: int, rng: np.random.Generator) -> TopNGmm:
    gmm = fit_gmm(points, size, rng=rng, rounds=rounds)
    return TopNGmm(gmm.weights, gmm.means, gmm.covariances)


def _fit_scorer(
    sessions: Sequence[_Session],
    ubm: PaperUbm,
    recipe: Recipe,
    rng: np.random.Generator,
    report: Callable[[str], None],
) -> PaperScorer:
    mixture, dictionary = ubm.mixtures[0], ubm.dictionaries[0]
    longest = sorted(sessions, key=lambda session: -len(session.index))

    report("Fitting the codebook")
    sample = [_speech(session, ubm) for session in longest[: recipe.codebook_sessions]]
    stats = whitened_stats(sample, mixture, recipe.top, ubm.shortlists)
    offsets = stats.offsets(recipe.indexed_relevance)[stats.counts > 0.25]
    words = fit_codebook(offsets, min(recipe.words, len(offsets) // 4), rng)
    size = len(mixture.weights)
    codec = GmmCodec(words, size, int(size * recipe.fine_share), recipe.indexed_relevance)

    cohort = _cohort(longest, ubm, recipe)
    groups = "by sex" if cohort.sexes.any() else "in one group, as too few have a known sex"
    report(f"Indexing a cohort of {len(cohort.sexes)} sessions, {groups}, with {len(words)} codewords")
    members = cohort.speech.recordings()
    stats = whitened_stats(members, mixture, recipe.top, ubm.shortlists)
    scorer = PaperScorer(
        mixture,
        codec,
        recipe.relevance,
        recipe.pruning,
        dictionary,
        recipe.event_order,
        cohort,
        map_adapted(mixture, stats.pooled(cohort.sexes), recipe.relevance, weights=True),
    )
    return scorer.with_cohort(
        stats, dictionary.bags(members, recipe.event_order).toarray().astype(np.float32)
    )


def _cohort(longest: Sequence[_Session], ubm: PaperUbm, recipe: Recipe) -> PaperCohort:
    everyone = len({session.speaker for session in longest})
    groups = [[session for session in longest if session.sex == sex] for sex in ("f", "m")]
    if min(len({session.speaker for session in group}) for group in groups) < max(4, min(25, everyone // 4)):
        groups = [list(longest)]
    groups = [_varied(group)[: recipe.cohort] for group in groups]
    members = [session for group in groups for session in group]

    numbers = {
        name: number for number, name in enumerate(dict.fromkeys(member.speaker for member in members))
    }
    held_out = {name for name, number in numbers.items() if number % 2}
    # The cohort's other half goes first: the machines need impostors that were recorded like it.
    others = sorted((s for s in longest if s.speaker not in held_out), key=lambda s: s.speaker not in numbers)
    return PaperCohort(
        PackedSpeech.of([_speech(member, ubm) for member in members], cepstra=True),
        np.array([numbers[member.speaker] for member in members]),
        np.repeat(np.arange(len(groups)), [len(group) for group in groups]),
        np.array([member.speaker in held_out for member in members]),
        PackedSpeech.of([_speech(other, ubm) for other in others[: recipe.impostors]], cepstra=False),
    )


def _varied(sessions: Sequence[_Session]) -> list[_Session]:
    """Every speaker's first session, then the rest."""
    firsts = {session.speaker: session for session in reversed(sessions)}
    return sorted(sessions, key=lambda session: firsts[session.speaker] is not session)


def _speech(session: _Session, ubm: PaperUbm) -> Speech:
    return ubm.speech(session.features, session.index)
