"""Format 2."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_WESPEAKER = (
    "hf:Wespeaker/wespeaker-voxceleb-resnet34-LM@f0c48c298fd835726c27956a5d617bad7115627e"
    "/voxceleb_resnet34_LM.onnx"
)


def upgrade() -> None:
    _name_the_old_default_network()


def _name_the_old_default_network() -> None:
    """In format 1 "auto" meant WeSpeaker's ResNet34, and an archive keeps the network of its prints."""
    archive = sa.table("archive", sa.column("neural_source"))
    op.execute(archive.update().where(archive.c.neural_source == "auto").values(neural_source=_WESPEAKER))
