"""From ranked slots to a page of hits: without ignored and rejected voices, folded and grouped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from voxseek.common.arrays import Mask
from voxseek.inputs import Search
from voxseek.results import Hit, Place
from voxseek.services.search.gallery import roster
from voxseek.services.search.resolve import ResolvedQuery
from voxseek.services.shared import present
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.services.shared.scan_indexes import View
from voxseek.store import recordings, voices
from voxseek.store.database import Row

_MOST_CANDIDATES = 50_000


class _Found(NamedTuple):
    expected_false: float
    score: float
    voice: Row


@dataclass
class Page:
    hits: list[Hit] = field(default_factory=list)
    more: bool = False
    searched: int = 0
    rescored: int = 0
    ignored_matches: int = 0
    engines: list[str] = field(default_factory=lambda: ["ace"])
    phases: Counter[str] = field(default_factory=Counter)


def best_hits(core: Core, views: Sequence[View], wanted: ResolvedQuery, search: Search) -> Page:
    masks = [
        (view, _allowed(core, view, wanted, search))
        for view in views
        if view.model_id in wanted.evidence.samples
    ]
    end, page = search.offset + search.limit, Page()
    count = end + 8
    while True:  # Ask for more until enough are left.
        found = _ranked(core, masks, wanted, search, count, page)
        exhausted = count >= min(page.searched, _MOST_CANDIDATES)
        if search.matches_only:
            exhausted |= any(entry.expected_false > search.max_false for entry in found)
            found = [entry for entry in found if entry.expected_false <= search.max_false]
        groups = _grouped(
            _folded(core, _heeded(core, views, found, wanted, search, page), wanted, search), search
        )
        if len(groups) > end or exhausted:
            page.hits, page.more = (
                [_hit(group, search) for group in groups[search.offset : end]],
                len(groups) > end,
            )
            return page
        count = min(4 * count, _MOST_CANDIDATES)


def _allowed(core: Core, view: View, wanted: ResolvedQuery, search: Search) -> Mask:
    allowed = core.filters.allowed(view, search)
    if search.hit_channel is not None:
        allowed &= view.slots.attribute("channel")[: len(allowed)] == search.hit_channel
    if search.hit_recording is not None:
        with core.database.read() as connection:
            key = recordings.get(connection, search.hit_recording).key
        allowed &= view.slots.attribute("recording")[: len(allowed)] == key
    rejected = [voice.slot for voice in wanted.rejected if voice.model_id == view.model_id]
    allowed[[slot for slot in rejected if slot < len(allowed)]] = False
    return allowed


def _ranked(
    core: Core,
    masks: Sequence[tuple[View, Mask]],
    wanted: ResolvedQuery,
    search: Search,
    count: int,
    page: Page,
) -> list[_Found]:
    rankings = [
        wanted.evidence.rank(view, allowed, count, method=search.method, exhaustive=search.exhaustive)
        for view, allowed in masks
    ]
    page.searched = sum(ranking.searched for ranking in rankings)
    page.rescored = sum(ranking.rescored for ranking in rankings)
    found = []
    for (view, _), ranking in zip(masks, rankings, strict=True):
        page.phases.update(ranking.phases)
        page.engines = list(dict.fromkeys(page.engines + ranking.engines))
        slots = ranking.slots.tolist()
        with core.database.read() as connection:
            rows = voices.in_slots(connection, view.model_id, slots, view.state.revision)
        expected = ranking.expected_false * (page.searched / max(1, ranking.searched))
        scored = zip(expected.tolist(), ranking.scores.tolist(), slots, strict=True)
        found += [_Found(false, score, rows[slot]) for false, score, slot in scored if slot in rows]
    # Scores of different models are on different scales; their chances are not.
    return sorted(found, key=lambda entry: entry.expected_false)[:count] if len(masks) > 1 else found


def _heeded(
    core: Core, views: Sequence[View], found: list[_Found], wanted: ResolvedQuery, search: Search, page: Page
) -> list[_Found]:
    """Leave out the ignored speakers."""
    name = wanted.speaker.name if wanted.speaker else None
    rows, scores = [entry.voice for entry in found], {entry.voice.key: entry.score for entry in found}
    kept = {voice.key for voice in roster(core, views).without_ignored(core, views, rows, name, scores)}
    dropped = [entry for entry in found if entry.voice.key not in kept]
    page.ignored_matches = sum(entry.expected_false <= search.max_false for entry in dropped)
    return [entry for entry in found if entry.voice.key in kept]


def _folded(core: Core, found: list[_Found], wanted: ResolvedQuery, search: Search) -> list[list[_Found]]:
    """Each list holds the airings of one piece of audio, best first."""
    if not search.fold:
        return [[entry] for entry in found]
    # The airings of a rejected voice are rejected with it, unless one of them was confirmed.
    rows = wanted.rejected + [entry.voice for entry in found]
    groups, first, name = [], len(wanted.rejected), wanted.speaker and wanted.speaker.name
    for group in fold(core, rows):
        airings = [found[position - first] for position in group if position >= first]
        if group[0] >= first or any(entry.voice.speaker == name for entry in airings):
            groups.append(airings)
    return sorted(groups, key=lambda airings: airings[0].expected_false)


def _grouped(folded: list[list[_Found]], search: Search) -> list[list[list[_Found]]]:
    groups: dict[int, list[list[_Found]]] = {}
    for airings in folded:
        voice = airings[0].voice
        groups.setdefault(voice.recording_key if search.group else voice.key, []).append(airings)
    return list(groups.values())


def _hit(group: list[list[_Found]], search: Search) -> Hit:
    best, *airings = group[0]
    return Hit(
        **present.place(best.voice),
        score=round(best.score, 4),
        expected_false=best.expected_false,
        match=best.expected_false <= search.max_false,
        airings=[Place(**present.place(airing.voice)) for airing in airings],
        other_voices=[_hit([other], search) for other in group[1:]],
    )
