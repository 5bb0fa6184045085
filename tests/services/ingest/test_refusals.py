import pytest

from tests.clips import clip
from tests.folders import put
from voxseek.errors import NotFound, UnreadableAudio
from voxseek.store import refusals

BROKEN = b"fLaC" + bytes(100)


def refused(archive):
    return [one.name for one in archive.refusals().refusals]


def upload_broken(archive, name):
    with pytest.raises(UnreadableAudio) as refusal:
        archive.add(BROKEN, name=name)
    return str(refusal.value)


def test_refusals_are_listed_until_the_file_is_indexed_or_gone(archive, folder):
    put(folder / "notes.txt", b"running order " * 50)
    broken, gone = (put(folder / name, BROKEN) for name in ("broken.flac", "gone.flac"))
    failure = archive.index(folder, wait=False).failed[0]
    upload_broken(archive, "sent.flac")
    cause = upload_broken(archive, "sent.flac")
    before = archive.refusals().refusals
    assert [(one.name, one.path, one.cause) for one in before] == [
        ("sent.flac", None, cause),
        ("gone.flac", str(gone), failure.reason),
        ("broken.flac", str(broken), failure.reason),
    ]
    archive.index(folder, wait=False)
    assert archive.refusals().refusals == before
    put(broken, clip(5))
    gone.unlink()
    archive.index(folder / "deep", wait=False)
    assert len(refused(archive)) == 3
    archive.index(folder, wait=False)
    archive.add(clip(6), name="sent.flac", wait=False)
    assert refused(archive) == []


def test_a_dismissed_refusal_returns_only_if_its_file_changes(archive, folder):
    for name in ("one.flac", "two.flac"):
        put(folder / name, BROKEN)
    archive.index(folder, wait=False)
    upload_broken(archive, "sent.flac")
    dismissed = archive.refusals().refusals[1].id
    archive.dismiss_refusal(dismissed)
    assert len(archive.index(folder, wait=False).failed) == 2
    assert refused(archive) == ["sent.flac", "one.flac"]
    for absent in (dismissed, "x", "9" * 30):
        with pytest.raises(NotFound):
            archive.dismiss_refusal(absent)
    assert archive.dismiss_refusals().refusals == 2
    put(folder / "two.flac", BROKEN + b"\0")
    archive.index(folder, wait=False)
    assert refused(archive) == ["two.flac"]


def test_only_the_newest_refusals_are_kept(archive, monkeypatch):
    monkeypatch.setattr(refusals, "MOST_LISTED", 3)
    for name in "abcde":
        upload_broken(archive, name)
    first = archive.refusals(limit=2)
    rest = archive.refusals(cursor=first.next)
    assert ([one.name for one in first.refusals + rest.refusals], rest.next) == (["e", "d", "c"], None)
