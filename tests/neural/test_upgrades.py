"""What becomes of an archive's network and neural prints after format 1."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.clips import clip
from tests.neural.test_network import THREE_D_SPEAKER
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.features.fbank import FbankConfig
from voxseek.neural.network import Network
from voxseek.store import schema
from voxseek.store.database import Database, database_url

WESPEAKER = (
    "hf:Wespeaker/wespeaker-voxceleb-resnet34-LM@f0c48c298fd835726c27956a5d617bad7115627e"
    "/voxceleb_resnet34_LM.onnx"
)


@pytest.mark.parametrize(("stored", "kept"), [("auto", WESPEAKER), ("/own.onnx", "/own.onnx"), (None, None)])
def test_an_archive_keeps_the_network_that_it_has(tmp_path, monkeypatch, stored, kept):
    with closing(Database(database_url(None, tmp_path))) as database:
        with monkeypatch.context() as old:
            old.setattr(schema, "HEAD", "0001")
            schema.migrate(database)
        with database.write() as connection:
            table = sa.Table("archive", sa.MetaData(), autoload_with=connection)
            for filled in (table.metadata.tables.get("models"), table):
                if filled is not None:
                    required = {column.name: 1 for column in filled.c if not column.nullable}
                    connection.execute(filled.insert().values(required))
            connection.execute(table.update().values(neural_source=stored))
        schema.migrate(database)
        with database.read() as connection:
            assert connection.scalar(sa.select(table.c.neural_source)) == kept


def test_prints_from_other_features_are_not_compared_but_made_again(tmp_path, monkeypatch):
    network = str(write_network(tmp_path / "model.onnx", metadata=THREE_D_SPEAKER))
    with monkeypatch.context() as old, Archive(tmp_path / "data", neural=network) as archive:
        old.setattr(Network, "_features", lambda self: FbankConfig())
        archive.add(clip(0), name="host")
        assert archive.search(clip(0, 1)).engines == ["ace", "neural"]
        old_id = archive.status().neural.model
    with Archive(tmp_path / "data", neural="auto") as archive:
        before = archive.search(clip(0, 1))
        assert before.engines == ["ace"] and "weaker" in before.notices[0]
        assert archive.work() == 1
        after = archive.search(clip(0, 1))
        assert (after.engines, after.notices, after.hits[0].name) == (["ace", "neural"], [], "host")
        assert archive.status().neural.model != old_id
