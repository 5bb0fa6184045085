"""A real PostgreSQL server for tests."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import sqlalchemy as sa


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def programs():
    """The folder with initdb and pg_ctl, or None. Debian keeps it off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return found[0] and Path(found[0]).parent


class Cluster:
    """A private server, which a test may stop and start."""

    def __init__(self, parent=None):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="voxseek-postgres-", dir=parent)), free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses root.
        if self._user:
            shutil.chown(self.folder, self._user)

    def __enter__(self):
        self._run(
            "initdb",
            "--auth=trust",
            "--username=postgres",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            "--no-sync",
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c max_connections=300"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self):
        """As in a crash: the next start recovers from the WAL."""
        with suppress(subprocess.CalledProcessError):  # A full disk may have stopped it already.
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self.folder, stdout=subprocess.DEVNULL)


@contextmanager
def new_database(server_url, options=""):
    name = f"voxseek_{secrets.token_hex(6)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} {options}")
    yield sa.make_url(server_url).set(database=name).render_as_string(hide_password=False)
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def pgbouncer(url):
    """The URL of the same database behind PgBouncer, in transaction mode with two server connections."""
    server, port = sa.make_url(url), free_port()
    with psycopg.connect(url) as connection:
        target = {key: getattr(connection.info, key) for key in ("host", "port", "user", "password")}
    target = " ".join(f"{key}='{value}'" for key, value in target.items() if value)
    user = "postgres" if os.geteuid() == 0 else None  # It refuses root.
    with tempfile.TemporaryDirectory(prefix="voxseek-pgbouncer-") as folder:
        settings = Path(folder) / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n{server.database} = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 2\nserver_round_robin = 1\nlog_connections = 0\nlog_disconnections = 0\n"
        )
        if user:
            shutil.chown(folder, user)
            shutil.chown(settings, user)  # A command run in this process may have left its umask.
        with subprocess.Popen([pgbouncer_program(), settings], user=user, stderr=subprocess.PIPE) as process:
            try:
                log = []
                assert any(log.append(line) or b"process up" in line for line in process.stderr), log
                yield f"postgresql://any@127.0.0.1:{port}/{server.database}"
            finally:
                process.kill()


def pgbouncer_program():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
