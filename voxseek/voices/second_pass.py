"""Neural segmentation followed by clustering (Kinoshita et al., 2021), online, two minutes at a time.

ACE gathers the pieces into clusters that are surely one person, so that the embedding network needs only a
few seconds of each. The voices found so far take part in the clustering of the next minutes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.spans import Span, merged
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.model.ace import AceScorer
from voxseek.model.file import Model, load_model, packaged_model
from voxseek.model.interfaces import Alignment, DiarizedVoice, Statistics
from voxseek.neural.network import Network
from voxseek.neural.prints import EMBEDDED_SECONDS, quantised, stacked
from voxseek.neural.segmentation import HOP, Segmenter
from voxseek.runtime.sandbox import heartbeat
from voxseek.voices import linkage as L
from voxseek.voices.blocks import concatenated
from voxseek.voices.linkage import Estimate, Linkage
from voxseek.voices.local_speakers import local_speakers
from voxseek.voices.pieces import Piece, constraints, find_pieces, owners_of

_CHUNK = 120 * RATE  # the last one is from a half to one and a half times as long
_CANDIDATES = 48  # earlier voices that a chunk is compared with, which keeps time linear
_SAMPLE_SECONDS = 4.0  # of a cluster, to tell whose it is
_STRETCH = 400
_BRIDGED = 50
_MARGIN = 10
_LEAST_SECONDS = 0.6


class _Stretch(NamedTuple):
    """Solo speech without a long pause."""

    quality: float
    start: int  # frame numbers
    end: int


@dataclass
class _Cluster:
    ace: Estimate
    statistics: Statistics
    turns: list[Ints]  # [n, 2] frame numbers
    stretches: list[_Stretch]
    solo: float  # seconds
    fresh: list[_Stretch]  # the stretches of this chunk that have not been embedded
    embeddings: list[tuple[Floats, float]] = field(default_factory=list)  # each with its seconds

    def absorb(self, other: "_Cluster") -> "_Cluster":
        self.ace += other.ace
        self.statistics += other.statistics
        self.turns += other.turns
        self.stretches = _best(self.stretches + other.stretches, EMBEDDED_SECONDS)
        self.solo += other.solo
        self.fresh += other.fresh
        self.embeddings += other.embeddings
        return self

    @property
    def embedded(self) -> float:
        return sum(seconds for _, seconds in self.embeddings)

    @property
    def by_network(self) -> Estimate:
        return reduce(Estimate.__add__, (Estimate.of(*one, L.NETWORK_HALF) for one in self.embeddings))


class SecondPass:
    """One channel on its way from samples to voices."""

    def __init__(self, model: Model, channel: int, segmenter: Segmenter, network: Network | None) -> None:
        self._model, self._channel, self._segmenter, self._network = model, channel, segmenter, network
        self._guide = model if isinstance(model.scorer, AceScorer) else _packaged()
        self._waiting: list[Floats] = []
        self._first = self._read = 0  # samples before those waiting, and up to their end
        self._voices: list[_Cluster] = []

    def feed(self, samples: Floats) -> None:
        self._waiting.append(samples)
        self._read += len(samples)
        while self._read - self._first > 1.5 * _CHUNK:
            held = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
            self._waiting = [held[_CHUNK:]]
            self._diarize(held[:_CHUNK])
            self._first += _CHUNK

    def finish(self) -> list[DiarizedVoice]:
        if self._read - self._first >= _LEAST_SECONDS * RATE:
            self._diarize(np.concatenate(self._waiting))
        kept = [voice for voice in self._voices if voice.statistics.seconds >= _LEAST_SECONDS]
        turns = _smoothed([np.concatenate(voice.turns) for voice in kept])
        return [self._reported(voice, own) for voice, own in zip(kept, turns, strict=True)]

    def _reported(self, voice: _Cluster, turns: list[Span]) -> DiarizedVoice:
        surest = _spans(stretch[1:] for stretch in _best(voice.stretches, EMBEDDED_SECONDS))
        neural = quantised(sum(v * s for v, s in voice.embeddings)) if voice.embeddings else None
        return DiarizedVoice(self._channel, turns, voice.statistics, surest, neural)

    def _diarize(self, samples: Floats) -> None:
        heartbeat(self._read / RATE)
        alignment = _aligned(samples, self._guide)
        local = local_speakers(samples, alignment.frames.index, self._segmenter)
        pieces = find_pieces(local, alignment, self._guide.diarizer)
        if not any(len(piece.solo) for piece in pieces):
            return
        members = self._clusters(pieces, local.active.any(axis=1), alignment, samples)
        near, far = self._candidates(members)
        links = np.pad(constraints(pieces, local), (len(near), 0))
        talk = np.array([voice.solo for voice in near] + [len(piece.talk) / 100 for piece in pieces])
        members = near + members
        linkage = Linkage([m.ace for m in members], talk, np.array([m.solo for m in members]), links)
        labels = np.arange(len(members))

        def follow() -> None:
            nonlocal labels
            for gone in np.setdiff1d(labels, linkage.labels):
                members[linkage.labels[gone]].absorb(members[gone])
            labels = linkage.clusters

        sizable = np.flatnonzero([m.solo >= 0.5 for m in members])
        linkage.merge_down_to(L.SURELY_ONE - L.ONE_BY_ACE, sizable)
        follow()
        if self._network and len(linkage.voices) > 1:
            for n in linkage.voices:
                if not members[n].embeddings:
                    self._embed(members[n], samples, _SAMPLE_SECONDS)
            linkage.set_embeddings({n: members[n].by_network for n in labels if members[n].embeddings})
        linkage.merge_down_to(0, linkage.voices)
        linkage.merge_down_to(0, np.intersect1d(sizable, linkage.clusters)) if not self._network else None
        follow()
        voices = linkage.voices
        for n in sorted(np.setdiff1d(labels, voices), key=lambda n: -members[n].solo):
            margins = linkage.margins(np.array([n]), voices)[0]
            best = voices[margins.argmax()]
            linkage.merge(best, n)
            if margins.max() > 0 or (len(voices) == 1 and len(local.continuity) == 0):
                members[best].absorb(members[n])
            else:
                members[best].turns += members[n].turns
        self._voices = far + [members[n] for n in voices]
        for n in voices:
            if self._network and members[n].embedded < EMBEDDED_SECONDS - 2:
                self._embed(members[n], samples, EMBEDDED_SECONDS - members[n].embedded)
            members[n].fresh = []

    def _clusters(self, pieces: list[Piece], talk, alignment: Alignment, samples: Floats) -> list[_Cluster]:
        owners = np.full(len(talk), -1)
        for number, piece in enumerate(pieces):
            owners[piece.solo] = number
        guiding = _statistics(self._guide, alignment, owners, len(pieces))
        own = guiding
        if self._model is not self._guide:
            own = _statistics(self._model, _aligned(samples, self._model), owners, len(pieces))
        first, clusters = self._first // HOP, []
        for number, piece in enumerate(pieces):
            vector = self._guide.scorer.supervector.vector(guiding[number])
            solo = len(piece.solo) / FRAMES_PER_SECOND
            ace = Estimate.of(vector, guiding[number].seconds * 1.2, L.ACE_HALF)
            stretches = _stretches(piece.solo, talk, first)
            clusters.append(
                _Cluster(ace, own[number], [first + _runs(piece.talk)], stretches, solo, [*stretches])
            )
        return clusters

    def _candidates(self, pieces: list[_Cluster]) -> tuple[list[_Cluster], list[_Cluster]]:
        """The earlier voices that are most like any of the pieces, and the rest."""
        if len(self._voices) <= _CANDIDATES:
            return self._voices, []
        totals = np.array([piece.ace.total for piece in pieces])
        ranked = sorted(self._voices, key=lambda voice: -(totals @ voice.ace.total).max() / voice.ace.weight)
        return ranked[:_CANDIDATES], ranked[_CANDIDATES:]

    def _embed(self, cluster: _Cluster, samples: Floats, seconds: float) -> None:
        chosen = _best(cluster.fresh, seconds)
        parts = [samples[one.start * HOP - self._first : one.end * HOP - self._first] for one in chosen]
        if sum(map(len, parts)) >= (RATE if cluster.embeddings else 1):
            heartbeat(self._read / RATE)
            speech = np.concatenate(parts)
            cluster.embeddings.append((stacked([self._network.embed(speech)])[0], len(speech) / RATE))
            cluster.fresh = [one for one in cluster.fresh if one not in chosen]


@cache
def _packaged() -> Model:
    return load_model(packaged_model())


def _aligned(samples: Floats, model: Model) -> Alignment:
    stream = model.front_end.stream()
    frames = [stream.feed(samples[at : at + 20 * RATE]) for at in range(0, len(samples), 20 * RATE)]
    return concatenated([model.ubm.align(some) for some in (*frames, stream.finish())])


def _statistics(model: Model, alignment: Alignment, owners: Ints, count: int) -> list[Statistics]:
    owners = owners_of(alignment, owners)
    return [model.ubm.statistics(alignment, np.flatnonzero(owners == number)) for number in range(count)]


def _runs(frames: Ints) -> Ints:
    """[n, 2], the starts and ends of consecutive frame numbers."""
    breaks = np.flatnonzero(np.diff(frames) > 1)
    return np.column_stack([frames[np.r_[0, breaks + 1]], frames[np.r_[breaks, -1]] + 1])


def _stretches(solo: Ints, talk, first: int) -> list[_Stretch]:
    joined: list[list[int]] = []
    for start, end in _runs(solo).tolist() if len(solo) else []:
        if joined and start - joined[-1][1] <= 30 and not talk[joined[-1][1] : start].any():
            joined[-1][1] = end
        else:
            joined.append([start, end])
    stretches = []
    for start, end in joined:
        edges = np.linspace(start, end, 1 + -(-(end - start) // _STRETCH)).astype(np.int64).tolist()
        quality = min(end - start, 300) + len(solo) / 10
        stretches += [_Stretch(quality, first + a, first + b) for a, b in zip(edges, edges[1:])]
    return stretches


def _best(stretches: list[_Stretch], seconds: float) -> list[_Stretch]:
    """The best stretches up to about so many seconds, in time order."""
    chosen, left = [], (seconds - 0.75) * FRAMES_PER_SECOND
    for stretch in sorted(stretches, reverse=True):
        if left <= 0:
            break
        chosen.append(stretch)
        left -= stretch.end - stretch.start
    return sorted(chosen, key=lambda stretch: stretch.start)


def _spans(runs: Iterable[tuple[int, int]]) -> list[Span]:
    return merged(Span(start / FRAMES_PER_SECOND, end / FRAMES_PER_SECOND) for start, end in runs)


def _smoothed(turns: list[Ints]) -> list[list[Span]]:
    """Widen each voice's turns a little into silence, and bridge its short pauses."""
    if not turns:
        return []
    talk = np.array(merged(np.concatenate(turns).tolist()))
    pauses = talk[1:, 0] - talk[:-1, 1]
    room = np.minimum(pauses // 2, _MARGIN)
    earlier = dict(zip(talk[:, 0].tolist(), [min(talk[0, 0], _MARGIN), *room.tolist()]))
    later = dict(zip(talk[:, 1].tolist(), [*room.tolist(), _MARGIN]))
    return [
        _spans(merged([(a - earlier.get(a, 0), b + later.get(b, 0)) for a, b in own.tolist()], gap=_BRIDGED))
        for own in turns
    ]
