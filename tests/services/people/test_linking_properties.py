"""Random histories of arrivals, names and erasures, on prints that leave no doubt about who is who."""

import random
from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

from benchmarks.distractors import distractors
from voxseek.model.file import load_model, packaged_model
from voxseek.model.prints import HEAD_BYTES
from voxseek.store import jobs, people, recordings, state, voices

PEOPLE = 6


class History:
    def __init__(self, archive, seed):
        self.archive, self.rng, self.noise = archive, random.Random(seed), np.random.default_rng(seed)
        self.database = archive.services.opener.open().database
        self.prints = iter(next(distractors(load_model(packaged_model()).scorer, 300, seed=seed)))
        self.ideals = [next(self.prints) for _ in range(PEOPLE)]
        self.whose, self.rejected = {}, set()

    def arrive(self):
        """Two people who recur, and two who never talk again."""
        rows = []
        for person in [*self.rng.sample(range(PEOPLE), 2), None, None]:
            content = next(self.prints)
            if person is not None:
                own = self.noise.random(len(content)) < 0.7
                own[:HEAD_BYTES] = True
                content = np.where(own, self.ideals[person], content)
            seconds = self.rng.randint(10, 300)
            talk = {"channel": 0, "seconds": seconds, "segments": [(0, seconds)], "surest": []}
            rows.append({"id": state.new_id(), "print": content.tobytes()} | talk)
            self.whose[rows[-1]["id"]] = rows[-1]["id"] if person is None else f"person {person}"
        with self.database.write() as connection:
            model_id = state.read(connection).model_id
            about = {"name": "", "digest": state.new_id(), "status": "ready", "seconds": 300}
            (key,) = recordings.add(connection, [about | {"model_id": model_id}])
            voices.add(connection, model_id, [row | {"recording_key": key} for row in rows])
            jobs.enqueue(connection, jobs.Lane.BULK_LINK, [key])

    def change(self):
        listed = self.archive.recordings().recordings
        voice = self.rng.choice([voice for recording in listed for voice in recording.voices])
        names, step = [speaker.name for speaker in self.archive.speakers().speakers], self.rng.random()
        suggested = [one for recording in listed for one in recording.voices if one.suggested]
        if step < 0.5:
            self.archive.enrol(self.whose[voice.id], voice=voice.id)
            self.rejected.discard(voice.id)
        elif step < 0.7 and suggested:
            self.rejected.add((voice := self.rng.choice(suggested)).id)
            self.archive.reject(voice.suggested, voice=voice.id)
        elif step < 0.8 and names:
            self.archive.forget(self.rng.choice(names))
        elif step < 0.9 and names:
            self.archive.confirm_matches(self.rng.choice(names))
        elif len(listed) > 1:
            self.archive.erase(self.rng.choice(listed).id)

    def check(self):
        everyone = self.archive.recurring(min_recordings=1, limit=1000).people
        present = {voice.id for one in self.archive.recordings().recordings for voice in one.voices}
        assert sorted(voice.voice_id for one in everyone for voice in one.voices) == sorted(present)
        speakers = self.archive.speakers().speakers
        named = {speaker.name for speaker in speakers if speaker.samples}
        refused = {label.voice_id for speaker in speakers for label in speaker.rejections}
        groups = defaultdict(set)
        for person in everyone:
            (who,) = {self.whose[voice.voice_id] for voice in person.voices}
            assert person.seconds == sum(voice.seconds for voice in person.voices)
            assert person.recordings == len({voice.recording_id for voice in person.voices})
            for voice in person.voices:
                assert (voice.speaker or voice.suggested) == person.speaker
                if voice.voice_id in refused:
                    assert person.speaker is None
                elif not self.rejected & {id for id, own in self.whose.items() if own == who}:
                    assert person.speaker == (who if who in named else None)
                    groups[who].add(person.id)
        assert all(len(ids) == 1 for ids in groups.values()), "Nobody is listed twice."
        for one, other in combinations(everyone, 2):
            assert one.seconds >= other.seconds and not (one.speaker and one.speaker == other.speaker)
        return {who: id for who, (id,) in groups.items()}


@pytest.mark.parametrize("seed", [0])
def test_people_stay_pure_whole_and_rightly_named(archive, seed):
    history, ids = History(archive, seed), {}
    for _ in range(12):
        for _ in range(history.rng.randint(1, 2)):
            history.arrive()
        after = history.check()
        assert all(archive.person(id).id == after[who] for who, id in ids.items() if who in after)
        history.change()
        ids = history.check()


def test_totals_kept_voice_by_voice_equal_a_recount(archive):
    """With repeats that are longer or shorter than the first airing, and several voices in a recording."""
    rng = random.Random(0)
    with archive.services.opener.open().database.write() as connection:
        keys = recordings.add(connection, [{"name": "", "digest": str(number)} for number in range(12)])
        blank = {"channel": 0, "segments": [], "surest": [], "print": b""}
        talks = [{"recording_key": rng.choice(keys), "seconds": rng.uniform(1, 99)} for _ in range(40)]
        rows = [{"id": state.new_id()} | blank | talk for talk in talks]
        voices.add(connection, state.read(connection).model_id, rows)
        voice_keys = [voice.key for voice in voices.of_recordings(connection, keys)]
        members, two = people.as_members(connection, voice_keys), [people.add(connection) for _ in range(2)]
        for member in members:
            airing, key = rng.choice([member.key, *voice_keys[:3]]), rng.choice(two)
            voices.update(connection, member.key, airing_key=airing)
            people.join(connection, member, airing, key)
            kept = people.find(connection, key)
            people.recount(connection, [key])
            counted = people.find(connection, key)
            assert (kept.recordings, kept.seconds) == (counted.recordings, pytest.approx(counted.seconds))
