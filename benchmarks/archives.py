"""Archives of any size: real recordings among made-up voices, written through the store like any other."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.distractors import distractors, parents
from voxseek.archive import Archive
from voxseek.audio.synthetic import wav_bytes
from voxseek.common.spans import Span
from voxseek.common.units import RATE
from voxseek.model.ace import AceScorer
from voxseek.model.file import load_model, packaged_model
from voxseek.neural.prints import quantised, stacked
from voxseek.neural.source import load_network
from voxseek.results import Recording
from voxseek.services.jobs.analysis import PrintedVoice
from voxseek.services.jobs.outcomes import voice_columns
from voxseek.store import recordings, state, voices
from voxseek.store.database import Database, database_url
from voxseek.training.lists import Clip, read_list

CLIP_SECONDS = 10
_TRAINING_VOICES = 250
_INHERITED, _OWN = 0.4**0.5, 0.2**0.5  # The three variances add up to one.


@dataclass(frozen=True)
class Query:
    wav: bytes
    wanted: set[str]  # the names of the speaker's recordings from other sessions
    left_out: set[str]  # those from the query's own session

    def fresh(self) -> bytes:
        """With other last bits in its last samples: a server remembers a clip that it has just had."""
        tail = np.frombuffer(self.wav[-64:], "<i2")
        return self.wav[:-64] + bytes(tail ^ np.random.default_rng().integers(2, size=32, dtype="<i2"))

    def average_precision(self, names: Sequence[str]) -> float:
        counted = [name for name in dict.fromkeys(names) if name not in self.left_out]
        ranks = [rank for rank, name in enumerate(counted, 1) if name in self.wanted]
        return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(self.wanted)


def split(speech: Path, queries: int) -> tuple[list[Clip], list[Query]]:
    """A third of the dev clips go into the archive. Queries are the first ten seconds of others."""
    clips = read_list(speech / "dev.csv")
    stored, made = clips[::3], []
    for at in np.random.default_rng(0).permutation(len(clips)):
        clip = clips[at]
        own = {other.path.name: other.session for other in stored if other.speaker == clip.speaker}
        wanted = {name for name, session in own.items() if session != clip.session}
        if at % 3 and wanted and len(samples := clip.samples()) >= CLIP_SECONDS * RATE:
            made.append(Query(wav_bytes(samples[: CLIP_SECONDS * RATE]), wanted, set(own) - wanted))
        if len(made) == queries:
            break
    return stored, made


def build(folder: Path, size: int, stored: Sequence[Clip], speech: Path, network: Path) -> Path:
    """The data folder of an archive of `size` voices. What an earlier run left in `folder` is used again."""
    real, data = folder / "real", folder / str(size)
    if not real.exists():
        with Archive(folder / "draft", neural=str(network)) as archive:
            for number, clip in enumerate(stored):
                archive.add(clip.path, metadata={"show": _show(number)})
        np.save(folder / "training.npy", _training_prints(speech, network))
        (folder / "draft").rename(real)
    if not data.exists():
        shutil.rmtree(folder / "draft", ignore_errors=True)
        shutil.copytree(real, folder / "draft")
        _pad(folder / "draft", size, np.load(folder / "training.npy"))
        (folder / "draft").rename(data)
    return data


def all_recordings(archive: Archive) -> Iterator[Recording]:
    page = archive.recordings()
    yield from page.recordings
    while page.next:
        page = archive.recordings(cursor=page.next)
        yield from page.recordings


def searchable_training_clips(speech: Path) -> list[Clip]:
    """One of each speaker. Common Voice asks that nobody try to identify its speakers."""
    clips = read_list(speech / "train.csv")
    return list({clip.speaker: clip for clip in clips if not clip.speaker.startswith("cv")}.values())


def _show(number: int) -> str:
    return "news" if number % 2 else "talk"


def _training_prints(speech: Path, network_path: Path) -> np.ndarray:
    network = load_network(str(network_path), threads=1)
    firsts = searchable_training_clips(speech)
    return stacked(
        [network.embed(clip.samples()[: CLIP_SECONDS * RATE]) for clip in firsts[:_TRAINING_VOICES]]
    )


def _pad(data: Path, size: int, training: np.ndarray) -> None:
    """Made-up neural prints have the mean and covariance of the training speakers'.

    Voices that ACE finds alike, by a shared parent, are alike to the network too. A search would otherwise
    take the network for useless.
    """
    scorer, rng = load_model(packaged_model()).scorer, np.random.default_rng(0)
    assert isinstance(scorer, AceScorer)
    mean, covariance, talk = training.mean(axis=0), np.cov(training.T), [Span(0, CLIP_SECONDS)]
    database = Database(database_url(None, data))
    with database.read() as connection:
        archive = state.models_in_use(connection)[0]
    indexed = {"status": "ready", "seconds": CLIP_SECONDS, "channels": 1, "digest": "", "name": "made up"}
    indexed |= {"model_id": archive.model_id, "neural_id": archive.neural_id}
    traits = rng.multivariate_normal(0 * mean, covariance, len(scorer.cohort.prints))
    count = size - archive.voices
    for prints, (one, other) in zip(distractors(scorer, count), parents(scorer, count), strict=True):
        own = rng.multivariate_normal(0 * mean, covariance, len(prints))
        embeddings = (mean + _INHERITED * (traits[one] + traits[other]) + _OWN * own).astype(np.float32)
        with database.write() as connection:
            keys = recordings.add(
                connection, [indexed | {"metadata": {"show": _show(n)}} for n in range(len(prints))]
            )
            rows = [
                voice_columns(key, PrintedVoice(0, talk, talk, content.tobytes()))
                | {"neural_id": archive.neural_id, "neural_print": quantised(vector)}
                for key, content, vector in zip(keys, prints, embeddings, strict=True)
            ]
            voices.add(connection, archive.model_id, rows)
    database.close()
