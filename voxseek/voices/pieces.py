"""Pieces, the unit of the second pass: a window's local speaker, split where block clustering finds two."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.units import FRAMES_PER_SECOND
from voxseek.features.vad import GROUP
from voxseek.model.interfaces import Alignment
from voxseek.neural.segmentation import SPEAKERS
from voxseek.voices.blocks import Blocks, cut, sliced
from voxseek.voices.clustering import cluster_blocks
from voxseek.voices.diarizer import WindowDiarizer, described
from voxseek.voices.local_speakers import LocalSpeakers
from voxseek.voices.thresholds import LEAST_PIECE, LEAST_VOICE, MUSIC
from voxseek.voices.vad import classify_speech

_LONG_PAUSE = 100  # frames; where the local speaker changes, a change of voice costs as little as after this
_SPLIT_LINK = 0.5  # the parts of a local speaker may well be one person after all


@dataclass(frozen=True)
class Piece:
    speaker: int  # the local speaker
    talk: Ints  # frame numbers
    solo: Ints  # those in which nobody else talks
    odds: float = 0.0  # the mean log-odds that those are speech


class _SoloBlocks(NamedTuple):
    """The first pass's blocks, cut from solo speech."""

    blocks: Blocks
    speakers: Ints  # local ones
    labels: Ints  # by the first pass's clustering
    odds: Floats  # of being speech


def find_pieces(
    local: LocalSpeakers, alignment: Alignment, diarizer: WindowDiarizer, splitting: float
) -> list[Piece]:
    """`splitting` is taken off the log-odds that two clusters of blocks are one voice."""
    alone = local.alone
    if not (solo := _solo_blocks(alone, alignment, diarizer, splitting)):
        return []
    blocks, labels, pieces = solo.blocks, solo.labels, []
    frames, numbers = np.nonzero(local.active)
    talkers = local.windows[frames] * SPEAKERS + numbers
    for speaker in np.unique(talkers).tolist():
        talk, own = frames[talkers == speaker], np.flatnonzero(solo.speakers == speaker)
        if not len(own):
            if (alone[talk] < 0).any():  # Otherwise all of it is too quiet to be anyone's.
                pieces.append(Piece(speaker, talk, talk[:0]))
            continue
        sizes = np.bincount(labels[own], blocks.sizes[own])
        kept = np.where(sizes[labels[own]] >= LEAST_PIECE * FRAMES_PER_SECOND, labels[own], sizes.argmax())
        parts = kept[np.searchsorted((blocks.ends[own[:-1]] + blocks.starts[own[1:]]) / 2, talk)]
        for part in np.unique(parts):
            its, its_blocks = talk[parts == part], own[kept == part]
            if (odds := float(np.average(solo.odds[its_blocks], weights=blocks.sizes[its_blocks]))) > MUSIC:
                pieces.append(Piece(speaker, its, its[alone[its] >= 0], odds))
            elif len(its) < LEAST_VOICE * FRAMES_PER_SECOND and len(its) < len(talk):
                # A mumble amid someone's talk looks like music too. It counts as talk, but in no print.
                pieces.append(Piece(speaker, its, its[:0]))
    return pieces


def constraints(pieces: list[Piece], local: LocalSpeakers) -> Floats:
    """[pieces, pieces]: soft must-links (up to 1) and cannot-links (-1), from the segmentation.

    A window's local speakers are different people. Whoever talks across its edge is one person.
    """
    speakers, firsts, lasts = np.array([(one.speaker, one.talk[0], one.talk[-1]) for one in pieces]).T
    windows, numbers = np.divmod(speakers, SPEAKERS)
    siblings = speakers[:, None] == speakers
    links = np.where(siblings, _SPLIT_LINK, -1.0 * (windows[:, None] == windows))
    opening = ~(siblings & (firsts < firsts[:, None])).any(axis=1)
    closing = ~(siblings & (lasts > lasts[:, None])).any(axis=1)
    before, after = np.nonzero((windows[:, None] + 1 == windows) & closing[:, None] & opening)
    shared = local.continuity[windows[before], numbers[before], numbers[after]]
    links[before, after] = links[after, before] = np.minimum(2 * shared, 1)
    np.fill_diagonal(links, 0)
    return np.asarray(links, np.float32)


def owners_of(alignment: Alignment, owners: Ints) -> Ints:
    """The owner of each aligned frame, from those of all frames. A group of frames stays whole."""
    grouped = np.pad(owners, (0, GROUP + -len(owners) % GROUP), constant_values=-1).reshape(-1, GROUP)
    agreed = np.where((grouped == grouped[:, :1]).all(axis=1), grouped[:, 0], -1)
    return agreed.take(alignment.frames.index // GROUP, mode="clip")


def _solo_blocks(
    alone: Ints, alignment: Alignment, diarizer: WindowDiarizer, splitting: float
) -> _SoloBlocks | None:
    owners = owners_of(alignment, alone)
    solo, owners = sliced(alignment, np.flatnonzero(owners >= 0)), owners[owners >= 0]
    if not len(owners):
        return None
    changes = np.diff(owners, prepend=-1) != 0
    blocks = cut(solo, changes)
    _, odds = classify_speech(blocks, diarizer.vad)
    speech = described(blocks, np.arange(len(odds)), odds, diarizer.block_embedding)
    pauses = np.where(changes[blocks.edges[:-1]], _LONG_PAUSE, speech.pauses)
    labels = cluster_blocks(speech.rows, pauses, lambda *pairs: diarizer.merge_odds(*pairs) - splitting)
    return _SoloBlocks(blocks, owners[blocks.edges[:-1]], labels, odds)
