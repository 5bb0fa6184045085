"""Edits to a recording's turns, worked out before anything is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from voxseek.common import limits
from voxseek.common.spans import Span, merged, overlap, without
from voxseek.errors import InvalidInput, NotFound
from voxseek.inputs import TurnChange, checked_name
from voxseek.services.turns.reading import LabelledTurn
from voxseek.store import state
from voxseek.store.database import Row

_PAST_THE_END = 1.0  # seconds; tools disagree by this much on the length of compressed audio


@dataclass(frozen=True)
class EditedVoice:
    id: str
    channel: int
    segments: list[Span]
    absorbed: tuple[str, ...] = ()  # the ids of voices that were joined to it, whose names it takes over
    name: str | None = None  # to give it


def changed(voices: Sequence[Row], change: TurnChange, recording: Row) -> list[EditedVoice]:
    """The voices after joining some, or after giving a stretch to one, to a new one or to nobody."""
    edited = {
        row.id: EditedVoice(row.id, row.channel, [Span(*span) for span in row.segments]) for row in voices
    }
    mentioned = [
        one for one in (change.to, change.voice, *(change.join or ())) if one not in (None, "new", "nobody")
    ]
    if unknown := [one for one in mentioned if one not in edited]:
        raise NotFound(f"This recording has no voice {unknown[0]!r}.")
    channels = {edited[one].channel for one in mentioned if one} | ({change.channel} - {None})
    channels = channels or {voice.channel for voice in edited.values()} or {0}
    channel = channels.pop()
    if channels or channel is None:
        raise InvalidInput("A change is made on one channel. Say which, and name only voices that are on it.")
    if change.join:
        first, *others = change.join
        segments = merged(span for one in change.join for span in edited.pop(one).segments)
        return [EditedVoice(first, channel, segments, tuple(others)), *edited.values()]

    stretch = [_checked("The stretch", Span(change.start or 0, change.end or 0), channel, recording)]
    if change.voice:
        stretch = without(stretch, without(stretch, edited[change.voice].segments))
        if not stretch:
            raise InvalidInput(f"The voice {change.voice} does not talk in that stretch.")
    for voice in edited.values():
        if voice.channel == channel and change.voice in (None, voice.id):
            edited[voice.id] = replace(voice, segments=without(voice.segments, stretch))
    if change.to != "nobody":
        taker = edited.get(str(change.to)) or EditedVoice(state.new_id(), channel, [])
        edited[taker.id] = replace(taker, segments=merged(taker.segments + stretch))
    return [voice for voice in edited.values() if voice.segments]


def brought(
    voices: Sequence[Row], turns: Sequence[LabelledTurn], recording: Row, *, names: bool
) -> list[EditedVoice]:
    """A voice for each label. One that mostly is a present voice takes over its id, and so its name."""
    channels = {voice.channel for voice in voices} or {0}
    groups: dict[tuple[str, int], list[Span]] = {}
    called = {turn.label: checked_name(turn.name) for turn in turns if names and turn.name}
    for turn in turns:
        channel = min(channels) if turn.channel is None else turn.channel
        if turn.channel is None and len(channels) > 1:
            raise InvalidInput(
                "People talk on several channels here, so send RTTM or JSON, which say the channel."
            )
        if turn.span.end > turn.span.start:
            groups.setdefault((turn.label, channel), []).append(
                _checked(turn.where, turn.span, channel, recording)
            )
    if len(groups) > limits.VOICES:
        raise InvalidInput(f"A recording takes at most {limits.VOICES} voices, not {len(groups):,}.")
    edited = [
        EditedVoice(state.new_id(), channel, merged(spans), name=called.get(label))
        for (label, channel), spans in groups.items()
    ]
    shared = [
        (overlap(old.segments, new.segments), old.id, old.seconds, at)
        for old in voices
        for at, new in enumerate(edited)
        if old.channel == new.channel
    ]
    free, taken = {old.id for old in voices}, set()
    for seconds, old_id, old_seconds, at in sorted(shared, reverse=True):
        if old_id in free and seconds > old_seconds / 3:
            new = edited[at]
            edited[at] = (
                replace(new, absorbed=(*new.absorbed, old_id)) if at in taken else replace(new, id=old_id)
            )
            free.remove(old_id)
            taken.add(at)
    return edited


def _checked(where: str, span: Span, channel: int, recording: Row) -> Span:
    if not 0 <= channel < recording.channels:
        raise InvalidInput(f"{where} is on a channel that the recording lacks: it has {recording.channels}.")
    if span.start >= recording.seconds or span.end > recording.seconds + _PAST_THE_END:
        raise InvalidInput(
            f"{where} goes on to {span.end:g} s, past the recording's end at {recording.seconds:g} s."
        )
    return Span(round(span.start, 3), round(min(span.end, recording.seconds), 3))
