"""Simulated archives whose voices have their true people, with names, dates, labels and transcripts.

Voices and people go into SQLite as plain rows, which is several times faster than through the store.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import simulated
from benchmarks.distractors import distractors
from voxseek.archive import Archive
from voxseek.common.arrays import Bytes, Ints
from voxseek.common.transcript import Transcript
from voxseek.model.ace import AceScorer
from voxseek.model.file import load_model, packaged_model
from voxseek.model.prints import HEAD_BYTES
from voxseek.services.transcripts.words import read_transcript
from voxseek.store import people, recordings, speakers, state, transcripts, voices
from voxseek.store.database import Connection

CAST = 5  # voices in a recording
COMMON_WORD, RARE_PHRASE = "w1", "w300 w301"

_SECONDS, _TURNS, _WORDS = 600, 50, 1500  # of a recording
_LAYOUTS = 100  # different ones of turns and words
_TRANSCRIBED = 4000  # recordings at most, spread evenly
_NAMED = 100  # people at most, and one for each hundred voices
_OWN_SHARE = 0.7  # of a voice's codes, which are its person's; two voices share about half
_VOICE_COLUMNS = (
    "key, id, recording_key, model_id, slot, since, channel, seconds, segments, surest,"
    " print, neural_id, neural_print, person_key, airing_key, suggested_speaker_key"
)


def build(data: Path, count: int) -> None:
    """The likeliest person to talk has no name, and the next are "speaker 1" and so on."""
    rng = np.random.default_rng(0)
    with Archive(data, neural="off", segmentation="off") as archive:
        database = archive.create().services.opener.open().database
        with database.read() as connection:
            for setting in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -1000000"):
                connection.exec_driver_sql(f"PRAGMA {setting}")
            connection.exec_driver_sql("BEGIN")
            _fill(connection, _people_of(count - count % CAST, rng), rng)
            connection.exec_driver_sql("COMMIT")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _people_of(count: int, rng: np.random.Generator) -> Ints:
    """Half the voices are people who talk once. The rest fall off by Zipf's law from a host in 3% of them."""
    regulars = np.exp(rng.uniform(0, np.log(max(2, count / 10)), count)).astype(np.int64)
    casts = np.sort(regulars.reshape(-1, CAST))
    once = (rng.random(casts.shape) < 0.5) | (np.diff(casts, prepend=0) == 0)
    return np.unique(np.where(once.ravel(), count + np.arange(count), casts.ravel()), return_inverse=True)[1]


