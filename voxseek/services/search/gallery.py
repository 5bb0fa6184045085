"""The enrolled speakers, ready to be told apart from a voice."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from voxseek.common.arrays import Mask
from voxseek.results import Candidate
from voxseek.scoring.calibration import chance
from voxseek.services.search import speaker_query
from voxseek.services.search.speaker_query import SpeakerQuery
from voxseek.services.shared.core import Core
from voxseek.services.shared.scan_indexes import View
from voxseek.store import speakers
from voxseek.store.database import Row

# The share of other people's voices that may be taken for an ignored speaker's, all of those together.
_IGNORED_CHANCE = 1e-4


@dataclass
class Gallery:
    names: dict[str, dict[int, str]]  # model -> slot -> name
    ignored: dict[str, int]  # name -> speaker key
    rejections: dict[str, set[str]]  # voice id -> the names that it is not
    _masks: dict[str, Mask] = field(default_factory=dict)
    _queries: dict[str, SpeakerQuery] = field(default_factory=dict)

    def candidates(
        self,
        views: Sequence[View],
        voice: SpeakerQuery,
        limit: int,
        max_false: float,
        voice_id: str | None = None,
        confirmed: str | None = None,
    ) -> list[Candidate]:
        """The speakers whose samples sound most like the voice, each at their best sample.

        The name that a user `confirmed` for it comes first and matches, and no other does.
        """
        found: list[tuple[float, str]] = []
        for view in views:
            names = self.names.get(view.model_id)
            if not names or view.model_id not in voice.samples:
                continue
            if view.model_id not in self._masks:
                self._masks[view.model_id] = view.only(list(names))
            count = 16 * limit + speaker_query.MAX_SAMPLES
            ranking = voice.rank(view, self._masks[view.model_id], count)
            found += zip(
                (-ranking.scores).tolist(), map(names.__getitem__, ranking.slots.tolist()), strict=True
            )
        best: dict[str, float] = {}
        for negated, name in sorted(found):
            best.setdefault(name, -negated)
        samples = sum(map(len, self.names.values()))
        expected = dict(zip(best, (samples * chance(np.array(list(best.values())))).tolist(), strict=True))
        if confirmed:
            expected = {confirmed: 0.0} | {name: float(samples) for name in best if name != confirmed}
        return [
            Candidate(
                name=name,
                score=round(best.get(name, 0.0), 3),
                expected_false=false,
                match=name == confirmed if confirmed else false <= max_false,
            )
            for name, false in expected.items()
            if name not in self.rejections.get(voice_id or "", ())
        ][:limit]

    def slots_of(self, view: View, name: str) -> list[int]:
        return [slot for slot, named in self.names.get(view.model_id, {}).items() if named == name]

    def ignored_name(self, views: Sequence[View], voice: SpeakerQuery) -> str | None:
        """The ignored speaker whom the voice belongs to, if any."""
        if not self.ignored:
            return None
        tolerance = _IGNORED_CHANCE * sum(map(len, self.names.values())) / len(self.ignored)
        best = self.candidates(views, voice, 1, tolerance)
        return next((found.name for found in best if found.match and found.name in self.ignored), None)

    def without_ignored(
        self,
        core: Core,
        views: Sequence[View],
        voices: Sequence[Row],
        but: str | None = None,
        scores: Mapping[int, float] | None = None,
    ) -> list[Row]:
        """Drop the voices that are, or sound like, an ignored speaker other than `but`.

        `scores` are a search's, by voice key. A voice that is far more like the wanted person stays.
        """
        ignored = {name: key for name, key in self.ignored.items() if name != but}
        dropped = {voice.key for voice in voices if voice.speaker in ignored}
        for view in views if ignored else []:
            unnamed = {row.slot: row for row in voices if row.model_id == view.model_id and not row.speaker}
            for name, key in ignored.items():
                if name not in self._queries:
                    self._queries[name] = speaker_query.from_voices(
                        core, views, speaker_query.samples_of(core, key)
                    )
                for slot, (score, share) in self._queries[name].chances(view, list(unnamed)).items():
                    rejected = name in self.rejections.get(unnamed[slot].id, ())
                    wanted = (scores or {}).get(unnamed[slot].key, 0) > 2 * score
                    if share <= _IGNORED_CHANCE / len(ignored) and not rejected and not wanted:
                        dropped.add(unnamed[slot].key)
        return [voice for voice in voices if voice.key not in dropped]


_galleries: WeakKeyDictionary[Core, tuple[object, Gallery]] = WeakKeyDictionary()
_reading = threading.Lock()


def gallery_of(core: Core, views: Sequence[View]) -> Gallery:
    """Read again only when a speaker, or a print of one, has changed."""
    archive = views[0].state
    version = (
        archive.cache_id,
        archive.speakers_revision,
        archive.neural_id,
        [view.model_id for view in views],
    )
    with _reading:
        if core not in _galleries or _galleries[core][0] != version:
            with core.database.read() as connection:
                named, rejected = speakers.named_slots(connection), speakers.rejections(connection)
            names: dict[str, dict[int, str]] = defaultdict(dict)
            for model_id, slot, _, name, _ in named:
                names[model_id][slot] = name
            rejections: dict[str, set[str]] = defaultdict(set)
            for voice_id, name in rejected:
                rejections[voice_id].add(name)
            ignored = {row.name: row.key for row in named if row.ignored}
            _galleries[core] = version, Gallery(dict(names), ignored, dict(rejections))
        return _galleries[core][1]
