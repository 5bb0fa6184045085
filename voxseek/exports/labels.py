"""NIST's RTTM, and Audacity's label tracks."""

from collections.abc import Iterable, Iterator

from voxseek.common.escaping import escaped
from voxseek.exports.annotation import Annotation, word


def rttm(annotations: Iterable[Annotation]) -> Iterator[str]:
    """It counts channels from 1."""
    for one in annotations:
        file, labels = word(one.title), {voice: word(label) for voice, label in one.labels.items()}
        for turn in one.turns:
            yield (
                f"SPEAKER {file} {turn.channel + 1} {turn.start:.3f} {turn.end - turn.start:.3f}"
                f" <NA> <NA> {labels[turn.voice_id]} <NA> <NA>\n"
            )


def audacity(annotations: Iterable[Annotation], *, titled: bool) -> Iterator[str]:
    """A track belongs to one recording. Labels from several must be `titled` with theirs."""
    for one in annotations:
        title = f"{one.title}: " if titled else ""
        for turn in one.turns:
            yield f"{turn.start:.3f}\t{turn.end:.3f}\t{escaped(title + one.labels[turn.voice_id])}\n"
