"""Giving each file the recording of its sound. docs/using/folders.md states the rules."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import starmap, takewhile
from operator import eq

from voxseek.common.digests import SOUND
from voxseek.errors import AudioGone
from voxseek.files.paths import File, base_name, inside
from voxseek.files.s3 import BucketUnavailable
from voxseek.services.ingest.examining import Sound
from voxseek.services.ingest.format_1 import Format1Recordings
from voxseek.services.ingest.survey import Survey
from voxseek.services.ingest.unfinished_copies import drop_if_unfinished
from voxseek.services.shared.core import Core
from voxseek.services.shared.sources import is_unchanged
from voxseek.store import earlier_sounds, files, jobs, places, recordings, seek_indexes
from voxseek.store.database import Connection, Row, batches


def places_under(core: Core, roots: Sequence[bytes]) -> dict[bytes, Row]:
    is_under = inside(roots)
    with core.database.snapshot() as connection:
        return {row.path: row for row in places.sharing_prefix(connection, roots) if is_under(row.path)}


class Placer:
    """What one run has settled. Each transaction decides on fresh rows, as another run may be at work.

    The file system is asked outside transactions, as a stalled share must not hold the lock.
    """

    def __init__(
        self,
        core: Core,
        roots: Sequence[bytes],
        survey: Survey,
        refused_before: set[bytes],
        *,
        restore_erased: bool,
    ) -> None:
        self._database, self._restore_erased = core.database, restore_erased
        self._survey, self._refused_before = survey, refused_before
        self._format_1 = Format1Recordings(core, self._is_there)
        self._there: set[File] = set()
        self._displaced: dict[int, bytes] = {}  # recordings that lost a place to other sound
        self.known = places_under(core, roots)  # as they were when the run began
        self.found: dict[bytes, int] = {}  # the recording of each file that the run has met
        self.keys: set[int] = set()
        self.counts: Counter[str] = Counter()
        self.erased: list[bytes] = []

    def keep_if_unchanged(self, file: File) -> bool:
        place = self.known.get(file.path)
        if place and is_unchanged(place, file):
            self._note(file, place.recording_key, "unchanged")
        return file.path in self.found

    def without_erased(self, found: Sequence[File]) -> list[File]:
        """Leave out the files of erased recordings that have not changed, before anything opens them."""
        digests = {places.state_digest(file): file for file in found}
        if not self._restore_erased:
            with self._database.read() as connection:
                self.erased += [digests.pop(one).path for one in places.erased(connection, list(digests))]
        return list(digests.values())

    def settle(self, sounds: Sequence[Sound], *, only_known: bool = False) -> list[Sound]:
        """Give each file its recording. With `only_known`, return the files whose sound has none yet."""
        self._format_1.learn_digests(sounds)
        gone = self._gone_places(sounds)
        with self._database.write() as connection:
            places.update(connection, gone, missing=True)
            unknown = self._attach_known(connection, sounds)
            if not only_known:
                self._place_unknown(connection, unknown)
            for sound in sounds:
                if sound.seek_index and (key := self.found.get(sound.file.path)):
                    seek_indexes.put(
                        connection, key, places.state_digest(sound.file), json.loads(sound.seek_index)
                    )
        return unknown if only_known else []

    def finish(self, refused: set[bytes]) -> None:
        """After the walk: note which places are in reach, and drop what unfinished copies left."""
        for batch in batches([*self.known.values()], 500):
            due = {}
            for place in batch:
                is_there = place.path in self.found or (
                    # The walk passes some folders over. If it met the sound, this is an old spelling.
                    place.recording_key not in self.keys
                    and place.path not in refused
                    and self._is_there(place)
                )
                in_reach = is_there or place.recording_key in self.keys
                if place.missing == is_there or place.offline == in_reach:
                    due[place.path] = is_there
            if due:
                self._mark(due)
        for key, path in self._displaced.items():
            with self._database.write() as connection:
                drop_if_unfinished(connection, key, path)

    def _place_unknown(self, connection: Connection, sounds: Sequence[Sound]) -> None:
        unknown = self._drop_erased(connection, sounds)
        taken = places.at(connection, [sound.file.path for sound in unknown])
        for sound in unknown:
            if sound.file.path in taken:
                self._overwrite(connection, sound)
        unplaced = [sound for sound in unknown if sound.file.path not in self.found]
        copies = self._add(connection, self._attach_known(connection, unplaced))
        self._attach_known(connection, copies)

    def _note(self, file: File, key: int, outcome: str) -> None:
        self.found[file.path] = key
        self.keys.add(key)
        self.counts[outcome] += 1

    def _is_there(self, place: Row) -> bool:
        file = File(place.path, place.size, place.changed)
        try:
            if file in self._there or self._survey.file_at(place.path) == file:
                self._there.add(file)
        except BucketUnavailable:  # Nothing is learnt.
            return not place.missing
        return file in self._there

    def _gone_places(self, sounds: Sequence[Sound]) -> list[int]:
        """Of the recordings that these files concern, the places that no longer hold what they did."""
        with self._database.read() as connection:
            keys = {row.key for row in files.with_digests(connection, [sound.digest for sound in sounds])}
            here = places.at(connection, [sound.file.path for sound in sounds])
            known = places.of_recordings(connection, [*keys | {one.recording_key for one in here.values()}])
        return [place.key for place in known if not place.missing and not self._is_there(place)]

    def _attach_known(self, connection: Connection, sounds: Sequence[Sound]) -> list[Sound]:
        """Make each file a place of the recording that has its sound, and return the other files."""
        owners = defaultdict(list)
        for row in files.with_digests(connection, [sound.digest for sound in sounds]):
            owners[row.digest].append(row)
        for sound in sounds:
            if sound.digest in owners:
                self._attach(connection, sound, owners[sound.digest])
        return [sound for sound in sounds if sound.digest not in owners]

    def _attach(self, connection: Connection, sound: Sound, owners: Sequence[Row]) -> None:
        file = sound.file
        place = places.at(connection, [file.path]).get(file.path)
        if place and place.recording_key in {owner.key for owner in owners}:
            key, outcome = place.recording_key, "unchanged" if is_unchanged(place, file) else "changed"
            places.update(connection, [place.key], size=file.size, changed=file.changed, missing=False)
        else:
            key = _likeliest(connection, owners, file)
            before = places.first(connection, key)
            was_lost = before.missing if before else recordings.by_key(connection, key).offline
            outcome = "moved" if was_lost else "copies"
            if place:
                self._displace(connection, place)
            places.add(connection, {file: key})
        recording = recordings.by_key(connection, key)
        if self._refresh(connection, recording) == file.path and sound.tagged_at is not None:
            recordings.follow_tags(connection, recording, sound.tagged_at)
        self._note(file, key, outcome)

    def _drop_erased(self, connection: Connection, sounds: Sequence[Sound]) -> list[Sound]:
        marked = places.erased(
            connection, [digest for one in sounds for digest in (one.digest, one.sampled_digest)]
        )
        erased = {one for one in sounds if marked & {one.digest, one.sampled_digest}}
        if self._restore_erased:
            places.unmark_erased(connection, list(marked))
            return list(sounds)
        places.mark_erased(connection, [(sound.file, sound.digest) for sound in erased])
        self.erased += [sound.file.path for sound in erased]
        return [sound for sound in sounds if sound not in erased]

    def _overwrite(self, connection: Connection, sound: Sound) -> None:
        """New sound in a recording's only file is an edit of it. Otherwise the recording loses the place."""
        file = sound.file
        place = places.at(connection, [file.path]).get(file.path)
        if place is None or files.with_digests(connection, [sound.digest]):
            return
        recording = recordings.by_key(connection, place.recording_key)
        others = [one for one in places.of_recordings(connection, [recording.key]) if one.key != place.key]
        # If the path was gone, and not just empty or broken, this may be another disk with the same names.
        was_away = self.known.get(file.path, place).missing and file.path not in self._refused_before
        if was_away or recording.stored or not all(other.missing for other in others):
            self._displace(connection, place)
            return
        if not recording.replaced:
            earlier_sounds.remember(connection, recording, _description(recording))
        places.remove(connection, [other.key for other in others])
        places.update(connection, [place.key], size=file.size, changed=file.changed, missing=False)
        replaced = bool(recording.model_id)
        recordings.update(connection, recording.key, digest=sound.digest, replaced=replaced, damage=[])
        # Format 1 did not note whether a user gave a date, so only another date takes its place.
        is_redated = sound.tagged_at is not None and not recording.digest.startswith(SOUND)
        dates_follow = recording.recorded_at == recording.tagged_at or is_redated
        if dates_follow and not recording.date_given:
            earlier = earlier_sounds.with_digests(connection, [sound.digest]).get(sound.digest)
            date = {column: earlier.description[column] for column in recordings.DATE} if earlier else {}
            recordings.set_date(connection, recording.key, **_own_date(sound) | date)
        self._refresh(connection, recording)
        jobs.index_again(connection, jobs.Lane.BULK, [recording.key])
        self._note(file, recording.key, "changed")

    def _add(self, connection: Connection, sounds: Sequence[Sound]) -> list[Sound]:
        """Make a recording of the first file of each sound, and return the other files."""
        firsts: dict[str, Sound] = {}
        copies = [sound for sound in sounds if firsts.setdefault(sound.digest, sound) is not sound]
        if firsts:
            earlier = earlier_sounds.with_digests(connection, list(firsts))
            rows = [_new_row(sound, earlier.get(digest)) for digest, sound in firsts.items()]
            keys = recordings.add(connection, rows)
            owners = {sound.file: key for sound, key in zip(firsts.values(), keys, strict=True)}
            places.add(connection, owners)
            jobs.enqueue(connection, jobs.Lane.BULK, keys)
            for file, key in owners.items():
                self._note(file, key, "new")
        return copies

    def _displace(self, connection: Connection, place: Row) -> None:
        """The place holds other sound now. Its recording keeps its prints, and its file may yet turn up."""
        places.remove(connection, [place.key])
        self._refresh(connection, recordings.by_key(connection, place.recording_key))
        self._displaced[place.recording_key] = place.path

    def _mark(self, is_there: dict[bytes, bool]) -> None:
        with self._database.write() as connection:
            # A place that this run or another has settled since is right as it is.
            due = [
                place
                for path, place in places.at(connection, list(is_there)).items()
                if (place.key, place.size, place.changed)
                == (self.known[path].key, self.known[path].size, self.known[path].changed)
            ]
            for there in (True, False):
                keys = [place.key for place in due if is_there[place.path] == there]
                places.update(connection, keys, missing=not there)
            for recording in files.whole(connection, list({place.recording_key for place in due})):
                self._refresh(connection, recording)

    def _refresh(self, connection: Connection, recording: Row) -> bytes | None:
        """Have a recording's path, name and reach follow its places. Returns the path."""
        place = places.first(connection, recording.key)
        path, in_reach = bytes(place.path) if place else None, bool(place and not place.missing)
        was_at = recording.path or self._displaced.get(recording.key)
        follows_file = path and was_at and recording.name == base_name(was_at)
        name = base_name(path) if path and follows_file else recording.name
        now = {"path": path, "name": name, "offline": not (in_reach or recording.stored)}
        if any(getattr(recording, column) != value for column, value in now.items()):
            recordings.update(connection, recording.key, **now)
        if in_reach and recording.offline:
            files.resume_jobs(connection, recording.key)
        # A worker may be about to fail on the old path; queuing afresh takes the job from it.
        was_moved = recording.status == "indexing" and path != recording.path
        if in_reach and (was_moved or recording.error_code == AudioGone.code):
            jobs.index_again(connection, jobs.Lane.BULK, [recording.key])
        return path


