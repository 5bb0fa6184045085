"""What every install must do. `.ci/installs` runs this against the wheel and a git URL too."""

import json

import pytest

from tests.deployment.main_job import assert_right_person, write_speech
from tests.processes import run, serving
from tests.tiny_network import write_network


@pytest.fixture(scope="module")
def speech(speech_folder, tmp_path_factory):
    return write_speech(speech_folder, tmp_path_factory.mktemp("speech"))


def test_the_commands_index_a_folder_and_find_the_right_person(speech, tmp_path):
    recordings, queries = speech
    run("index", recordings, "--data", tmp_path, "--workers", 1)
    assert json.loads(run("status", "--json", "--data", tmp_path).stdout)["recordings"]["ready"] == 8
    for query in queries:
        assert_right_person(query, json.loads(run("search", query, "--json", "--data", tmp_path).stdout))


def test_the_server_runs_on_postgresql_with_a_network(speech, tmp_path, postgres_url):
    """The tiny network knows no real voices, so each recording is searched for with its own audio."""
    recordings = sorted(speech[0].iterdir())[:4]
    flags = ["--database", postgres_url, "--neural", write_network(tmp_path / "tiny.onnx")]
    with serving(tmp_path / "data", *flags) as server:
        assert "<title>" in server.http.get("/").text
        assert {server.client.add(path).status for path in recordings} == {"ready"}
        for path in recordings:
            found = server.client.search(path)
            assert (found.hits[0].name, found.engines) == (path.name, ["ace", "neural"])
