import json
import pickle
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.audio.formats import FORMATS, speech, speech_file
from voxseek.audio.decode import open_audio, read_audio
from voxseek.audio.digest import digest_and_seek_index, digest_of
from voxseek.audio.excerpt import excerpt_wav
from voxseek.errors import AudioGone
from voxseek.files import objects
from voxseek.files.paths import file_at, readable
from voxseek.files.s3 import BucketUnavailable
from voxseek.runtime.sandbox import InProcess


def source_of(bucket, content, seek_index=None):
    return readable(file_at(bucket.put("some.file", content).encode()), seek_index)


def afresh(source):
    return pickle.loads(pickle.dumps(source))


def whole(source):
    with open_audio(source) as audio:
        return np.concatenate(list(audio), axis=1), audio.damage


def test_any_reads_give_the_bytes_of_the_object(bucket, monkeypatch):
    for name, value in {"_BLOCK_BYTES": 16, "_MOST_AHEAD": 4, "_MOST_KEPT": 6}.items():
        monkeypatch.setattr(objects, name, value)
    content = np.random.default_rng(0).bytes(250)
    file = source_of(bucket, content).open("rb")

    @given(st.integers(0, 260), st.integers(0, 130))
    def check(offset, count):
        file.seek(offset)
        assert file.read(count) + file.read(1) == content[offset : offset + count + 1]

    check()


def test_reading_through_takes_each_byte_once_in_few_requests(bucket):
    with source_of(bucket, bytes(2**22)).open("rb") as file:
        while file.read(5000):
            pass
    assert (bucket.proxy.requests.count("GET"), bucket.proxy.bytes_read) == (7, 2**22)


def test_two_states_of_an_object_are_never_mixed(bucket):
    source = source_of(bucket, bytes(2**19))
    source.read(0, 10)
    bucket.put("some.file", b"x" * 2**19)
    with pytest.raises(AudioGone, match="replaced"):
        source.read(2**16, 2**17)


def test_a_reply_that_breaks_off_is_asked_for_again(bucket):
    source = source_of(bucket, b"0123456789")
    bucket.proxy.fail("cut", times=2)
    assert source.read(0, 10) == b"0123456789"
    bucket.proxy.fail("cut")
    with pytest.raises(BucketUnavailable):
        afresh(source).read(0, 10)


def test_a_slow_store_is_no_hung_decoder(bucket):
    source, beats = source_of(bucket, b"0123456789"), []

    def stall(kind):
        deadline = time.monotonic() + 30
        while len(beats) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)

    bucket.proxy.fault = stall
    assert InProcess().call(source.read, 2, 4, on_heartbeat=beats.append) == b"23"
    assert len(beats) >= 2


@pytest.mark.parametrize("name", ["flac", "mp3-piped", "opus", "m4a"])
def test_a_failed_request_never_passes_for_damage_or_the_end(bucket, monkeypatch, capfd, name):
    content = speech_file(name)
    monkeypatch.setattr(objects, "_BLOCK_BYTES", len(content) // 8)
    monkeypatch.setattr(objects, "_MOST_AHEAD", 2)
    source = source_of(bucket, content)
    digest_of(source)
    for work in (whole, digest_of, lambda one: list(excerpt_wav(one, start=15, end=17))):
        bucket.proxy.reset()
        work(afresh(source))
        for after in range(len(bucket.proxy.requests)):
            bucket.proxy.fail("SlowDown", after=after, times=1)
            with pytest.raises(BucketUnavailable):
                work(afresh(source))
    assert capfd.readouterr().err == ""


def holed(content):
    at = len(content) // 3
    return content[:at] + bytes(9000) + content[at + 9000 :]


LONG = {
    "wav": lambda: FORMATS["wav"](np.tile(speech(), 8)),
    "flac": lambda: FORMATS["flac-piped"](np.tile(speech(), 8)),
    "mp3": lambda: FORMATS["mp3-piped"](speech()) * 30,
    "mp3-damaged": lambda: holed(FORMATS["mp3-piped"](speech()) * 30),
    "adts": lambda: speech_file("adts") * 16,
}


@pytest.mark.parametrize("name", LONG)
def test_an_excerpt_reads_a_small_part_and_equals_that_of_a_file(bucket, tmp_path, name):
    path = tmp_path / "some.file"
    path.write_bytes(LONG[name]())
    digest, seek_index = digest_and_seek_index(path)
    source = source_of(bucket, path.read_bytes(), json.loads(json.dumps(seek_index)))
    expected, damage = whole(path)
    for start in (0, expected.shape[1] // 16_000 - 19):
        bucket.proxy.reset()
        excerpt = read_audio(afresh(source), start=start, end=start + 3)
        np.testing.assert_allclose(excerpt, read_audio(path, start=start, end=start + 3), atol=1e-4)
        assert bucket.proxy.bytes_read < path.stat().st_size / 3
    samples, found_damage = whole(source)
    np.testing.assert_array_equal(samples, expected)
    assert (found_damage, digest_of(source)) == (damage, digest)
    assert bool(damage) == name.endswith("damaged")
