"""Every error as an RFC 9457 problem document with a stable `code`."""

import logging
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from voxseek.errors import InvalidInput, Unavailable, VoxseekError
from voxseek.inputs import explain

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_DETAIL_LENGTH = 2000
_HEADERS = {
    408: {"Connection": "close"},
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


class Problem(BaseModel):
    title: str
    status: int
    code: str
    detail: str


def problem(status: int, code: str, detail: str) -> Response:
    detail = (
        detail[:_DETAIL_LENGTH].encode(errors="replace").decode()
    )  # It may quote whatever the caller sent.
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(body.model_dump_json(), status, _HEADERS.get(status), MEDIA_TYPE)


def refusal(error: VoxseekError) -> Response:
    return problem(error.status, error.code, str(error))


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(VoxseekError)
    async def known(_request: Request, error: VoxseekError) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> Response:
        return refusal(InvalidInput(explain(error.errors())))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        path = request.scope["path"]
        detail = {
            404: f"There is no route {path}. /docs lists them.",
            405: f"{path} does not take {request.method}. /docs lists the methods.",
        }.get(error.status_code, error.detail)
        response = problem(error.status_code, HTTPStatus(error.status_code).name.lower(), detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def cut_off(_request: Request, _error: ClientDisconnect) -> Response:
        return refusal(InvalidInput("The request was cut off."))

    @app.exception_handler(OSError)
    async def storage(_request: Request, error: OSError) -> Response:
        log.error("The data folder cannot be used: %s", error)
        return refusal(Unavailable(f"The data folder cannot be used right now: {error.strerror}."))

    @app.exception_handler(Exception)
    async def fault(_request: Request, _error: Exception) -> Response:
        return problem(500, "internal_error", "A fault in Voxseek. Its log has the details.")
