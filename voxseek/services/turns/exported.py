"""Turns that come back from an export."""

from collections.abc import Sequence

from voxseek.exports.annotation import voice_labels, word
from voxseek.results import Turn
from voxseek.services.turns.reading import LabelledTurn


def with_known_labels(brought: Sequence[LabelledTurn], present: Sequence[Turn]) -> list[LabelledTurn]:
    """Labels that an export made up, such as Voice 2 or Host (2), stand for a voice's name and channel."""
    labels = voice_labels(present)
    own = {word(labels[turn.voice_id]): turn for turn in present}
    return [
        turn._replace(name=known.speaker, channel=known.channel if turn.channel is None else turn.channel)
        if (known := own.get(word(turn.label)))
        else turn
        for turn in brought
    ]
