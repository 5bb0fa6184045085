"""Puts the API together."""

import gc
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from voxseek.archive import Archive
from voxseek.runtime.logs import log_as_json
from voxseek.services.admin.housekeeping import housekeeping

from . import (
    catalogue,
    clips,
    operations,
    people,
    recordings,
    refusals,
    reports,
    search,
    speakers,
    transcripts,
    turns,
)
from .context import ApiContext
from .gate import Gate
from .problems import MEDIA_TYPE, Problem, answer_with_problems

_WEB = Path(__file__).parent.parent / "web"


def create_app(archive: Archive) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with archive.create():
            archive.services.load_all()
            archive.services.operations.start_network()
            archive.services.searches.warm_up()
            gc.freeze()  # A full collection would otherwise walk every imported module mid-search.
            services, has_worker = archive.services, archive.settings.workers > 0
            with (
                housekeeping(services.operations, None if has_worker else services.erasures),
                nullcontext() if has_worker else services.webhook.delivering(),
            ):
                yield

    problems = {
        "description": "A problem document.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    app = FastAPIOffline(
        title="Voxseek",
        summary="Find where a person speaks in an audio archive.",
        version=version("voxseek"),
        lifespan=lifespan,
        redoc_url=None,
        responses={"4XX": problems, "503": problems},
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service = ApiContext(archive)
    app.add_middleware(Gate, archive.settings, service.metrics)
    answer_with_problems(app)
    for routes in (
        search,
        clips,
        recordings,
        catalogue,
        refusals,
        speakers,
        people,
        operations,
        turns,
        transcripts,
        reports,
    ):
        app.include_router(routes.router)
    mimetypes.add_type("text/javascript", ".js")  # The Windows registry often says text/plain.
    app.mount("/web", StaticFiles(directory=_WEB))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_WEB / "index.html")

    return app


def app_from_environment() -> FastAPI:
    """What uvicorn calls in each API process."""
    log_as_json()
    return create_app(Archive(serving=True))