def _description(recording: Row) -> dict[str, object]:
    columns = ("metadata", "sheet_metadata", "sheet_description", "tagged_at", *recordings.DATE)
    given_name = {} if recording.name == base_name(recording.path) else {"name": recording.name}
    return {column: getattr(recording, column) for column in columns} | given_name


def _own_date(sound: Sound) -> dict[str, object]:
    date = sound.tagged_at
    return {"recorded_at": date, "tagged_at": date, "date_precision": None, "date_given": False}


def _new_row(sound: Sound, earlier: Row | None) -> dict[str, object]:
    row = {"name": base_name(sound.file.path), "path": sound.file.path, "digest": sound.digest}
    blank: dict[str, object] = {
        "metadata": {},
        "sheet_metadata": {},
        "sheet_description": {},
        **_own_date(sound),
    }
    return {**row, **(earlier.description if earlier else blank)}


def _likeliest(connection: Connection, owners: Sequence[Row], file: File) -> int:
    """Several recordings have one sound if it was uploaded under several names, or copied in format 1."""

    def likeness(owner: Row) -> tuple[bool, int, bool]:
        place = places.first(connection, owner.key)
        ends = zip(reversed(place.path if place else b""), reversed(file.path), strict=False)
        shared = sum(takewhile(bool, starmap(eq, ends)))
        return bool(place and place.missing), shared, owner.name == base_name(file.path)

    return int(max(owners, key=likeness).key if len(owners) > 1 else owners[0].key)
