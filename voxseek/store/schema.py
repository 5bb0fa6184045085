"""Creates the tables and brings older ones up to date."""

from importlib import resources

import sqlalchemy as sa

from voxseek.errors import Conflict, InvalidInput
from voxseek.store.database import Database

# The newest migration. Naming it here spares every start the import of Alembic.
HEAD = "0002"

_VERSION = sa.table("alembic_version", sa.column("version_num"))


def schema_version(database: Database) -> str | None:
    """None where there is no archive. Looking creates nothing, and fails where none could be made."""
    if database.file and not database.file.exists():
        return None
    with database.read() as connection:
        if not sa.inspect(connection).has_table(_VERSION.name):
            _refuse_unfit_postgresql(database, connection)
            return None
        version: str | None = connection.scalar(sa.select(_VERSION.c.version_num))
        return version


def migrate(database: Database) -> None:
    """Upgrade in one transaction under the write lock, so that processes may start together or be killed."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", str(resources.files("voxseek.migrations")).replace("%", "%%"))
    if database.file:
        database.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not database.file.exists():  # Opening and closing it would drop this process's locks on it.
            database.file.touch(mode=0o600)
    with database.write(migrating=True) as connection:
        if not sa.inspect(connection).has_table(_VERSION.name):
            _refuse_unfit_postgresql(database, connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, HEAD)
        except CommandError as error:
            raise Conflict(f"{database.location} is from a newer Voxseek: upgrade ({error}).") from error
        if database.file and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise Conflict(f"Upgrading {database.location} would break its references, and was undone.")


def _refuse_unfit_postgresql(database: Database, connection: sa.Connection) -> None:
    if database.file:
        return
    encoding, role, schema, may_create = connection.exec_driver_sql(
        "SELECT current_setting('server_encoding'), quote_ident(current_user),"
        " quote_ident(coalesce(current_schema(), 'public')), has_schema_privilege(current_schema(), 'CREATE')"
    ).one()
    if encoding != "UTF8":
        raise InvalidInput(
            f"{database.location} has the encoding {encoding}, and names need UTF8. Make a database with"
            " `createdb --encoding UTF8 --locale C.UTF-8 --template template0 NAME`."
        )
    if not may_create:
        raise InvalidInput(
            f"The role {role} may not create tables in {database.location}. Have its owner run"
            f" `GRANT USAGE, CREATE ON SCHEMA {schema} TO {role}` there."
        )
