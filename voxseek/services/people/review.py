"""Settling suggested names: all of a speaker's at once, or the doubtful ones in a queue."""

from collections.abc import Sequence

import numpy as np

from voxseek.common.spans import Span
from voxseek.inputs import Paging, Reviewing, checked_name
from voxseek.results import Confirmed, DoubtfulVoice, ReviewQueue
from voxseek.scoring.calibration import chance
from voxseek.services.jobs import naming
from voxseek.services.jobs.linking import DOUBT, MAX_FALSE, match_score
from voxseek.services.shared import present
from voxseek.services.shared.core import Core, Service
from voxseek.services.shared.scan_indexes import View
from voxseek.store import audit, people, speakers, voices
from voxseek.store.database import Row

_SPEAKERS_A_PAGE = 32  # Each takes a search.


class Reviews(Service):
    def confirm_matches(self, name: str) -> Confirmed:
        core = self._core
        naming.follow_names(core)
        with core.database.write() as connection:
            speaker = speakers.get(connection, checked_name(name))
            rejected = people.rejected_airings(connection, speaker.key)
            rows = [
                row for row in voices.suggested_as(connection, speaker.key) if _airing(row) not in rejected
            ]
            speakers.confirm(connection, speaker.key, rows)
            audit.record(connection, "enrol", f"{len(rows)} suggested voices", speaker_key=speaker.key)
        naming.follow_names(core)
        return Confirmed(voices=len(rows))

    def review(
        self, *, speaker: str | None = None, cursor: str | None = None, limit: int = 20
    ) -> ReviewQueue:
        asked, core = Reviewing.checked(speaker=speaker, cursor=cursor, limit=limit), self._core
        naming.follow_names(core)
        with core.database.read() as connection:
            rows, cursor = (
                ([speakers.get(connection, asked.speaker)], None)
                if asked.speaker
                else speakers.heeded(connection, Paging(cursor=asked.cursor, limit=_SPEAKERS_A_PAGE))
            )
        views, queue = core.scan_indexes.views(), list[DoubtfulVoice]()
        for at, row in enumerate(rows):
            doubtful = _doubtful(core, views, row, asked.limit)
            if len(queue) + len(doubtful) > asked.limit:
                cursor = str(rows[at - 1].key)
                break
            queue += doubtful
        core.read_log.record("search", "doubtful voices")
        return ReviewQueue(voices=queue, next=cursor)


def _doubtful(core: Core, views: Sequence[View], speaker: Row, limit: int) -> list[DoubtfulVoice]:
    """Suggestions that the samples barely bear out, and voices that barely miss one. Best first."""
    wanted = naming.query_of(core, views, speaker.key)
    with core.database.read() as connection:
        suggested = voices.suggested_as(connection, speaker.key)
        rejected = people.rejected_airings(connection, speaker.key)
    found, sure = list[tuple[float, Row]](), match_score(views, MAX_FALSE / DOUBT)
    for view in views:
        near = naming.matches(view, wanted, match_score(views, MAX_FALSE * DOUBT))
        others = core.scan_indexes.voices_in(view, list(near)).values()
        found += [(near[row.slot], row) for row in others if not (row.speaker or row.suggested)]
        rows = {row.slot: row for row in suggested if row.model_id == view.model_id}
        scored = wanted.chances(view, list(rows)).items()
        found += [(score, rows[slot]) for slot, (score, _) in scored if score < sure]
    firsts: dict[int, tuple[float, Row]] = {}
    for score, row in sorted(found, key=lambda entry: -entry[0]):
        if _airing(row) not in rejected:
            firsts.setdefault(_airing(row), (score, row))
    searched = sum(view.state.voices for view in views)
    return [_shown(speaker, row, score, searched) for score, row in list(firsts.values())[:limit]]


def _airing(voice: Row) -> int:
    return int(voice.airing_key or voice.key)


def _shown(speaker: Row, voice: Row, score: float, searched: int) -> DoubtfulVoice:
    return DoubtfulVoice(
        **present.place(voice),
        candidate=speaker.name,
        candidate_id=str(speaker.key),
        score=round(score, 4),
        expected_false=searched * float(chance(np.array([score]))[0]),
        clearest=present.segments(Span(*span) for span in voice.surest or voice.segments),
    )
