"""Users who upload, search and delete all the while, and remember what they were promised."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.clips import clip

SPEAKERS = 6


class Traffic:
    def __init__(self, urls, seed):
        self.urls, self.seed = urls, seed
        self.accepted, self.doomed, self.deleted = [], set(), set()
        self.searches = 0
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._http = httpx.Client(trust_env=False, timeout=120)

    @contextmanager
    def flowing(self):
        with self._http, ThreadPoolExecutor() as pool:
            users = [
                pool.submit(self._repeat, *habit)
                for habit in ((self._upload, 0.15), (self._search, 0.2), (self._delete, 0.4))
            ]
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

    def _ask(self, rng, method, path, **options):
        """The reply, or None where the service could not give one."""
        try:
            reply = self._http.request(method, rng.choice(self.urls) + path, **options)
        except httpx.TransportError:
            return None
        if reply.status_code == 503 and reply.headers["retry-after"]:
            return None
        if reply.status_code == 422 and "crashed" in reply.text:  # Its decoder was killed under it.
            return None
        assert reply.is_success or (method, reply.status_code) == ("DELETE", 404), reply.text
        return reply

    def _upload(self, rng):
        number = next(self._numbers)
        audio = clip(number % SPEAKERS, number % 7, seconds=6)
        while not self._stop.is_set():  # The first try may have been committed without an answer.
            if reply := self._ask(rng, "POST", "/v1/recordings", params={"name": number}, content=audio):
                self.accepted.append(reply.json()["id"])
                return
            self._stop.wait(0.1)

    def _search(self, rng):
        gone = set(self.deleted)
        query = clip(rng.randrange(SPEAKERS), 9, seconds=6)
        if reply := self._ask(rng, "POST", "/v1/search?limit=100&fold=false", content=query):
            assert not gone & {hit["recording_id"] for hit in reply.json()["hits"]}
            self.searches += 1

    def _delete(self, rng):
        if recent := [one for one in self.accepted[-8:] if one not in self.deleted]:
            chosen = rng.choice(recent)
            self.doomed.add(chosen)
            if self._ask(rng, "DELETE", f"/v1/recordings/{chosen}"):
                self.deleted.add(chosen)
