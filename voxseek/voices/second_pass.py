"""Neural segmentation followed by clustering (Kinoshita et al., 2021), online, two minutes at a time.

ACE gathers the pieces into clusters that are surely one person, so that the embedding network needs only a
few seconds of each. The voices found so far take part in the clustering of the next chunk.
"""

from functools import cache

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.model.ace import AceScorer
from voxseek.model.file import Model, load_model, packaged_model
from voxseek.model.interfaces import Alignment, DiarizedVoice, Statistics
from voxseek.neural.network import Network
from voxseek.neural.prints import EMBEDDED_SECONDS, quantised, stacked
from voxseek.neural.segmentation import HOP, Segmenter
from voxseek.runtime.sandbox import heartbeat
from voxseek.voices import thresholds
from voxseek.voices.blocks import concatenated
from voxseek.voices.clusters import Cluster, Embedding, Estimate, best_stretches, is_narrowband, stretches_of
from voxseek.voices.diarizer import WindowDiarizer
from voxseek.voices.linkage import Linkage
from voxseek.voices.local_speakers import LocalSpeakers, local_speakers
from voxseek.voices.pieces import Piece, constraints, find_pieces, owners_of
from voxseek.voices.turns import runs_of, smoothed_turns, spans_of

CHUNK = 120 * RATE  # the last one is from a half to one and a half times as long
_CANDIDATES = 48  # earlier voices that a chunk is compared with, which bounds its work
_LEAST_EMBEDDED = 1.0  # seconds
_WORTH_ADDING = 1.5  # seconds, to a print
_LEAST_PRINT = 6.0
_SHARED_SECONDS = 16.0  # among the prints of a few voices
_EMBEDDED_SHARE = 0.1  # of a voice's speech


class SecondPass:
    """One channel on its way from samples to voices. No close call leaves it less than `fewest` of them.

    With `force`, no clear call does either. That embeds every piece, and may split one person.
    """

    def __init__(
        self,
        model: Model,
        channel: int,
        segmenter: Segmenter,
        network: Network | None,
        fewest: int = 1,
        *,
        force: bool = False,
    ) -> None:
        self._model, self._channel, self._fewest = model, channel, fewest
        self._segmenter, self._network, self._force = segmenter, network, force
        # The thresholds are for the default recipe's vectors. Another recipe only sums the statistics.
        self._guide = model if isinstance(model.scorer, AceScorer) else _packaged()
        self._waiting: list[Floats] = []
        self._first = self._read = 0  # samples before those waiting, and up to their end
        self._voices: list[Cluster] = []

    def feed(self, samples: Floats) -> None:
        self._waiting.append(samples)
        self._read += len(samples)
        if self._read - self._first <= 1.5 * CHUNK:
            return
        held = np.concatenate(self._waiting)
        self._waiting.clear()
        while len(held) > 1.5 * CHUNK:
            self._diarize(held[:CHUNK])
            held, self._first = held[CHUNK:], self._first + CHUNK
        self._waiting = [held.copy()]

    def finish(self) -> list[DiarizedVoice]:
        self._diarize(np.concatenate(self._waiting))
        voices = [voice for voice in self._voices if voice.statistics.seconds >= thresholds.LEAST_PIECE]
        voices = _without_music(voices)
        turns = smoothed_turns([np.concatenate(voice.runs) for voice in voices])
        return [
            DiarizedVoice(
                self._channel,
                segments,
                voice.statistics,
                spans_of(stretch[1:] for stretch in voice.surest),
                _neural_print(voice),
            )
            for voice, segments in zip(voices, turns, strict=True)
        ]

    def _diarize(self, samples: Floats) -> None:
        if len(samples) < thresholds.LEAST_PIECE * RATE or not samples.any():
            return
        heartbeat(self._read / RATE)
        alignment = _aligned(samples, self._guide)
        local = local_speakers(samples, alignment.frames.index, self._segmenter)
        assert isinstance(self._guide.diarizer, WindowDiarizer)
        splitting = thresholds.SPLITTING if self._network else 0
        pieces = find_pieces(local, alignment, self._guide.diarizer, splitting)
        if not any(len(piece.solo) for piece in pieces):
            return
        new = self._as_clusters(pieces, local, alignment, samples)
        near, far = _by_likeness(self._voices, new)
        links = np.pad(constraints(pieces, local), (len(near), 0))
        linkage = Linkage(near + new, links)
        if not self._force:
            linkage.merge_sure()
        if len(linkage.at_least(thresholds.LEAST_VOICE)) > 1:
            for cluster in linkage.clusters.values():
                if cluster.solo >= _LEAST_EMBEDDED and not cluster.embeddings:
                    self._embed(cluster, samples, thresholds.SAMPLE)
            linkage.merge_voices(thresholds.CLEAR_MARGIN, self._fewest if self._force else 1)
            # The prints need more speech anyway, so the close calls can wait for it.
            self._complete_prints(linkage, samples)
            linkage.merge_voices(0, self._fewest)
        linkage.assign_remarks()
        self._complete_prints(linkage, samples)
        for voice in linkage.clusters.values():
            voice.spare = []
        self._voices = [*far, *linkage.clusters.values()]

    def _as_clusters(
        self, pieces: list[Piece], local: LocalSpeakers, alignment: Alignment, samples: Floats
    ) -> list[Cluster]:
        owners, anyone = np.full(len(local.windows), -1), local.active.sum(axis=1) > 0
        for number, piece in enumerate(pieces):
            owners[piece.solo] = number
        guiding = own = _statistics(self._guide, alignment, owners, len(pieces))
        if self._model is not self._guide:
            own = _statistics(self._model, _aligned(samples, self._model), owners, len(pieces))
        assert isinstance(self._guide.scorer, AceScorer)
        first, clusters = self._first // HOP, []
        for piece, summed, statistics in zip(pieces, guiding, own, strict=True):
            vector = self._guide.scorer.supervector.vector(summed)
            ace = Estimate.of(vector, summed.seconds, thresholds.ACE_HALF_NOISE)
            stretches, solo = stretches_of(piece.solo, anyone, first), len(piece.solo) / FRAMES_PER_SECOND
            runs = [first + runs_of(piece.talk)]
            clusters.append(Cluster(ace, statistics, runs, solo, piece.odds * solo, stretches, [*stretches]))
        return clusters

    def _complete_prints(self, linkage: Linkage, samples: Floats) -> None:
        """Embedding takes half of the time, so a whole print is for a lone voice or one who talks a lot."""
        numbers = linkage.at_least(thresholds.LEAST_VOICE)
        for voice in (linkage.clusters[number] for number in numbers):
            wanted = max(_LEAST_PRINT, _SHARED_SECONDS / len(numbers), _EMBEDDED_SHARE * voice.solo)
            missing = min(wanted, EMBEDDED_SECONDS) - sum(one.seconds for one in voice.embeddings)
            if missing > _WORTH_ADDING:
                self._embed(voice, samples, missing)

    def _embed(self, cluster: Cluster, samples: Floats, seconds: float) -> None:
        """Add an embedding of up to `seconds` of speech that has not been embedded yet."""
        chosen = {stretch.start: stretch.end for stretch in best_stretches(cluster.spare, seconds)}
        if not (self._network and chosen):
            return
        speech = np.concatenate(
            [samples[a * HOP - self._first : b * HOP - self._first] for a, b in chosen.items()]
        )
        if len(speech) >= _LEAST_EMBEDDED * RATE or not cluster.embeddings:
            heartbeat(self._read / RATE)
            (vector,) = stacked([self._network.embed(speech)])
            cluster.embeddings.append(Embedding(vector, len(speech) / RATE, is_narrowband(speech)))
            rests = (one._replace(start=chosen.get(one.start, one.start)) for one in cluster.spare)
            cluster.spare = [rest for rest in rests if rest.start < rest.end]


