"""The server and the command line give the files that `Archive` gives."""

import io
import zipfile

import httpx
import pytest
from click.testing import CliRunner

from tests.app.api.conftest import code
from tests.clips import clip
from tests.processes import serving
from tests.services.reports.conftest import fill, table
from voxseek import Archive, Client
from voxseek.app.cli.main import main
from voxseek.errors import NotFound


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Archive(data := tmp_path_factory.mktemp("reports") / "data") as archive:
        fill(archive).update("first", name='é "x"\r\n.wav')
    with serving(data, "--workers", 0) as running:
        yield running


def contents(file):
    """Without the times in a ZIP file."""
    if not zipfile.is_zipfile(io.BytesIO(file)):
        return file
    with zipfile.ZipFile(io.BytesIO(file)) as bundle:
        return b"".join(name.encode() + bundle.read(name) for name in bundle.namelist())


def test_the_client_gets_what_the_archive_gives(server):
    with Client(server.url) as client, Archive(server.data) as archive:
        both = {"speaker": ["host", "guest"], "together": True}
        for method, options in [("appearances", both), ("talk_time", {"by": "year"}), ("companions", {})]:
            assert getattr(client, method)(**options) == getattr(archive, method)(**options)
        for method, options in [
            *(("export_turns", {"recording_id": "first", "format": one}) for one in ("csv", "srt", "edl")),
            *(("export_turns", {"format": one, "metadata": {"show": "news"}}) for one in ("json", "rttm")),
            ("export_appearances", both | {"format": "edl", "frame_rate": "29.97df"}),
            ("export_talk_time", {"by": "meta.show"}),
            ("export_companions", {"speaker": "host"}),
            ("export_hits", {"audio": clip(1, 5), "name": "a.wav", "format": "rttm", "all_matches": True}),
            ("export_clips", both),
        ]:
            remote, local = (getattr(door, method)(**options) for door in (client, archive))
            assert (remote.filename, remote.media_type) == (local.filename, local.media_type)
            assert contents(remote.read()) == contents(local.read()) != b""
        with pytest.raises(NotFound):
            client.export_clips(speaker="nobody")


def test_files_are_named_safely_and_bad_requests_are_refused(server):
    with httpx.Client(base_url=f"{server.url}/v1", trust_env=False) as http:
        reply = http.get("/recordings/first/turns?format=eaf")
        assert reply.headers["content-disposition"].endswith("\"_ x.eaf\"; filename*=UTF-8''%C3%A9%20x.eaf")
        assert len(http.get("/turns?format=json&limit=1").json()["recordings"]) == 1
        for url in (
            "/turns?format=srt",
            "/turns?format=csv&limit=1",
            "/appearances/clips",
            "/talk-time?by=x",
        ):
            assert code(http.get(url))[0] == 422, url


def test_commands(server, tmp_path):
    def voxseek(command):
        done = CliRunner().invoke(main, [*command.split(), "--data", str(server.data)])
        assert done.exit_code == 0, done.output
        return done.stdout_bytes

    assert b"repeat.wav (rebroadcast)" in voxseek("appearances --speaker host --speaker guest")
    assert len(table(voxseek("appearances --speaker host --speaker critic --together --format csv"))) == 3
    assert voxseek("talk-time --by year").splitlines()[1].split()[:4] == [b"host", b"2023", b"0:08", b"1"]
    assert voxseek("companions --speaker critic").splitlines()[1].split()[:2] == [b"critic", b"host"]
    assert voxseek("turns show undated --format audacity") == b"0.000\t9.000\tguest\n"
    assert voxseek("turns show --json").count(b"\n") == 4
    voxseek(f"clips --speaker guest --out {tmp_path / 'a.zip'}")
    assert len(zipfile.ZipFile(io.BytesIO((tmp_path / "a.zip").read_bytes())).namelist()) == 3
