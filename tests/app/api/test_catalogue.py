from click.testing import CliRunner

from tests.app.api.conftest import code
from tests.processes import serving
from tests.services.ingest.test_catalogue import fill, in_use
from voxseek.app.cli.main import main


def test_the_catalogue_over_http_and_from_the_command_line(tmp_path):
    with serving(tmp_path / "data") as server:
        client = fill(server.client)
        listed = server.http.get("/v1/recordings?meta.topic=Peace&meta.topic=War&contains.topic=AR").json()
        assert [
            (one["recorded_at"], one["date_precision"], one["metadata"]) for one in listed["recordings"]
        ] == [
            ("1990-01-01T00:00:00Z", "year", {"topic": ["War", "Peace"], "box": "7"}),
            ("1990-05-01T00:00:00Z", "month", {"topic": "War", "box": "7"}),
        ]
        assert server.http.patch("/v1/recordings?meta.box=7", json={"set": {"box": "8"}}).json()["dry_run"]
        for query, body in (("", {"set": {"a": "b"}}), ("?meta.box=7", {"set": {"a": {}}})):
            assert code(server.http.patch(f"/v1/recordings{query}", json=body))[1] == "invalid_input"
        assert in_use(client, "box") == [("7", 2)]
        client.update_matching(
            contains={"topic": ["art", "eac"]}, set={"box": None}, recorded_at="", dry_run=False
        )
        assert (in_use(client, "box"), client.recording("day").recorded_at) == ([("7", 1)], None)

    def voxseek(command, **options):
        return (
            CliRunner().invoke(main, command, env={"VOXSEEK_DATA": str(tmp_path / "data")}, **options).stdout
        )

    update = "metadata update --contains topic=POST --add cast=A --add cast=B --recorded-at 5/1991"
    assert voxseek(f"{update} --dry-run") == "day\n"
    voxseek(update, input="n\n")
    assert "cast" not in voxseek("metadata list")
    voxseek(f"{update} --remove-meta topic", input="y\n")
    shown = voxseek("recordings show day")
    assert "recorded_at: 1991-05\nmeta.cast: A\nmeta.cast: B\n" in shown
    assert "topic" not in shown
    assert voxseek("metadata list cast --part b").split()[-2:] == ["1", "B"]
