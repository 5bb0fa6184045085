import json

import pytest

from tests.clips import clip
from tests.processes import run, serving
from tests.transcripts import srt, whisper
from voxseek.errors import InvalidInput, NotFound


def test_words_come_and_go_over_http_and_by_command(tmp_path):
    def voxseek(*arguments):
        return run(*arguments, "--data", tmp_path / "data").stdout

    (tmp_path / "words.srt").write_bytes(srt((1, 2, "By command")))
    with serving(tmp_path / "data") as server:
        client = server.client
        client.add(clip(0), id="talk")
        assert client.set_transcript("talk", whisper((1, 2, "Über HTTP"))).word_times
        with pytest.raises(InvalidInput, match="no cues"):
            client.set_transcript("talk", b"")
        assert client.search(recording="talk", text="uber").hits[0].segments[0].text == "Über HTTP"
        assert (
            json.loads(voxseek("transcripts", "set", "talk", tmp_path / "words.srt", "--json"))["words"] == 2
        )
        assert "By command" in voxseek("search", "--recording", "talk", "--text", "command")
        client.erase_transcript("talk")
        assert not any(turn.text for turn in client.turns("talk").turns)
        with pytest.raises(NotFound):
            client.erase_transcript("talk")
