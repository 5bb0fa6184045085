"""What every request passes first: the Host and Origin check, safe headers, an id, a log line and a count."""

import ipaddress
import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voxseek.errors import Forbidden
from voxseek.runtime.logs import request_id
from voxseek.settings import Settings

from .metrics import Metrics
from .problems import refusal

log = logging.getLogger(__name__)

_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; object-src 'none';"
    " base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_SAFE_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-frame-options", b"DENY"),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_exposed(settings: Settings) -> bool:
    return not is_loopback(settings.host) or settings.proxy_host is not None


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app, self._settings, self._metrics = app, settings, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, started, status = Headers(scope=scope), time.perf_counter(), 500
        given = headers.get("x-request-id", "")
        identity = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else secrets.token_hex(8)
        request_id.set(identity)
        added = [*_SAFE_HEADERS, (b"x-request-id", identity.encode())]
        added.append((b"cache-control", b"no-store" if scope["path"].startswith("/v1/") else b"no-cache"))
        if scope["path"] != "/docs":  # Swagger UI starts from an inline script.
            added.append((b"content-security-policy", _POLICY.encode()))

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message.get("headers", []), *added]
            await send(message)

        try:
            foreign = self._foreign(headers, scope["path"])
            await (refusal(Forbidden(foreign)) if foreign else self._app)(scope, receive, sending)
        finally:
            # The route's pattern, since paths and queries hold names.
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - started
            self._metrics.requests.labels(route, status).observe(seconds)
            if route != "/healthz" or status != 200:
                fields = {
                    "method": scope["method"],
                    "route": route,
                    "status": status,
                    "ms": round(1000 * seconds, 1),
                }
                log.info("request", extra={"fields": fields})

    def _foreign(self, headers: Headers, path: str) -> str | None:
        """A page on another site can make a browser call loopback, even under that site's own name."""
        if not is_loopback(self._settings.host):
            return None  # Every request needs a key, which a browser never adds by itself.
        host, proxy = headers.get("host", "").lower(), (self._settings.proxy_host or "").lower()
        name = re.sub(r":\d+$", "", host)
        if not is_loopback(name) and not (proxy and name == proxy):
            return (
                "This service answers only under a loopback name. Behind a proxy, start it with --proxy-host."
            )
        origin = headers.get("origin", f"http://{host}").lower().partition("://")[2]
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and path.startswith("/v1/")
        if embedded or (origin != host and not (proxy and re.sub(r":\d+$", "", origin) == proxy)):
            return "Pages from other sites may not use this service."
        return None
