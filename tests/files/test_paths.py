import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxseek import Archive
from voxseek.errors import InvalidInput
from voxseek.files.paths import inside, real_path

keys = st.text("ab/", max_size=6)


@given(keys, keys)
def test_a_prefix_holds_its_own_object_and_those_below_it(prefix, key):
    folder = prefix if prefix.endswith("/") or not prefix else f"{prefix}/"
    is_inside = inside([real_path(f"s3://radio/{prefix}")])
    assert is_inside(f"s3://radio/{key}".encode()) == (key == prefix or key.startswith(folder))
    assert not is_inside(f"s3://radio2/{key}".encode())


def test_no_folder_holds_an_object():
    assert inside([b"/"])(b"/radio/a.wav")
    assert not inside([b"/"])(b"s3://radio/a.wav")


@pytest.mark.parametrize(
    "url", ["s3://", "s3:///a", "s3://id:hush@radio/a", "s3://id:hush/x@radio", "https://id:hush@127.0.0.1/a"]
)
def test_other_urls_are_refused_and_not_repeated(url):
    with pytest.raises(InvalidInput, match="s3://BUCKET/PREFIX") as refusal:
        real_path(url)
    assert "hush" not in str(refusal.value)


def test_a_url_is_never_taken_for_a_folder(tmp_path):
    local = Archive(tmp_path).create()
    for attempt in (Archive, local.backup, local.restore, local.search, local.add):
        with pytest.raises(InvalidInput, match="not a URL") as refusal:
            attempt("s3://id:hush@radio/a")
        assert "hush" not in str(refusal.value)
    for attempt in (local.index, lambda path: Archive(tmp_path, auto_index=path).services.auto_index.check()):
        with pytest.raises(InvalidInput, match="s3://BUCKET/PREFIX"):
            attempt("s3:/radio/a")


def test_boto3_is_not_imported_for_folders(tmp_path):
    (tmp_path / "radio").mkdir()
    code = (
        "import sys, voxseek; voxseek.Archive('data').index('radio');"
        "assert not {'boto3', 'botocore'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
