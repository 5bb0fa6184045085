"""Random histories of files and runs, against what must hold after each run."""

import os
import shutil
import tempfile
from itertools import count
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from tests.clips import clip
from tests.folders import counts, put, tagged
from voxseek import Archive

# A sound is known by its length, which no other sound and no cut of one has.
SOUNDS = {seconds: clip(seconds, seconds=seconds) for seconds in (4, 5, 6)}
sounds = st.sampled_from(list(SOUNDS))
names = st.sampled_from(["local/a.wav", "local/b.wav", "share/a.wav", "share/c.wav"])
picks = st.integers(0, 11)


class FileHistory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp()).resolve()
        self.archive = Archive(self.top / "data").create()
        self.clock = count(10**9)
        self.files = {}  # the length of the sound under each name, or None for an empty file
        self.seen, self.named, self.erased, self.may_be_erased = set(), set(), set(), set()
        self.mounted = True
        for folder in ("local", "share"):
            (self.top / "radio" / folder).mkdir(parents=True)
        self.write("local/a.wav", 4, None)
        self.write("share/c.wav", 5, None)
        self.index(True)

    def teardown(self):
        try:
            self.mount(True)
            for seconds in SOUNDS:  # Whatever happened, each name is there when its sound is.
                self.write(f"local/back {seconds}.wav", seconds, None)
            self.index(False)
        finally:
            self.archive.close()
            shutil.rmtree(self.top)

    def path(self, name):
        return self.top / ("radio" if self.mounted or name.startswith("local") else "") / name

    def store(self, name, content, seconds):
        moment = next(self.clock)
        os.utime(put(self.path(name), content), (moment, moment))
        self.files[name] = seconds

    def pick(self, number):
        return sorted(self.files)[number % len(self.files)]

    @rule(name=names, seconds=sounds, year=st.none() | st.integers(2001, 2003))
    def write(self, name, seconds, year):
        self.store(name, tagged(SOUNDS[seconds], f"{year}-01-01") if year else SOUNDS[seconds], seconds)

    @rule(name=names, seconds=sounds, empty=st.booleans())
    def start_copying(self, name, seconds, empty):
        cut = seconds / 2 + 0.25
        self.store(name, *((b"", None) if empty else (SOUNDS[seconds][: 44 + int(cut * 32000)], cut)))

    @precondition(lambda self: self.files)
    @rule(number=picks, name=names, keep=st.booleans())
    def move_or_copy(self, number, name, keep):
        if (source := self.pick(number)) != name:
            (shutil.copy2 if keep else os.replace)(self.path(source), self.path(name))
            self.files[name] = self.files[source] if keep else self.files.pop(source)

    @precondition(lambda self: self.files)
    @rule(number=picks)
    def delete(self, number):
        self.path(name := self.pick(number)).unlink()
        del self.files[name]

    @rule(mounted=st.booleans())
    def mount(self, mounted):
        was_at, self.mounted = self.path("share"), mounted
        was_at.rename(self.path("share"))

    @rule(number=picks)
    def erase(self, number):
        found = self.archive.recordings().recordings
        if found:
            chosen = found[number % len(found)]
            self.archive.erase(chosen.id)
            self.erased.add(chosen.seconds)
            self.may_be_erased |= self.seen  # as sounds that its file held before

    @rule(name_voices=st.booleans())
    def index(self, name_voices):
        archive, radio = self.archive, self.top / "radio"
        assert all("empty" in failure.reason for failure in archive.index(radio).failed)
        recordings = archive.recordings().recordings
        at = {path: one for one in recordings for path in one.paths}
        in_reach = {
            str(radio / name): seconds
            for name, seconds in self.files.items()
            if seconds and (self.mounted or name.startswith("local"))
        }
        self.seen.update(in_reach.values())

        lengths = [one.seconds for one in recordings]
        assert len(set(lengths)) == len(lengths), "A sound has one recording."
        assert not self.erased & set(lengths), "What was erased stays so."
        assert {path: one.seconds for path, one in at.items()}.items() <= in_reach.items()
        assert {in_reach[path] for path in in_reach.keys() - at.keys()} <= self.may_be_erased
        for one in recordings:
            assert (one.status, one.offline) == ("ready", not one.paths)
            assert one.offline or (one.path == one.paths[0] and archive.excerpt(one.id, end=0.1))
            if one.seconds in self.named - self.may_be_erased:
                assert f"speaker {one.seconds:g}" in {voice.speaker for voice in one.voices}
            elif name_voices and one.seconds in SOUNDS:
                archive.enrol(f"speaker {one.seconds:g}", voice=one.voices[0].id)
                self.named.add(one.seconds)

        again = archive.index(radio, wait=False)
        assert (set(counts(again)) - {"unchanged"}, again.queued) == (set(), 0)


TestFileHistory = FileHistory.TestCase
# Shrinking a failure would take minutes.
TestFileHistory.settings = settings(max_examples=25, stateful_step_count=25, phases=[Phase.generate])
