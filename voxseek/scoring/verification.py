"""Scores for speaker verification, where no archive shows what else two voices share."""

from collections.abc import Sequence
from dataclasses import replace

from voxseek.common.arrays import Bytes, Doubles, Floats
from voxseek.model.interfaces import Query, Scorer
from voxseek.scoring.fusion import Fusion

MATCH_CHANCE = 0.01  # Two clips match when at most this share of impostors would score as high.
_ONE_ROOM = 0.5  # of a session, which also shares its words


def pair_scores(
    scorer: Scorer, queries: Sequence[Query], prints: Bytes, embeddings: Floats | None
) -> tuple[Doubles, Doubles]:
    """[voices, voices] scores: against impostors recorded apart, and against those on one microphone.

    Only the network tells the two apart.
    """
    fusion = Fusion.without_archive(scorer, embeddings)
    apart, together = (
        replace(fusion, one_room=one_room).all_pairs(queries, embeddings, prints, embeddings)
        for one_room in (0, _ONE_ROOM)
    )
    return (apart + apart.T) / 2, (together + together.T) / 2  # so that the order does not matter
