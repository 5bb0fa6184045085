"""Two API processes and two workers on one small disk, and the things that can go wrong with them."""

import os
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.postgres import free_port
from tests.processes import VOXSEEK, eventually, is_healthy, running
from tests.receiver import SECRET
from voxseek.neural.segmentation import DEFAULT

LEASE = 1.5


@contextmanager
def small_disk(megabytes):
    """A file system of its own, so that filling it harms nothing else."""
    with tempfile.TemporaryDirectory(prefix="voxseek-disk-") as folder:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=1777", "tmpfs", folder], check=True
        )
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


class Deployment(ExitStack):
    def __init__(self, disk, cluster, log, rng, *, neural, receiver):
        super().__init__()
        self.disk, self.cluster, self.log, self.rng = disk, cluster, log, rng
        self.data, self.receiver, webhook = disk / "data", receiver, receiver.url
        self.database = cluster.url if cluster else f"sqlite:///{self.data / 'voxseek.db'}"
        ports = [free_port(), free_port()]
        self.urls = [f"http://127.0.0.1:{port}" for port in ports]
        self.flags = ["--data", self.data, "--database", self.database, "--neural", neural, "--lease", LEASE]
        self.commands = [["serve", "--workers", 0, "--port", port, "--webhook", webhook] for port in ports]
        worker = ["worker", "--workers", 1, "--segmentation", DEFAULT]
        self.commands += [worker, [*worker, "--webhook", webhook]]  # One records events without the flag.
        self.processes = [None] * len(self.commands)
        often = [
            *(self.kill_api, self.kill_worker, self.kill_decoder),
            *(self.freeze_worker, self.fill_disk, self.break_receiver),
        ]
        self.faults = [*often, self.restart_database, *often]  # On SQLite it costs as much as all the rest.

    def revive(self):
        """Start what is not running, as a supervisor would."""
        for number, command in enumerate(self.commands):
            if self.processes[number] is None or self.processes[number].poll() is not None:
                started = running(
                    [*VOXSEEK, *command, *self.flags], self.log, {"VOXSEEK_WEBHOOK_SECRET": SECRET}
                )
                self.processes[number] = self.enter_context(started)

    def await_health(self, enough=all):
        eventually(lambda: self.revive() or enough(map(is_healthy, self.urls)))

    def kill_api(self):
        _kill(self.rng.choice(self.processes[:2]))

    def kill_worker(self):
        _kill(self._busy_worker())

    def kill_decoder(self):
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self._busy_worker().pid).children():
                child.kill()

    def freeze_worker(self):
        worker = self._busy_worker()
        worker.send_signal(signal.SIGSTOP)
        time.sleep(1.5 * LEASE)
        worker.send_signal(signal.SIGCONT)

    def restart_database(self):
        if self.cluster:
            self.cluster.stop()
            self.cluster.start()
        else:  # SQLite lives in its users, and recovers from its WAL when all of them die.
            for process in self.processes:
                _kill(process)

    def fill_disk(self):
        with tempfile.TemporaryFile(dir=self.disk) as filler:
            for _ in range(20):  # Erasures keep freeing a little.
                disk = os.statvfs(self.disk)
                with suppress(OSError):
                    os.posix_fallocate(
                        filler.fileno(), os.fstat(filler.fileno()).st_size, disk.f_bavail * disk.f_frsize
                    )
                time.sleep(0.05)
        if self.cluster:  # It shuts down if it cannot write its WAL.
            self.restart_database()

    def break_receiver(self):
        """It takes the next event and never answers, or refuses it, or takes longer than a lease."""
        mishaps = [self.rng.choice([lambda: None, lambda: 500, lambda: time.sleep(1.5 * LEASE) or 204])]
        self.receiver.answer = lambda _request: mishaps.pop()() if mishaps else 204

    def _busy_worker(self):
        """One that has started on audio, so that the fault lands among jobs and not among imports."""

        def busy():
            self.revive()
            return [worker for worker in self.processes[2:] if psutil.Process(worker.pid).children()]

        return self.rng.choice(eventually(busy))


def _kill(process):
    process.kill()
    process.wait()
