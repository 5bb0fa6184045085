"""What routes share: the archive, who may use it, and how much may run at once."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ParamSpec, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from voxseek.archive import Archive
from voxseek.errors import Forbidden, Unauthorized
from voxseek.inputs import Scope
from voxseek.services.admin.access import SCOPES
from voxseek.store.audit import actor

from .admission import Admission
from .arguments import refuse_undeclared
from .gate import is_exposed
from .metrics import Metrics

P = ParamSpec("P")
R = TypeVar("R")

_STORAGE_THREADS = 40


class ApiContext:
    def __init__(self, archive: Archive) -> None:
        self.archive, self.metrics = archive, Metrics()
        self._computing = CapacityLimiter(archive.settings.threads + 1)
        self._reporting = CapacityLimiter(archive.settings.threads)
        self._transferring = CapacityLimiter(archive.settings.threads + 1)
        self._waiting = CapacityLimiter(_STORAGE_THREADS)
        self.admit = Admission(archive.settings.max_requests).admit

    async def compute(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run work that fills a core. More at once would only make each slower, and take memory."""
        return await to_thread.run_sync(partial(function, *args, **kwargs), limiter=self._computing)

    async def report(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """The same for reports and exports, which can take long enough to hold up every search."""
        return await to_thread.run_sync(partial(function, *args, **kwargs), limiter=self._reporting)

    async def transfer(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """The same for work that also reads or stores audio, on a bucket or share that may hang."""
        return await to_thread.run_sync(partial(function, *args, **kwargs), limiter=self._transferring)

    async def on_storage(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run light work on such storage, outside the threads that every request needs."""
        return await to_thread.run_sync(partial(function, *args, **kwargs), limiter=self._waiting)

    def caller(self, secret: str | None) -> tuple[str, Scope]:
        if not is_exposed(self.archive.settings) and not self.archive.services.access.has_keys():
            return "anonymous", "admin"
        if secret is None:
            raise Unauthorized("Send an API key as `Authorization: Bearer KEY`.")
        if (key := self.archive.services.access.authenticate(secret)) is None:
            raise Unauthorized("The API key is wrong, or was revoked.")
        return f"key:{key[0]}", key[1]


async def _service(request: Request) -> ApiContext:
    service: ApiContext = request.app.state.service
    return service


Served = Annotated[ApiContext, Depends(_service)]
_Key = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _needs(scope: Scope) -> list[Any]:
    """Routes read their own bodies, so this runs before a byte of one is taken."""

    async def check(request: Request, service: Served, key: _Key) -> None:
        name, allowed = await to_thread.run_sync(service.caller, key.credentials if key else None)
        if SCOPES.index(allowed) < SCOPES.index(scope):
            raise Forbidden(f"This needs a {scope} key; yours allows {allowed}.")
        refuse_undeclared(request)
        request.state.caller = name, allowed
        actor.set(name)

    return [Depends(check)]


SEARCH, WRITE, ADMIN = map(_needs, SCOPES)
