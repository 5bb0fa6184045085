"""Online centroid clustering: a recording's voices join the archive's people, by the score of a search.

Each voice is searched for. The people among its hits are then searched for in turn, each by their longest
voices together, and it joins the one who matches it best. Two who match it and each other become one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from voxseek.inputs import Tolerance
from voxseek.scan.slots import EMPTY
from voxseek.scoring.sample import SAMPLE
from voxseek.services.search import speaker_query
from voxseek.services.search.speaker_query import SpeakerQuery
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.services.shared.scan_indexes import View
from voxseek.store import jobs, people, state, voices
from voxseek.store.database import Connection, Row

MAX_FALSE = Tolerance().max_false
# Hits down to this many times the tolerance are worth a second look, by a person's voices or by a user.
DOUBT = 10

_HITS = 32
_CANDIDATES = 3
_QUERY_VOICES = 16
_KEPT_QUERIES = 64
_FIRST_RELINKING = 32  # voices


class _Candidate(NamedTuple):
    score: float
    voice_key: int
    person_key: int | None
    peer_key: int | None = None  # a matching voice that another worker may have linked meanwhile


@dataclass
class Links:
    """What the prints say. People may change before it is stored, so the rules are applied only then."""

    airings: dict[int, int] = field(default_factory=dict)  # for each voice's key, its `airing_key`
    options: list[_Candidate] = field(default_factory=list)
    mergers: list[tuple[int, int]] = field(default_factory=list)


def match_score(views: Sequence[View], tolerance: float = MAX_FALSE) -> float:
    """The score at which a search of the whole archive matches.

    A link lasts while the archive grows, so a small one is held to the bar of its cohort's full size.
    """
    return math.log10(max(SAMPLE, sum(view.state.voices for view in views)) / tolerance - 1)


def find(core: Core, recording_key: int) -> Links:
    with core.database.read() as connection:
        own = [row for row in voices.of_recordings(connection, [recording_key]) if not row.is_sample]
    views, links = core.scan_indexes.views(), Links()  # After the voices were read, so that it holds them.
    bar = match_score(views)
    for view in views:
        for voice in (row for row in own if row.model_id == view.model_id):
            hits = _hits(core, view, voice, match_score(views, DOUBT * MAX_FALSE))
            matches = [(score, row) for score, row in hits if score >= bar and not row.is_sample]
            links.airings[voice.key] = _airing(core, voice, [row for _, row in matches[:_CANDIDATES]])
            links.options += [
                _Candidate(score, voice.key, None, row.key) for score, row in matches if not row.person_key
            ]
            _weigh_people(core, view, voice, hits, bar, links)
    return links


def _hits(core: Core, view: View, voice: Row, least: float) -> list[tuple[float, Row]]:
    """Of other recordings, best first."""
    allowed = view.slots.attribute("role") != EMPTY
    allowed &= view.slots.attribute("recording")[: len(allowed)] != voice.recording_key
    if not allowed.any():
        return []
    ranking = speaker_query.from_voices(core, [view], [voice]).rank(view, allowed, _HITS)
    near = ranking.scores >= least
    slots = ranking.slots[near].tolist()
    rows = core.scan_indexes.voices_in(view, slots) if slots else {}
    scored = zip(ranking.scores[near].tolist(), slots, strict=True)
    return [(score, rows[slot]) for score, slot in scored if slot in rows]


def _airing(core: Core, voice: Row, matches: Sequence[Row]) -> int:
    rows = [voice, *matches]
    airings = [rows[at] for at in fold(core, rows)[0]]
    known = [row.airing_key for row in airings if row.airing_key]
    return int(min(known or [row.key for row in airings]))


def _weigh_people(
    core: Core, view: View, voice: Row, hits: Sequence[tuple[float, Row]], bar: float, links: Links
) -> None:
    with core.database.read() as connection:
        near = (
            people.key_named(connection, row.speaker) if row.is_sample else row.person_key for _, row in hits
        )
        keys = list(dict.fromkeys(key for key in (voice.person_key, *near) if key))[:_CANDIDATES]
        samples = {key: _query_voices(connection, key, voice) for key in keys}
    known, matching = {row.key: score for score, row in hits}, []
    for key, rows in samples.items():
        if not rows:  # Nothing speaks against the person that it had.
            links.options.append(_Candidate(-math.inf, voice.key, key))
            continue
        alone = known.get(rows[0].key) if len(rows) == 1 else None
        if (score := alone or max(_scores(core, view, rows, [voice]), default=0)) >= bar:
            links.options.append(_Candidate(score, voice.key, key))
            matching.append(key)
    matching.sort(key=lambda key: -len(samples[key]))
    for other in matching[1:]:
        scores = list(_scores(core, view, [voice, *samples[matching[0]]], samples[other]))
        if scores and np.median(scores) >= bar:
            links.mergers.append((matching[0], other))


def _query_voices(connection: Connection, person_key: int, voice: Row) -> list[Row]:
    """The person's clips and longest voices that this one can be compared with, each rebroadcast once."""
    person = people.find(connection, person_key)
    rows = (
        voices.clips_of(connection, person.speaker_key, _QUERY_VOICES)
        if person and person.speaker_key
        else []
    )
    rows += voices.of_person(connection, person_key, _QUERY_VOICES)
    others = (
        row for row in rows if row.model_id == voice.model_id and row.recording_key != voice.recording_key
    )
    return list({row.airing_key or row.key: row for row in others}.values())


