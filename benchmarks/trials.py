"""Search a scan index of labelled prints, and count the right and wrong matches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Ints, Mask, unit
from voxseek.model.interfaces import Scorer
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import ATTRIBUTES, RECORDED, Rows, Slots
from voxseek.scoring.ranking import Ranking, rank

MAX_FALSE = 0.1


@dataclass(frozen=True)
class Voices:
    prints: Bytes
    neural: NDArray[np.int8]  # zero where not embedded
    people: Ints
    sessions: Ints

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, chosen: Ints | Mask | slice) -> "Voices":
        return Voices(self.prints[chosen], self.neural[chosen], self.people[chosen], self.sessions[chosen])

    @staticmethod
    def of(parts: Iterable["Voices"]) -> "Voices":
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return Voices(*(np.concatenate(field) for field in fields))

    def rows(self) -> Rows:
        attributes = np.zeros(len(self), ATTRIBUTES)
        attributes["role"], attributes["embedded"] = RECORDED, self.neural.any(axis=1)
        return Rows(self.prints, self.neural, attributes)


@contextmanager
def indexed(voices: Voices, scorer: Scorer) -> Iterator[ScanIndex]:
    """A scan index with the voices in its first slots."""
    sizes = {"print_bytes": scorer.print_bytes, "scan_bytes": scorer.scan_bytes}
    with (
        TemporaryDirectory() as folder,
        closing(
            ScanIndex(Path(folder), **sizes, neural_bytes=voices.neural.shape[1], threads=1)
        ) as scan_index,
    ):
        with scan_index.writing() as writer:
            writer.put(np.arange(len(voices)), voices.rows())
        yield scan_index


def search(
    slots: Slots, scorer: Scorer, wanted: Voices, allowed: Mask, *, neural: bool, count: int = 1000
) -> Ranking:
    """Rank the allowed voices against the first of `wanted`."""
    query = scorer.query([wanted.prints[0].tobytes()])
    return rank(
        slots, scorer, query, unit(wanted.neural[0]) if neural else None, allowed=allowed, count=count
    )


@dataclass
class Tally:
    """Matches at the default `max_false`. Those from a query's own session are neither right nor wrong."""

    wrong: list[int] = field(default_factory=list)
    found: list[float] = field(default_factory=list)
    absent: list[bool] = field(default_factory=list)

    def add(self, archive: Voices, queries: Voices, scorer: Scorer, *, neural: bool) -> "Tally":
        everyone = np.ones(len(archive), np.bool_)
        with indexed(archive, scorer) as scan_index:
            for n in range(len(queries)):
                ranking = search(scan_index, scorer, queries[n : n + 1], everyone, neural=neural)
                matched = ranking.slots[ranking.expected_false <= MAX_FALSE]
                same = archive.people == queries.people[n]
                wanted = same & (archive.sessions != queries.sessions[n])
                self.wrong.append(int(np.count_nonzero(~same[matched])))
                if wanted.any():  # Where there are more than a search returns, a full page is all.
                    self.found.append(wanted[matched].sum() / min(wanted.sum(), len(ranking.slots)))
                elif not same.any():
                    self.absent.append(len(matched) > 0)
        return self

    def figures(self) -> dict[str, float]:
        named: dict[str, Sequence[float]] = {
            "recall": self.found,
            "wrong_matches": self.wrong,
            "absent_matched": self.absent,
        }
        return {name: round(float(np.mean(values)), 3) for name, values in named.items() if values}
