from datetime import UTC, datetime

import pytest

from tests.clips import clip
from tests.folders import put, tagged
from voxseek.services.ingest.name_dates import date_in_name


@pytest.mark.parametrize(
    "name",
    [
        "PTT-20240322-WA0001.opus",
        "REC20240322143005.wav",
        "20240322_143005.m4a",
        "WhatsApp Audio 2024-03-22 at 14.30.05.ogg",
        "news 2024_03_22 (copy of 2024.03.22).mp3",
        "22.03.2024.wav",
        "3-22-2024.wav",
        "Interview 22 March 2024.wav",
        "show-Mar-22-2024.mp3",
        "2019-01-05/22mar2024.wav",
    ],
)
def test_a_name_that_gives_one_day(name):
    assert date_in_name(name) == datetime(2024, 3, 22, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "name",
    [
        "01.02.2024.wav",
        "240322_0012.wav",
        "tape 1990.wav",
        "2024-02-30.wav",
        "20240322 to 20240329.wav",
        "call 0120240322.wav",
        "2024032299.wav",
        "20991231.wav",
        "20000101_000312.wav",
        "20110412-9c1e-4b7a-8d2f-0a1b2c3d4e5f.wav",
        "3fa20110412be77c09d1.wav",
        "2024-03-22/take.wav",
    ],
)
def test_nothing_is_guessed(name):
    assert date_in_name(name) is None


def test_tags_come_first_and_the_user_before_both(local, tmp_path):
    folder = (tmp_path / "phone").resolve()
    put(folder / "a-20240322.wav", clip(0, seconds=3))
    put(folder / "b-20240322.wav", clip(1, seconds=3))
    put(folder / "c-20240322.wav", tagged(clip(2, seconds=3), "2019-03-04"))

    def years():
        local.index(folder)
        return {one.name[0]: one.recorded_at.year for one in local.recordings().recordings}

    assert years() == {"a": 2024, "b": 2024, "c": 2019}
    local.update(local.recordings(name="b-").recordings[0].id, recorded_at="2024-03-22")
    for letter in "abc":
        (folder / f"{letter}-20240322.wav").rename(folder / f"{letter}-20210322.wav")
    assert years() == {"a": 2021, "b": 2024, "c": 2019}

    assert local.add(folder / "a-20210322.wav", name="Interview").recorded_at.year == 2021
    assert local.add(folder / "b-20210322.wav", name="Talk", recorded_at="1990").recorded_at.year == 1990
    assert local.add(folder / "c-20210322.wav", name="Debate").recorded_at.year == 2019
