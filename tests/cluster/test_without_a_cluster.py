import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxseek import Archive
from voxseek.cluster import connection
from voxseek.errors import InvalidInput
from voxseek.settings import Settings
from voxseek.store.change_log import Partition

POSTGRES = "postgresql://127.0.0.1/voices"


@given(st.integers(1, 9), st.integers(0, 40_000))
def test_shares_deal_out_every_slot_once_and_leave_no_gaps(count, length):
    slots, dealt = np.arange(length), []
    for partition in (Partition(number, count) for number in range(count)):
        own = slots[partition.holds(slots)]
        assert np.array_equal(partition.places(own), np.arange(len(own)))
        dealt.append(partition.slots(np.arange(len(own))))
    assert np.array_equal(np.sort(np.concatenate(dealt)), slots)


def test_sqlite_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="--ray needs PostgreSQL"):
        Archive(tmp_path / "data", ray="127.0.0.1:6379").create()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InvalidInput, match="the ray extra"):
        connection.check(Settings.load(database=POSTGRES, ray="127.0.0.1:6379"))


@pytest.mark.parametrize("address", ["", "local", "auto", "ray://127.0.0.1:10001", "127.0.0.1:99999", ":1"])
def test_only_the_address_of_a_head_is_taken(address):
    with pytest.raises(InvalidInput, match="HOST:PORT"):
        connection.check(Settings.load(database=POSTGRES, ray=address))


def test_ray_is_imported_only_when_asked_for():
    code = "import sys, voxseek.archive, voxseek.indexer.pool; sys.exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
