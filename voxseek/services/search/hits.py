"""From ranked slots to a page of hits: without the voices that users ruled out, folded and grouped."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from voxseek.common.arrays import Mask
from voxseek.inputs import Search
from voxseek.results import Hit, Place
from voxseek.services.search.gallery import gallery_of
from voxseek.services.search.phrase import PhraseFilter
from voxseek.services.search.resolve import ResolvedQuery
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.services.shared.scan_indexes import View
from voxseek.store import recordings
from voxseek.store.database import Row

_MOST_CANDIDATES = 50_000
_POSSIBLE_SCORE = 1.5  # about one impostor in thirty


class _Scope(NamedTuple):
    view: View
    allowed: Mask
    confirmed: bool  # A user said that these voices are the wanted speaker's, so they need no score to match.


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
    undecided: bool = False
    engines: list[str] = field(default_factory=lambda: ["ace"])
    phases: Counter[str] = field(default_factory=Counter)


def best_hits(core: Core, views: Sequence[View], wanted: ResolvedQuery, search: Search) -> Page:
    scopes, phrase = [], PhraseFilter(core.database, search.text)
    for view in (view for view in views if view.model_id in wanted.speaker_query.samples):
        allowed = phrase.narrow(view, _allowed(core, view, wanted, search))
        if wanted.speaker:
            confirmed = (
                allowed
                & view.only(gallery_of(core, views).slots_of(view, wanted.speaker.name))[: len(allowed)]
            )
            scopes += [_Scope(view, confirmed, True)] * bool(confirmed.any())
            allowed = allowed & ~confirmed
        scopes.append(_Scope(view, allowed, False))
    end, page = search.offset + search.limit, Page()
    count = end + 8
    while True:  # Ask for more until enough are left.
        found = _ranked(core, scopes, wanted, search, count, page)
        exhausted = count >= min(page.searched, _MOST_CANDIDATES)
        if search.matches_only:
            exhausted |= any(entry.expected_false > search.max_false for entry in found)
            found = [entry for entry in found if entry.expected_false <= search.max_false]
        if search.text:  # Others say the words too, and would fill the page.
            plausible = [
                one for one in found if one.expected_false <= search.max_false or one.score >= _POSSIBLE_SCORE
            ]
            exhausted, found = exhausted or len(plausible) < len(found), plausible
        saying = phrase.passing([entry.voice for entry in found])
        found = [entry for entry in found if entry.voice.key in saying]
        groups = _grouped(
            _folded(core, _heeded(core, views, found, wanted, search, page), wanted, search), search
        )
        if len(groups) > end or exhausted:
            shown = groups[search.offset : end]
            places = phrase.places([one.voice for group in shown for airings in group for one in airings])
            page.hits, page.more = [_hit(group, search, places) for group in shown], len(groups) > end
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
    scopes: Sequence[_Scope],
    wanted: ResolvedQuery,
    search: Search,
    count: int,
    page: Page,
) -> list[_Found]:
    rankings = [
        wanted.speaker_query.rank(view, allowed, count, method=search.method, exhaustive=search.exhaustive)
        for view, allowed, _ in scopes
    ]
    page.searched = sum(ranking.searched for ranking in rankings)
    page.rescored = sum(ranking.rescored for ranking in rankings)
    found = []
    for (view, _, confirmed), ranking in zip(scopes, rankings, strict=True):
        page.phases.update(ranking.phases)
        page.undecided |= ranking.undecided
        page.engines = list(dict.fromkeys(page.engines + ranking.engines))
        slots = ranking.slots.tolist()
        rows = core.scan_indexes.voices_in(view, slots)
        expected = ranking.chances * (0 if confirmed else page.searched)
        scored = zip(expected.tolist(), ranking.scores.tolist(), slots, strict=True)
        found += [_Found(false, score, rows[slot]) for false, score, slot in scored if slot in rows]
    return sorted(found, key=lambda entry: entry.expected_false)[:count]


def _heeded(
    core: Core, views: Sequence[View], found: list[_Found], wanted: ResolvedQuery, search: Search, page: Page
) -> list[_Found]:
    """Leave out the ignored speakers."""
    name = wanted.speaker.name if wanted.speaker else None
    rows, scores = [entry.voice for entry in found], {entry.voice.key: entry.score for entry in found}
    kept = {voice.key for voice in gallery_of(core, views).without_ignored(core, views, rows, name, scores)}
    dropped = [entry for entry in found if entry.voice.key not in kept]
    page.ignored_matches = sum(entry.expected_false <= search.max_false for entry in dropped)
    return [entry for entry in found if entry.voice.key in kept]


def _folded(core: Core, found: list[_Found], wanted: ResolvedQuery, search: Search) -> list[list[_Found]]:
    """Each list holds the airings of one piece of audio, best first."""
    rows = wanted.rejected + [entry.voice for entry in found]
    groups, first = [], len(wanted.rejected)
    for group in fold(core, rows) if search.fold else [[at] for at in range(first, len(rows))]:
        airings = [found[position - first] for position in group if position >= first]
        names = {entry.voice.speaker for entry in airings if wanted.speaker} - {None}
        # A voice that was rejected, or confirmed as someone else, takes its airings along.
        if (wanted.speaker and wanted.speaker.name in names) or (group[0] >= first and not names):
            groups.append(airings)
    return sorted(groups, key=lambda airings: airings[0].expected_false)


def _grouped(folded: list[list[_Found]], search: Search) -> list[list[list[_Found]]]:
    groups: dict[int, list[list[_Found]]] = {}
    for airings in folded:
        voice = airings[0].voice
        groups.setdefault(voice.recording_key if search.group else voice.key, []).append(airings)
    return list(groups.values())


def _hit(group: list[list[_Found]], search: Search, places: Mapping[int, dict[str, Any]]) -> Hit:
    best, *airings = group[0]
    return Hit(
        **places[best.voice.key],
        score=round(best.score, 4),
        expected_false=best.expected_false,
        match=best.expected_false <= search.max_false,
        airings=[Place(**places[airing.voice.key]) for airing in airings],
        other_voices=[_hit([other], search, places) for other in group[1:]],
    )
