"""A Ray cluster on loopback. Each node has a home, and so a disk, of its own."""

import os
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import psutil

# To be set before Ray is imported.
VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",
    # Loopback only. Otherwise Ray finds its own address by asking for the route to a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(16),
}
_QUICK_TO_NOTICE_A_DEATH = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}


class Cluster:
    """A head without CPUs, and nodes with one each."""

    def __init__(self):
        from ray import cluster_utils

        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, since it holds sockets
        self._ray = cluster_utils.Cluster()
        self._nodes = {}

    @property
    def address(self):
        return self._ray.address

    def start_head(self):
        # Even with statistics and the dashboard off, that server would ask the cloud's metadata address
        # where it runs, and tell Ray's makers that statistics are off. Nothing here needs it.
        with patch("ray._private.services.start_api_server", return_value=("", None)):
            self.start("head", num_cpus=0, no_monitor=True, _system_config=_QUICK_TO_NOTICE_A_DEATH)

    def start(self, name, **options):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        with patch.dict(os.environ, HOME=str(home), XDG_CACHE_HOME=str(home), RAY_TMPDIR=str(self.folder)):
            self._nodes[name] = self._ray.add_node(node_ip_address="127.0.0.1", node_name=name, **options)

    def processes(self, name):
        started = [one.process for kind in self._nodes[name].all_processes.values() for one in kind]
        roots = [psutil.Process(process.pid) for process in started if process.poll() is None]
        return roots + [child for root in roots for child in root.children(recursive=True)]

    def kill(self, name):
        """SIGKILL for all its processes."""
        for process in self.processes(name):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._ray.remove_node(self._nodes.pop(name), allow_graceful=False)

    def shard_files(self, name="*"):
        return list(self.folder.glob(f"{name}/**/voxseek/shards/*/*"))

    def close(self):
        for name in reversed(list(self._nodes)):
            self.kill(name)
        self._ray.shutdown()
        shutil.rmtree(self.folder, ignore_errors=True)
