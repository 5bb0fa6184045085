"""What is known of a wanted person, in the form that each engine and model needs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from voxseek.audio.source import Source
from voxseek.common.arrays import Floats, Mask
from voxseek.errors import AudioGone, UnreadableAudio
from voxseek.model.interfaces import DiarizedVoice, Query, Statistics
from voxseek.neural.prints import direction
from voxseek.scoring.ranking import Ranking, rank
from voxseek.services.search.clips import neural_print, speech_of
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.services.shared.scan_indexes import View
from voxseek.services.shared.sources import audio_of
from voxseek.store import voices
from voxseek.store.database import Row
from voxseek.voices.find import whole_statistics

# A speaker's longest samples say all there is to say; more would only slow a search.
MAX_SAMPLES = 64


@dataclass
class SpeakerQuery:
    seconds: float
    samples: dict[str, list[Statistics | bytes]] = field(default_factory=dict)  # by model
    direction: Floats | None = None
    _queries: dict[tuple[str, str], Query] = field(default_factory=dict)

    def query(self, view: View, method: str) -> Query:
        if (view.model_id, method) not in self._queries:
            self._queries[view.model_id, method] = view.model.scorer.query(
                self.samples[view.model_id], method
            )
        return self._queries[view.model_id, method]

    def rank(
        self, view: View, allowed: Mask, count: int, *, method: str = "ace", exhaustive: bool = False
    ) -> Ranking:
        query, scorer = self.query(view, method), view.model.scorer
        return rank(
            view.slots, scorer, query, self.direction, allowed=allowed, count=count, exhaustive=exhaustive
        )

    def chances(self, view: View, slots: Sequence[int]) -> dict[int, tuple[float, float]]:
        """For each slot, its score and the share of other people who would score as high."""
        if not slots or view.model_id not in self.samples:
            return {}
        ranking = self.rank(view, view.only(slots), len(slots), exhaustive=True)
        pairs = zip(ranking.scores.tolist(), ranking.chances.tolist(), strict=True)
        return dict(zip(ranking.slots.tolist(), pairs, strict=True))


def from_clip(core: Core, views: Sequence[View], source: Source, voice: DiarizedVoice) -> SpeakerQuery:
    """`voice` was found with the first view's model."""
    query = SpeakerQuery(voice.statistics.seconds, {views[0].model_id: [voice.statistics]})
    for view in views[1:]:
        speech = speech_of(core.decoder, source, voice.channel, voice.segments)
        query.samples[view.model_id] = [whole_statistics(speech, view.model.front_end, view.model.ubm)]
    if network := core.networks.for_prints_of(views[0].state):
        embedded = neural_print(core.decoder, source, voice, network)
        query.direction = direction([embedded], [query.seconds])
    return query


def from_voices(core: Core, views: Sequence[View], rows: Sequence[Row]) -> SpeakerQuery:
    query = SpeakerQuery(sum(row.seconds for row in rows))
    for view in views:
        for row in rows:
            with suppress(AudioGone, UnreadableAudio):  # The search then says what it could not cover.
                sample = row.print if row.model_id == view.model_id else _statistics_again(core, view, row)
                query.samples.setdefault(view.model_id, []).append(sample)
    query.direction = direction_of(core, views[0], rows)
    return query


def direction_of(core: Core, view: View, rows: Sequence[Row]) -> Floats | None:
    """The mean embedding of those voices that the archive's network has reached."""
    neural_id = view.state.neural_id
    embedded = [row for row in rows if neural_id and row.neural_id == neural_id]
    if not embedded or core.settings.neural == "off":
        return None
    return direction([row.neural_print for row in embedded], [row.seconds for row in embedded])


def samples_of(core: Core, speaker_key: int) -> list[Row]:
    """A speaker's voices, with rebroadcasts counted once."""
    with core.database.read() as connection:
        confirmed = voices.labelled(connection, speaker_key, confirmed=True)[:MAX_SAMPLES]
    return [confirmed[group[0]] for group in fold(core, confirmed)]


def _statistics_again(core: Core, view: View, voice: Row) -> Statistics:
    """Prints of different models are never compared, so another model needs the audio."""
    speech = speech_of(core.decoder, audio_of(core, voice), voice.channel, voice.surest)
    return whole_statistics(speech, view.model.front_end, view.model.ubm)
