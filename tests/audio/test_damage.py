import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from tests.audio.checks import part, read, time_of
from tests.audio.formats import amr, encoded, sound_file, speech, speech_file
from voxseek.audio.decode import read_audio
from voxseek.common.spans import duration
from voxseek.common.units import RATE

STAMPED = ["flac", "vorbis", "opus", "webm-browser", "wma", "mkv-video", "ts-video"]
COUNTED = ["mp3-cover-art", "mp3-variable-rate"]
UNSTAMPED = ["mp3-piped", "mp2", "adts", "m4a", "mxf-video"]


def spoiled(data, how):
    """A twentieth of the file, from its middle on, is zeroed, overwritten or removed."""
    at, size = len(data) // 2 + 7, len(data) // 20
    filling = {"zeros": bytes(size), "noise": np.random.default_rng(1).bytes(size), "removed": b""}[how]
    return data[:at] + filling + data[at + size :]


@pytest.mark.parametrize(
    ("name", "how"),
    [(name, how) for name in STAMPED + COUNTED + UNSTAMPED for how in ("zeros", "noise")]
    + [(name, "removed") for name in STAMPED + COUNTED],
)
def test_damage_midway_costs_only_that_part(name, how):
    data = spoiled(speech_file(name), how)
    samples, stream = read(data)
    assert stream.seconds == approx(20, abs=0.15)
    hole = stream.damage[0]
    assert 8 < hole.start < hole.end < 15.5
    assert hole.end - hole.start > 0.5
    for start in (hole.start - 0.8, hole.end + 0.1, 18):
        assert time_of(part(samples[0], start, start + 0.6), speech()) == approx(start, abs=0.1)
    assert time_of(read_audio(data, start=17, end=19), speech()) == approx(17, abs=0.1)


def test_damage_in_amr_keeps_the_length():
    stream = read(spoiled(amr(1000), "noise"))[1]
    assert stream.seconds == approx(20, abs=0.1)
    assert stream.damage == [approx((10, 11), abs=0.1)]


def test_many_small_losses_do_not_add_up():
    data = speech_file("ts-video")
    packets = [data[at : at + 188] for at in range(0, len(data), 188)]
    samples, stream = read(b"".join(packet for at, packet in enumerate(packets) if at < 200 or at % 80 > 12))
    assert stream.seconds == approx(20, abs=0.4)
    assert duration(stream.damage) > 5
    assert np.count_nonzero(samples) > 10 * RATE


@pytest.mark.parametrize("name", ["wav", "wav-gsm", "rf64", "aiff", "flac", "mp3-cover-art", "mkv-video"])
def test_a_lost_tail_is_reported_up_to_the_stated_length(name):
    data = speech_file(name)
    stream = read(data[: len(data) // 2 + 1])[1]
    assert stream.seconds == approx(10, abs=1)
    assert stream.damage == [approx((stream.seconds, 20), abs=0.1)]


@pytest.mark.parametrize("name", ["mp3-piped", "adts", "vorbis", "opus", "ts-video"])
def test_a_cut_is_reported_where_no_length_is_stated(name):
    data = speech_file(name)
    stream = read(data[: len(data) // 2 + 51])[1]
    assert stream.seconds == approx(10, abs=1.5)
    assert stream.damage == [approx((stream.seconds, stream.seconds), abs=0.1)]


@pytest.mark.parametrize("tag", [b"TAG" + bytes(125), b"APETAGEX" + bytes(5000)], ids=["id3v1", "ape"])
def test_a_tag_at_the_end_is_no_damage(tag):
    assert read(speech_file("mp3-piped") + tag)[1].damage == []


def test_samples_that_are_not_numbers_become_silence():
    samples = speech().copy()
    samples[5 * RATE : 6 * RATE] = np.nan
    samples[[9 * RATE, 12 * RATE]] = np.inf, -1e30
    found, stream = read(sound_file(samples, subtype="FLOAT"))
    assert stream.damage == [approx(span, abs=0.01) for span in [(5, 6), (9, 9), (12, 12)]]
    np.testing.assert_array_equal(found[0], np.where(np.abs(samples) < 1, samples, 0))


def test_only_damage_within_the_part_read_is_reported():
    data = spoiled(speech_file("flac"), "zeros")
    assert read(data, end=8)[1].damage == read(data, start=14)[1].damage == []
    assert read(data, start=5, end=14)[1].damage == read(data)[1].damage


def test_a_leap_of_a_broadcast_clock_is_closed_up():
    data = encoded(speech(), "mpegts", "mp2", 48_000, stamp=lambda time: time + 30_000 * (time > 10))
    samples, stream = read(data)
    assert stream.seconds == approx(20, abs=0.2)
    assert time_of(read_audio(data, start=16, end=18), samples[0]) == approx(16, abs=0.002)


def test_timestamps_that_slowly_drift_are_followed_and_are_no_damage():
    samples, stream = read(encoded(speech(), "webm", "libopus", 48_000, stamp=lambda time: time * 1.01))
    assert stream.damage == []
    assert time_of(part(samples[0], 18.18, 18.6), speech()) == approx(18, abs=0.06)


def test_mutated_files_give_finite_samples_or_a_message_in_bounded_time_and_memory():
    command = [sys.executable, "-m", "tests.audio.fuzzing", "300"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-100:] + done.stderr
    assert 100 < int(done.stdout.splitlines()[-1].split()[0]) < 300