def _fill(connection: Connection, whose: Ints, rng: np.random.Generator) -> None:
    count, model_id = len(whose), state.read(connection).model_id
    state.change(connection, neural_id="simulated", neural_bytes=128, linked_at_size=count)
    recording_keys = _add_recordings(connection, count // CAST, rng)
    names = [f"speaker {number + 1}" for number in range(min(_NAMED, count // 100))]
    named = {one: speakers.get_or_add(connection, name).key for one, name in enumerate(names, 1)}
    layouts = [spans for _ in range(_LAYOUTS) for spans in _layout(rng)]
    segments, talk = list(map(json.dumps, layouts)), [round(np.diff(spans).sum(), 2) for spans in layouts]
    keys, person_keys = state.new_keys(connection, count), state.new_keys(connection, int(whose.max()) + 1)
    revision, persons = state.new_revision(connection), whose.tolist()

    def rows() -> Iterator[list[tuple[object, ...]]]:
        for first, prints, embedded in _prints(whose, rng):
            yield [
                (
                    *(keys[at], f"{keys[at]:020x}", recording_keys[at // CAST], model_id, at, revision, 0),
                    *(talk[at % len(talk)], segments[at % len(talk)], "[]", own.tobytes(), "simulated"),
                    *(neural.tobytes(), person_keys[persons[at]], keys[at], named.get(persons[at])),
                )
                for at, (own, neural) in enumerate(zip(prints, embedded, strict=True), first)
            ]

    for batch in rows():
        connection.exec_driver_sql(f"INSERT INTO voices ({_VOICE_COLUMNS}) VALUES (?{',?' * 15})", batch)
    connection.exec_driver_sql("INSERT INTO slots SELECT model_id, slot, since, 0 FROM voices")
    connection.exec_driver_sql("UPDATE models SET slots = ?, voices = ?", (count, count))
    connection.exec_driver_sql(
        "INSERT INTO people (key, seconds, recordings)"
        " SELECT person_key, sum(seconds), count(*) FROM voices GROUP BY person_key"
    )
    for one, speaker_key in named.items():
        (sample,) = voices.of_person(connection, person_keys[one], 1)
        speakers.label(connection, speaker_key, sample, confirmed=True)
        people.name(connection, person_keys[one], speaker_key, {"confirmed": [sample.key], "rejected": []})
    state.change(connection, names_followed=state.read(connection).speakers_revision)


def _add_recordings(connection: Connection, count: int, rng: np.random.Generator) -> range:
    indexed = {"name": "simulated", "status": "ready", "seconds": _SECONDS, "channels": 1}
    keys = recordings.add(
        connection,
        [
            indexed | {"digest": f"{at:08}", "recorded_at": date, "metadata": {"show": f"show {at % 20}"}}
            for at, date in enumerate(np.sort(rng.uniform(1e9, 1.7e9, count)).tolist())
        ],
    )
    texts = [_transcript(rng, rare=number == 0) for number in range(min(count, _LAYOUTS))]
    for at, key in enumerate(keys[:: -(-count // _TRANSCRIBED)]):
        transcripts.put(connection, recordings.by_key(connection, key), texts[at % len(texts)], source=None)
    return keys


def _layout(rng: np.random.Generator) -> list[list[list[float]]]:
    """The turns of each voice of a recording."""
    edges = np.sort(rng.choice(_SECONDS * 2, _TURNS + 1, replace=False)) / 2
    spans = np.stack([edges[:-1] + 0.13, edges[1:] - 0.12], axis=1).round(2)
    talking = rng.permutation(np.append(np.arange(CAST), rng.integers(CAST, size=_TURNS - CAST)))
    return [spans[talking == voice].tolist() for voice in range(CAST)]


def _transcript(rng: np.random.Generator, *, rare: bool) -> Transcript:
    """Words by Zipf's law, in cues of ten. With `rare`, each fifth cue ends in the rare phrase."""
    words = np.exp(rng.uniform(0, np.log(20_000), (_WORDS // 10, 10))).astype(int)
    step = _SECONDS / len(words)
    cues = [
        {"start": at * step, "end": (at + 1) * step, "text": " ".join(f"w{word}" for word in some)}
        for at, some in enumerate(words.tolist())
    ]
    for cue in cues[::5] if rare else ():
        cue["text"] = f"{cue['text']} {RARE_PHRASE}"
    return read_transcript(json.dumps({"segments": cues}).encode(), _SECONDS)


def _prints(whose: Ints, rng: np.random.Generator) -> Iterator[tuple[int, Bytes, Bytes]]:
    """In batches: the position of the first voice, the ACE prints and the neural ones."""
    scorer, first = load_model(packaged_model()).scorer, 0
    assert isinstance(scorer, AceScorer)
    regulars = int(np.flatnonzero(np.bincount(whose) > 1).max()) + 1
    ideals = np.concatenate(list(distractors(scorer, regulars, seed=1)))
    traits, masks = simulated.people(regulars, rng), rng.random((1000, scorer.print_bytes)) < _OWN_SHARE
    masks[:, :HEAD_BYTES] = True
    for prints in distractors(scorer, len(whose)):
        own = whose[first : first + len(prints)]
        seen, recurs = simulated.people(len(own), rng), own < regulars
        kept = masks[rng.integers(len(masks), size=recurs.sum())]
        prints[recurs], seen[recurs] = (
            np.where(kept, ideals[own[recurs]], prints[recurs]),
            traits[own[recurs]],
        )
        yield first, prints, simulated.NETWORK.prints(seen, rng).view(np.uint8)
        first += len(prints)
