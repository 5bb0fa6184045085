"""Phrase search: the full-text index narrows the scan to recordings, then ranked voices are checked."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxseek.common.arrays import Mask
from voxseek.common.tokens import tokens
from voxseek.services.shared import present, spoken_words
from voxseek.services.shared.scan_indexes import View
from voxseek.store import transcripts
from voxseek.store.database import Database, Row


class PhraseFilter:
    """One search's `text`. Without any, every voice passes with all its segments."""

    def __init__(self, database: Database, text: str | None) -> None:
        self._database, self._phrase = database, tokens(text or "")
        self._segments: dict[int, set[int]] = {}  # by voice key

    def narrow(self, view: View, allowed: Mask) -> Mask:
        if not self._phrase:
            return allowed
        with self._database.snapshot() as connection:
            keys = transcripts.with_phrase(connection, self._phrase)
        return allowed & np.isin(view.slots.attribute("recording")[: len(allowed)], keys)

    def passing(self, voices: Sequence[Row]) -> set[int]:
        """The keys of the voices that say the phrase."""
        if not self._phrase:
            return {voice.key for voice in voices}
        new = [voice for voice in voices if voice.key not in self._segments]
        with self._database.snapshot() as connection:
            self._segments |= spoken_words.segments_saying(connection, new, self._phrase)
        return {voice.key for voice in voices if self._segments.get(voice.key)}

    def places(self, voices: Sequence[Row]) -> dict[int, dict[str, Any]]:
        """By voice key the fields of `results.Place`, with the segments that passed and their words."""
        with self._database.read() as connection:
            texts = spoken_words.texts(connection, voices)
        places = {voice.key: present.place(voice) for voice in voices}
        for key, place in places.items():
            for at, text in texts.get(key, {}).items():
                place["segments"][at]["text"] = text
            if self._phrase:
                kept = [place["segments"][at] for at in sorted(self._segments[key])]
                place.update(segments=kept, seconds=round(sum(one["end"] - one["start"] for one in kept), 2))
        return places
