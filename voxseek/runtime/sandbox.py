"""Runs functions in a child process, so that a decoder that crashes or hangs takes nothing else with it."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import count, islice
from typing import IO, Any, Protocol, TypeVar

from voxseek.errors import Unavailable, UnreadableAudio, VoxseekError

T = TypeVar("T")

# Workers fill the cores between them, so a thread pool in each would only contend.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
_TICK = 0.25
_KILLED = -9  # by SIGKILL, which Windows does not define
_heartbeats = threading.local()


class Crashed(UnreadableAudio):
    """The child died. That may be the file's doing, or the system's."""


class Killed(Crashed, Unavailable):
    """The system or an operator ended the child, which says nothing about the file."""

    code, status = Unavailable.code, Unavailable.status


def heartbeat(seconds: float) -> None:
    """Tell the caller how far into the audio the running function is, and so that it has not hung."""
    if listener := getattr(_heartbeats, "listener", None):
        listener(seconds)


class Runner(Protocol):
    """A place where module-level functions run."""

    def call(
        self, function: Callable[..., T], *arguments: Any, on_heartbeat: Callable[[float], None] | None = None
    ) -> T: ...

    def close(self) -> None: ...


class InProcess:
    def call(
        self, function: Callable[..., T], *arguments: Any, on_heartbeat: Callable[[float], None] | None = None
    ) -> T:
        _heartbeats.listener = on_heartbeat
        try:
            return function(*arguments)
        finally:
            _heartbeats.listener = None

    def stream(self, function: Callable[..., Iterator[T]], *arguments: Any) -> Generator[T, None, None]:
        yield from function(*arguments)

    def close(self) -> None:
        pass


class Sandbox:
    """Child processes, started when needed and used again. Thread-safe: each call has a child to itself.

    A call whose child dies is made again in a new one, up to `attempts` times in all.
    """

    def __init__(
        self, *, patience: float, spare: int = 1, background: bool = False, attempts: int = 1
    ) -> None:
        self._patience, self._spare, self._background = patience, spare, background
        self._attempts, self._closings = attempts, 0
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._lock = threading.Lock()

    def call(
        self, function: Callable[..., T], *arguments: Any, on_heartbeat: Callable[[float], None] | None = None
    ) -> T:
        results: list[T] = list(self._run(False, function, arguments, on_heartbeat))
        return results[0]

    def stream(self, function: Callable[..., Iterator[T]], *arguments: Any) -> Generator[T, None, None]:
        return self._run(True, function, arguments, None)

    def close(self) -> None:
        """Stop every child. Calls in flight raise `Crashed`."""
        with self._lock:
            self._closings += 1
            for child in self._busy:
                child.process.kill()
        self._stop_idle()

    def _stop_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for child in idle:
            child.stop()

    def _run(
        self, streams: bool, function: Any, arguments: Any, on_heartbeat: Callable[[float], None] | None
    ) -> Generator[Any, None, None]:
        closings, delivered = self._closings, 0
        for attempt in count(1):
            try:
                with closing(self._attempt(streams, function, arguments, on_heartbeat)) as items:
                    for item in islice(items, delivered, None):
                        delivered += 1
                        yield item
                return
            except Crashed:
                if attempt == self._attempts or closings != self._closings:
                    raise
                self._stop_idle()  # What killed it may be about to reach them too.

    def _attempt(
        self, streams: bool, function: Any, arguments: Any, on_heartbeat: Callable[[float], None] | None
    ) -> Generator[Any, None, None]:
        child, finished = self._take(), False
        try:
            child.send((streams, function, arguments))
            while not finished:
                kind, value = child.receive()
                finished = kind in ("end", "error")
                if kind == "item":
                    yield value
                elif kind == "error":
                    raise value
                elif kind == "heartbeat" and on_heartbeat:
                    on_heartbeat(value)
        finally:
            with self._lock:
                self._busy.discard(child)
                if kept := finished and len(self._idle) < self._spare:
                    self._idle.append(child)
            if not kept:
                child.stop()

    def _take(self) -> "_Child":
        with self._lock:
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().stop()
            child = self._idle.pop() if self._idle else _Child(self._patience, self._background)
            self._busy.add(child)
        return child


Decoder = Sandbox | InProcess  # where query clips and excerpts are decoded


class _Child:
    def __init__(self, patience: float, background: bool) -> None:
        # -P keeps the working folder, and any module planted in it, off the import path.
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({background})"]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            process_group=0,  # A terminal's Ctrl-C goes to the parent alone.
        )
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout
        self._patience = patience
        self._waiting, self._silence = False, 0.0
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def send(self, request: object) -> None:
        with suppress(OSError):  # The child is dead, which receive() reports.
            _write(self._requests, request)

    def receive(self) -> tuple[str, Any]:
        self._silence, self._waiting = 0.0, True
        try:
            reply: tuple[str, Any] = pickle.load(self._replies)
            return reply
        except (EOFError, pickle.UnpicklingError):
            if self._silence > self._patience:
                raise UnreadableAudio(f"Decoding hung: no progress in {self._patience:g} s.") from None
            code = self.process.wait()
            if code == _KILLED:
                raise Killed("The decoder was killed, perhaps for lack of memory. Try again.") from None
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise Crashed(f"Decoding crashed ({cause}).") from None
        finally:
            self._waiting = False

    def stop(self) -> None:
        self._stopped.set()
        self.process.kill()
        self.process.wait()
        with suppress(OSError), closing(self._replies):
            self._requests.close()

    def _watch(self) -> None:
        # Counting ticks, not reading a clock, means that a suspended machine is not taken for a hang.
        while not self._stopped.wait(_TICK):
            if self._waiting:
                self._silence += _TICK
                if self._silence > self._patience:
                    self.process.kill()


def _write(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, protocol=pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve(background: bool) -> None:
    """The child's side: answer requests until the parent closes the pipe or dies."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # The parent decides when work ends.
        signal.signal(stop, signal.SIG_IGN)
    if background and hasattr(os, "nice"):
        os.nice(10)
    gc.set_threshold(50_000)  # The default walks every module again and again while they are imported.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What libraries print must not end up among the replies.
    _heartbeats.listener = lambda seconds: _write(replies, ("heartbeat", seconds))
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            streams, function, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = function(*arguments)
                for item in result if streams else [result]:
                    _write(replies, ("item", item))
                _write(replies, ("end", None))
            except (VoxseekError, OSError) as error:
                _write(replies, ("error", error))
            except Exception:
                _write(replies, ("error", RuntimeError(traceback.format_exc())))
    os._exit(0)  # Flushing a broken pipe at exit would print a traceback.
