"""Posting one event to the operator's URL, as the Standard Webhooks specification says."""

import asyncio
import json
import time
from contextlib import suppress
from importlib.metadata import version
from typing import NamedTuple

import httpx

from voxseek.common.webhook_signing import signed_headers, signing_keys
from voxseek.services.shared.present import moment
from voxseek.store.database import Row

_ANSWER_SECONDS = 15.0
_BODY_SECONDS = 0.5
_LONGEST_RETRY_AFTER = 3600
_UNTIL_A_RESTART = 1e9


class Failure(NamedTuple):
    cause: str  # It is logged and shown in the status, so it quotes neither the URL nor the answer.
    least_delay: float = 0


class Receiver:
    """Asynchronous inside, since only so can a request have one deadline however its answer trickles."""

    def __init__(self, url: str, secrets: str) -> None:
        given = httpx.URL(url)
        self._url = given.copy_with(username=None, password=None)  # httpx logs it.
        self._keys, self._loop = signing_keys(secrets), asyncio.Runner()
        self._http = httpx.AsyncClient(
            auth=(given.username, given.password) if given.userinfo else None,
            headers={"content-type": "application/json", "user-agent": f"voxseek/{version('voxseek')}"},
            timeout=None,
            trust_env=given.host not in ("127.0.0.1", "localhost", "::1"),  # No proxy reaches this machine.
        )

    def post(self, event: Row) -> Failure | None:
        return self._loop.run(self._post(event))

    def close(self) -> None:
        self._loop.run(self._http.aclose())
        self._loop.close()

    async def _post(self, event: Row) -> Failure | None:
        timestamp = moment(event.at).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        body = json.dumps({"type": event.type, "timestamp": timestamp, "data": event.data}).encode()
        headers = signed_headers(self._keys, event.id, int(time.time()), body)
        try:
            async with (
                asyncio.timeout(_ANSWER_SECONDS),
                self._http.stream("POST", self._url, content=body, headers=headers) as answer,
            ):
                with suppress(TimeoutError, httpx.HTTPError):  # Reading it lets the connection be used again.
                    async with asyncio.timeout(_BODY_SECONDS):
                        async for _ in answer.aiter_raw():
                            pass
        except TimeoutError:
            return Failure("The receiver gave no answer in time.")
        except httpx.ConnectError as error:
            return Failure(f"The receiver cannot be reached: {error}")
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            return Failure(f"The request failed: {type(error).__name__}.")
        return None if answer.is_success else _refusal(answer)


def _refusal(answer: httpx.Response) -> Failure:
    cause = f"The receiver answered {answer.status_code}."
    if answer.status_code == httpx.codes.GONE:
        return Failure(f"{cause} Nothing more is sent until a restart.", _UNTIL_A_RESTART)
    if answer.is_redirect:
        return Failure(f"{cause} Redirects are not followed: give --webhook the final URL.")
    asked = answer.headers.get("retry-after", "")
    return Failure(cause, min(float(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else 0)
