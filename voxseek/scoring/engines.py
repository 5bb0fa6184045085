"""The engines that compare a crowd of voices: ACE once for each model in use, and the network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from voxseek.common.arrays import Bytes, Floats, Ints, Mask, unit
from voxseek.model.interfaces import Scorer
from voxseek.scan.slots import Slots
from voxseek.scoring.calibration import cohort_deviates
from voxseek.scoring.people import ace_likeness
from voxseek.scoring.reference import Reference, reference
from voxseek.scoring.yardsticks import Yardstick, strangers_among

_SKETCH_AXES = 192
_NUMBERS_AT_ONCE = 2**22
_PEOPLE_TRUSTED = (8, 40)  # Over this range of people, the archive's own scores come to count in full.
_PRINTS_JOINED = 16
_NEAR = 0.5  # deviates short of a link, from which the cohort is asked
_ALONE = 0.5  # deviates more that a link needs where the archive is too small for an opinion
_OVERRULING = 2.0  # deviates past a link, from which the cohort needs no second opinion


@dataclass(frozen=True)
class Source:
    """Some voices of one model. A crowd numbers its voices through its sources, in order."""

    holder: Slots
    scorer: Scorer
    slots: Ints


class Engine(ABC):
    name: ClassVar[str]

    def __init__(self, weight: float, has: Mask, sample: Floats, strangers: Floats) -> None:
        self.weight, self.has = weight, has  # its share of a score, and the voices that it has a print of
        self.dimension = sample.shape[1]
        self.at_once = max(1, _NUMBERS_AT_ONCE // self.dimension)
        self._sample, self._yardstick = sample, Yardstick(strangers)

    @abstractmethod
    def vectors(self, voices: Ints) -> Floats:
        """Unit vectors of voices that it has, given in ascending order."""

    @abstractmethod
    def likeness(self, vectors: Floats, voices_of: Callable[[int], Ints], least: float) -> Floats:
        """[n, n] deviates between groups of voices, given their mean `vectors`. Exact from `least` up."""

    def sketches(self, voices: Ints) -> Floats:
        """Short vectors that keep the directions along which the archive's voices differ most."""
        middle, axes = self._axes
        return unit((self.vectors(voices) - middle) @ axes)

    @cached_property
    def _axes(self) -> tuple[Floats, Floats]:
        middle = self._yardstick.strangers.mean(axis=0)
        centred = self._sample - middle
        strongest = np.linalg.eigh(centred @ centred.T)[1][:, -min(_SKETCH_AXES, self.dimension) :]
        return middle, unit(strongest.T @ centred).T


class AceEngine(Engine):
    """A link must stand out both in the archive, which knows its own channels, and in the model's cohort."""

    name = "ace"

    def __init__(self, source: Source, first: int, has: Mask, sample: Reference, weight: float) -> None:
        self._source, self._first = source, first
        vectors = source.scorer.vectors(sample.rows.prints)
        super().__init__(weight, has, vectors, vectors[strangers_among(sample.people)])
        self._trust = np.float32(np.interp(len(self._yardstick.strangers), _PEOPLE_TRUSTED, (0, 1)))
        probes = np.arange(min(128, len(vectors))).repeat(1 if len(vectors) > 2 else 3)
        products = vectors[probes] @ vectors[probes].T
        deviates = ace_likeness(source.scorer, sample.rows.prints[probes])
        self._slope = deviates.std() / max(products.std(), np.float32(1e-6))
        self._offset = deviates.mean() - self._slope * products.mean()

    def vectors(self, voices: Ints) -> Floats:
        return self._source.scorer.vectors(self._prints(voices))

    def likeness(self, vectors: Floats, voices_of: Callable[[int], Ints], least: float) -> Floats:
        products = vectors @ vectors.T
        guessed = products * self._slope + self._offset  # what the cohort would say, roughly
        own = self._yardstick.deviates(vectors, products) if self._trust else guessed
        likeness = np.maximum(guessed + self._trust * (own - guessed), guessed - _OVERRULING)
        np.fill_diagonal(likeness, 0)
        near = np.flatnonzero(likeness.max(axis=1) > least - _NEAR - (1 - self._trust) * _OVERRULING)
        if len(near):
            pairs, cohort = np.ix_(near, near), self._by_cohort([voices_of(group) for group in near.tolist()])
            both = cohort + self._trust * np.minimum(own[pairs] - cohort, 0) - (1 - self._trust) * _ALONE
            likeness[pairs] = np.maximum(both, cohort - _OVERRULING)
        return np.asarray(likeness, np.float32)

    def _by_cohort(self, groups: Sequence[Ints]) -> Floats:
        scorer = self._source.scorer
        spread = (voices[:: -(-len(voices) // _PRINTS_JOINED)] for voices in groups)
        joined = [scorer.joined([row.tobytes() for row in self._prints(voices)]) for voices in spread]
        prints = np.frombuffer(b"".join(joined), np.uint8).reshape(len(joined), -1)
        queries = (scorer.query([one]) for one in joined)
        one_sided = np.array([cohort_deviates(query, query.exact(prints)) for query in queries], np.float32)
        return np.asarray((one_sided + one_sided.T) / 2)

    def _prints(self, voices: Ints) -> Bytes:
        return self._source.holder.read(self._source.slots[voices - self._first]).prints


class NeuralEngine(Engine):
    name = "neural"

    def __init__(self, sources: Sequence[Source], sample: Reference) -> None:
        self._sources, self._space = sources, sample.fusion.space
        heard = np.concatenate([source.holder.attribute("embedded")[source.slots] for source in sources])
        placed = self._space.placed(unit(sample.rows.neural))
        super().__init__(sample.fusion.weight, heard, placed, placed[strangers_among(sample.fusion.people)])

    def vectors(self, voices: Ints) -> Floats:
        prints = []
        for source in self._sources:
            own = voices[(voices >= 0) & (voices < len(source.slots))]
            prints.append(source.holder.read(source.slots[own]).neural)
            voices = voices - len(source.slots)
        return self._space.placed(unit(np.concatenate(prints)))

    def likeness(self, vectors: Floats, voices_of: Callable[[int], Ints], least: float) -> Floats:
        return self._yardstick.deviates(vectors, vectors @ vectors.T)


def engines_of(sources: Sequence[Source], *, neural: bool) -> list[Engine]:
    """Prints of different models are never compared, but all neural prints are of one network."""
    heard = [found for one in sources if neural and (found := reference(one.holder, one.scorer, "embedded"))]
    best = max(heard, key=lambda sample: len(sample.rows.prints), default=None)
    networks: list[Engine] = []
    if best and best.fusion.people.max() >= _PEOPLE_TRUSTED[0] and best.fusion.weight > 0:
        networks.append(NeuralEngine(sources, best))
    engines: list[Engine] = []
    source_of = np.repeat(np.arange(len(sources)), [len(source.slots) for source in sources])
    for number, source in enumerate(sources):
        if len(source.slots) and (sample := reference(source.holder, source.scorer, "role")):
            has, weight = source_of == number, 1 - sum(network.weight for network in networks)
            engines.append(AceEngine(source, int(has.argmax()), has, sample, weight))
    return engines + networks
