"""Users who upload, search, correct and delete all the while, and remember what they were promised."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.clips import clip

SPEAKERS = 6
SILENCED = {"start": 2, "end": 3}  # the stretch that a correction gives to nobody


class Traffic:
    def __init__(self, urls, seed):
        self.urls, self.seed = urls, seed
        self.accepted, self.doomed, self.deleted = [], set(), set()
        self.attempted, self.corrected = set(), set()
        self.searches = 0
        self._uploads_due, self._searches_due = threading.Semaphore(0), threading.Semaphore(0)
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._http = httpx.Client(trust_env=False, timeout=120)

    def allow(self, count):
        """This many more uploads and searches, so that a slow machine gets no more work than a fast one."""
        self._uploads_due.release(count)
        self._searches_due.release(count)

    @contextmanager
    def flowing(self):
        with self._http, ThreadPoolExecutor() as pool:
            habits = {self._upload: 0.15, self._search: 0.3, self._correct: 0.15, self._delete: 0.4}
            users = [pool.submit(self._repeat, *habit) for habit in habits.items()]
            try:
                yield
            finally:
                self._stop.set()
                for user in users:
                    user.result()

    def _repeat(self, action, pause):
        rng = random.Random(f"{self.seed} {action.__name__}")
        while not self._stop.wait(rng.uniform(0, 2 * pause)):
            action(rng)

    def _ask(self, rng, method, path, allowed=(), **options):
        """The reply, or None where the service could not give one."""
        try:
            reply = self._http.request(method, rng.choice(self.urls) + path, **options)
        except httpx.TransportError:
            return None
        if reply.status_code == 503 and reply.headers["retry-after"]:
            return None
        if reply.status_code == 422 and "crashed" in reply.text:  # Its decoder was killed under it.
            return None
        assert reply.is_success or reply.status_code in allowed, reply.text
        return reply

    def _upload(self, rng):
        if not self._uploads_due.acquire(blocking=False):
            return
        number = next(self._numbers)
        audio = clip(number % SPEAKERS, number % 7, seconds=6)
        while not self._stop.is_set():  # The first try may have been committed without an answer.
            if reply := self._ask(rng, "POST", "/v1/recordings", params={"name": number}, content=audio):
                self.accepted.append(reply.json()["id"])
                return
            self._stop.wait(0.1)

    def _search(self, rng):
        if not self._searches_due.acquire(blocking=False):
            return
        gone = set(self.deleted)
        query = clip(rng.randrange(SPEAKERS), 9, seconds=6)
        if reply := self._ask(rng, "POST", "/v1/search?limit=100&fold=false", content=query):
            assert not gone & {hit["recording_id"] for hit in reply.json()["hits"]}
            self.searches += 1
        else:
            self._searches_due.release()

    def _correct(self, rng):
        """The oldest that is due, so that it is often waiting for its second pass, or in it."""
        if due := [one for one in self.accepted[::3] if one not in self.corrected]:
            self.attempted.add(due[0])
            path, change = f"/v1/recordings/{due[0]}/turns", SILENCED | {"to": "nobody"}
            reply = self._ask(rng, "PATCH", path, allowed=[409], json=change)
            if reply and reply.is_success:
                self.corrected.add(due[0])

    def _delete(self, rng):
        if recent := [one for one in self.accepted[1::3][-4:] if one not in self.deleted]:
            chosen = rng.choice(recent)
            self.doomed.add(chosen)
            if self._ask(rng, "DELETE", f"/v1/recordings/{chosen}", allowed=[404]):
                self.deleted.add(chosen)