def _scores(core: Core, view: View, samples: Sequence[Row], scored: Sequence[Row]) -> Iterator[float]:
    by_prints = _query_of(view.model_id, *(row.print for row in samples))
    wanted = replace(by_prints, direction=speaker_query.direction_of(core, view, samples))
    return (score for score, _ in wanted.chances(view, [row.slot for row in scored]).values())


@lru_cache(maxsize=_KEPT_QUERIES)
def _query_of(model_id: str, *prints: bytes) -> SpeakerQuery:
    """A regular's longest voices seldom change. Copies by `replace` share the ACE query, once it is built."""
    return SpeakerQuery(0, {model_id: list(prints)})


def store(links: Links, connection: Connection) -> None:
    _link_again_if_grown(connection)
    before = people.as_members(connection, list(links.airings))
    for voice in before:
        voices.update(connection, voice.key, airing_key=links.airings[voice.key])
    # A voice that users named stays with its speaker's person.
    free = {voice.key: voice for voice in before if not (voice.confirmed_as and voice.person_key)}
    people.assign(connection, list(free), None)
    changed = {voice.person_key for voice in before} | {_merge(connection, *pair) for pair in links.mergers}
    taken = {(voice.person_key, voice.channel) for voice in before if voice.key not in free}
    peers = people.as_members(connection, [option.peer_key for option in links.options if option.peer_key])
    joined: dict[int | None, int] = {peer.key: peer.person_key for peer in peers}
    for option in sorted(links.options, key=lambda option: -option.score):
        wanting, person_key = free.get(option.voice_key), joined.get(option.peer_key, option.person_key)
        if wanting and person_key and (person := people.find(connection, person_key)):
            rejected = links.airings[wanting.key] in people.rejected_airings(connection, person.speaker_key)
            named_otherwise = wanting.confirmed_as not in (None, person.speaker_key)
            if not (rejected or named_otherwise or (person.key, wanting.channel) in taken):
                people.join(connection, free.pop(wanting.key), links.airings[wanting.key], person.key)
                taken.add((person.key, wanting.channel))
    for voice in free.values():
        people.join(connection, voice, links.airings[voice.key], people.add(connection))
    people.recount(connection, changed)
    people.drop_empty(connection, {voice.person_key for voice in before})


def _link_again_if_grown(connection: Connection) -> None:
    """Scores grow surer until the archive fills its cohort, so until then each doubling checks every link."""
    in_use = state.models_in_use(connection)
    size, before = sum(model.voices for model in in_use), in_use[0].linked_at_size
    if before >= SAMPLE:
        return
    # An import's voices are all there long before the network has seen them.
    size = voices.count_embedded(connection, in_use[0].neural_id, 2 * SAMPLE) or size
    if size >= max(_FIRST_RELINKING, 2 * before):
        state.change(connection, linked_at_size=size)
        jobs.enqueue(connection, jobs.Lane.BULK_LINK, people.linked_recordings(connection))


def _merge(connection: Connection, one_key: int, other_key: int) -> int | None:
    """Returns who stays: the one with a name, or else with more recordings."""
    one, other = people.find(connection, one_key), people.find(connection, other_key)
    if not one or not other or one.key == other.key or people.are_apart(connection, one, other):
        return None
    source, target = sorted((one, other), key=lambda row: (bool(row.speaker_key), row.recordings, -row.key))
    people.merge(connection, source.key, target.key)
    return int(target.key)