@cache
def _packaged() -> Model:
    return load_model(packaged_model())


def _aligned(samples: Floats, model: Model) -> Alignment:
    stream = model.front_end.stream()
    frames = [stream.feed(block) for block in np.array_split(samples, 1 + len(samples) // (20 * RATE))]
    return concatenated([model.ubm.align(some) for some in (*frames, stream.finish())])


def _statistics(model: Model, alignment: Alignment, owners: Ints, count: int) -> list[Statistics]:
    owners = owners_of(alignment, owners)
    return [model.ubm.statistics(alignment, np.flatnonzero(owners == number)) for number in range(count)]


def _by_likeness(voices: list[Cluster], pieces: list[Cluster]) -> tuple[list[Cluster], list[Cluster]]:
    """The earlier voices that are most like any of the pieces, and the rest."""
    if len(voices) > _CANDIDATES:
        totals = np.array([piece.ace.total for piece in pieces])
        voices = sorted(
            voices, key=lambda voice: -(totals @ voice.ace.total).max() / (voice.ace.weight + 0.01)
        )
    return voices[:_CANDIDATES], voices[_CANDIDATES:]


def _without_music(voices: list[Cluster]) -> list[Cluster]:
    """A jingle would otherwise be a regular of every programme. A distant voice passes one of the bars."""
    odds = [voice.speech / voice.solo for voice in voices]
    least = np.clip(max(odds, default=0) - thresholds.SPEECH_SHORTFALL, 0, thresholds.LEAST_SPEECH)
    return [voice for voice, own in zip(voices, odds, strict=True) if own >= least]


def _neural_print(voice: Cluster) -> bytes | None:
    weighted = [one.vector * np.float32(one.seconds) for one in voice.embeddings]
    return quantised(np.sum(weighted, axis=0)) if weighted else None
