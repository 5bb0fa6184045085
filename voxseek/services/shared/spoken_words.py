"""What voices say, from their recordings' transcripts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from voxseek.common.transcript import AssignedWords
from voxseek.store import transcripts
from voxseek.store.database import Connection, Row, batches

_BATCH = 100  # transcripts in memory at once


def texts(connection: Connection, voices: Sequence[Row]) -> dict[int, dict[int, str]]:
    """By voice key and position of the segment. A voice without a transcript is left out."""
    return {key: words.texts[voice] for key, words, voice in _assigned(connection, voices)}


def segments_saying(
    connection: Connection, voices: Sequence[Row], phrase: Sequence[str]
) -> dict[int, set[int]]:
    """By voice key, the positions of the segments in which it says these tokens."""
    return {key: words.segments_saying(voice, phrase) for key, words, voice in _assigned(connection, voices)}


def _assigned(connection: Connection, voices: Sequence[Row]) -> Iterator[tuple[int, AssignedWords, int]]:
    """Each voice's key, its recording's words, and its position among the recording's voices."""
    wanted = {voice.key for voice in voices}
    for keys in batches(list({voice.recording_key for voice in voices}), _BATCH):
        found, present = transcripts.current(connection, keys), defaultdict(list)
        for row in transcripts.voices_of(connection, [key for key, *_ in found]):
            present[row.recording_key].append(row)
        for key, transcript, corrected in found:
            words = AssignedWords(transcript, [row.segments for row in present[key]], corrected=corrected)
            yield from ((row.key, words, at) for at, row in enumerate(present[key]) if row.key in wanted)
