"""Train the diarizer (VAD, block embedding, merge classifier) on simulated conversations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from voxseek.audio.synthetic import utterance
from voxseek.common.arrays import Floats, Ints
from voxseek.features.frames import FrontEnd
from voxseek.model.interfaces import Diarizer, Ubm
from voxseek.training.augmentation import Augmenter
from voxseek.training.embedding import fit_embedding, fit_pooling, pieces_of
from voxseek.training.lists import Clip
from voxseek.training.merge_classifier import Conversation, fit_merge_classifier
from voxseek.training.perceptron import fit_perceptron
from voxseek.training.simulation import NOBODY, Programme, simulate, without_speech
from voxseek.training.speaker_groups import SpeakerGroups
from voxseek.voices.blocks import Blocks, concatenated, cut
from voxseek.voices.diarizer import WindowDiarizer, find_speech
from voxseek.voices.vad import vad_features

_DEMO_VOICES = 6


def fit_diarizer(front_end: FrontEnd, ubm: Ubm, clips: Sequence[Clip], *, seed: int) -> Diarizer:
    """The merge classifier learns from speakers that the embedding never saw, or it would over-trust it."""
    rng = np.random.default_rng(seed)
    speaker_groups = SpeakerGroups(clips, rng)
    groups = speaker_groups.groups()
    first_group = next(groups)
    augmenter = Augmenter(first_group, min(30, 3 + len(clips) // 50), rng)

    def labelled(programmes: Iterable[Programme]) -> Iterator[_Labelled]:
        for programme in programmes:
            stream = front_end.stream()
            parts = [
                frames for frames in (stream.feed(programme.samples), stream.finish()) if len(frames.index)
            ]
            if parts:
                alignment = concatenated([ubm.align(frames) for frames in parts])
                yield _Labelled(
                    cut(alignment), programme.talking.take(alignment.frames.index + 1, mode="clip")
                )

    programmes = labelled(simulate(group, augmenter, rng) for group in chain([first_group], groups))
    opening = list(islice(programmes, 50))
    gaussians = len(ubm.statistics(opening[0].blocks.alignment).counts)
    pooling = fit_pooling([programme.blocks.alignment for programme in opening], gaussians)
    pieces, examples = [], []
    for programme in chain(opening, programmes):
        pieces.append(pieces_of(programme.blocks.alignment, programme.talking, pooling))
        examples.append(programme.speech_examples())
    embedding = fit_embedding(pooling, [part for part in pieces if len(part.speakers)], rng)

    sounds = labelled(without_speech(augmenter, rng) for _ in range(30 + 2 * len(pieces)))
    # Voice 0 of the demo is the most extreme synthetic voice, and would pass for speech or music by chance.
    demo = ([utterance(n % _DEMO_VOICES, 8, seed=1000 + n)] for n in range(len(pieces) // 8))
    babble = labelled(simulate(group, augmenter, rng) for group in demo)
    examples += [programme.speech_examples() for programme in chain(sounds, babble)]
    features, targets = (np.concatenate(column) for column in zip(*examples, strict=True))
    steps = min(4000, 300 + len(features) // 8)
    vad = fit_perceptron(features, targets, rng, width=32, steps=steps, decay=0.2, input_noise=0.2)

    conversations = []
    for programme in labelled(simulate(group, augmenter, rng) for group in speaker_groups.reserved_groups()):
        speech = find_speech(programme.blocks, vad, embedding)
        if speech is not None:
            conversations.append(Conversation(speech, programme.shares()[speech.kept]))
    return WindowDiarizer(vad, embedding, fit_merge_classifier(conversations, rng))


@dataclass(frozen=True)
class _Labelled:
    """A programme as the diarizer meets it."""

    blocks: Blocks
    talking: Ints  # for each aligned frame

    def shares(self) -> Floats:
        """[blocks, 1 + speakers]: each block's frames of no speech, and of each speaker."""
        owners = self.talking[:, None] == np.arange(NOBODY, max(0, self.talking.max()) + 1)
        return np.add.reduceat(owners.astype(np.float32), self.blocks.edges[:-1])

    def speech_examples(self) -> tuple[Floats, Floats]:
        """The VAD features of the blocks that plainly are speech (1) or plainly are not (0)."""
        shares = self.shares() / self.blocks.sizes[:, None]
        speech = shares[:, 1:].sum(axis=1) > 0.6
        plain = speech | (shares[:, 0] > 0.9)
        return vad_features(self.blocks)[plain], speech[plain].astype(np.float32)
