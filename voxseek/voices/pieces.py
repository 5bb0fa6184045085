"""Pieces, the unit of the second pass: a window's local speaker, split where block clustering finds two."""

from dataclasses import dataclass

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
from voxseek.voices.thresholds import LEAST_PIECE, SPLITTING
from voxseek.voices.vad import classify_speech

_LONG_PAUSE = 100  # frames; where the local speaker changes, a change of voice costs as little as after this
_SPLIT_LINK = 0.5  # the parts of a local speaker may well be one person after all


@dataclass(frozen=True)
class Piece:
    speaker: int  # the local speaker
    talk: Ints  # frame numbers
    solo: Ints  # those in which nobody else talks


def find_pieces(local: LocalSpeakers, alignment: Alignment, diarizer: WindowDiarizer) -> list[Piece]:
    alone = local.alone
    blocks, speakers, labels = _clustered_blocks(alone, alignment, diarizer)
    pieces = []
    frames, numbers = np.nonzero(local.active)
    talkers = local.windows[frames] * SPEAKERS + numbers
    for speaker in np.unique(talkers).tolist():
        talk, own = frames[talkers == speaker], np.flatnonzero(speakers == speaker)
        parts = np.zeros(len(talk), np.int64)
        if len(own):
            sizes = np.bincount(labels[own], blocks.sizes[own])
            large = sizes >= LEAST_PIECE * FRAMES_PER_SECOND
            kept = np.where(large[labels[own]], labels[own], sizes.argmax())
            parts = kept[np.searchsorted((blocks.ends[own[:-1]] + blocks.starts[own[1:]]) / 2, talk)]
        for part in np.unique(parts):
            its = talk[parts == part]
            pieces.append(Piece(speaker, its, its[alone[its] >= 0]))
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


def _clustered_blocks(
    alone: Ints, alignment: Alignment, diarizer: WindowDiarizer
) -> tuple[Blocks, Ints, Ints]:
    """The first pass's clustering, on solo speech: its blocks, their local speakers and their labels."""
    owners = owners_of(alignment, alone)
    solo, owners = sliced(alignment, np.flatnonzero(owners >= 0)), owners[owners >= 0]
    if not len(owners):
        return Blocks(solo, owners, owners, owners, owners), owners, owners
    changes = np.diff(owners, prepend=-1) != 0
    blocks = cut(solo, changes)
    _, odds = classify_speech(blocks, diarizer.vad)
    speech = described(blocks, np.arange(len(odds)), odds, diarizer.block_embedding)
    pauses = np.where(changes[blocks.edges[:-1]], _LONG_PAUSE, speech.pauses)
    labels = cluster_blocks(speech.rows, pauses, lambda *pairs: diarizer.merge_odds(*pairs) - SPLITTING)
    return blocks, owners[blocks.edges[:-1]], labels
