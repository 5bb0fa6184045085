"""Settings. Each is a keyword of `Archive`, a command-line flag and a `VOXSEEK_*` environment variable."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from voxseek.common.schedule import seconds_until_next
from voxseek.common.urls import URL_START, local_path
from voxseek.common.webhook_signing import signing_keys
from voxseek.files import s3
from voxseek.inputs import Input
from voxseek.runtime.machine import core_count

_Location = Annotated[Path, AfterValidator(lambda path: local_path(path).expanduser().absolute())]


def _not_a_file(folder: Path) -> Path:
    if folder.is_file():
        raise ValueError(f"{folder} is a file. Name the folder that holds the archive.")
    return folder


def _web_address(text: str) -> str:
    """The error leaves it out, as it may hold a password."""
    import httpx

    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16 and " " not in text:
            return text
    raise ValueError("it must be an http:// or https:// URL. `voxseek webhook remove` ends a webhook.")


def _prefix(url: str) -> str:
    s3.split(url)
    return url.removesuffix("/") + "/"


def _path_or_url(given: Any) -> Any:
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(text, str) or not text.strip() or "\n" in text or "\0" in text:
        raise ValueError("it must name a folder, or a bucket as s3://BUCKET/PREFIX")
    return text if URL_START.match(text) else str(Path(text).expanduser().absolute())


def _one_a_line(given: Any) -> Any:
    if isinstance(given, (str, os.PathLike)):
        return [line for line in os.fspath(given).split("\n") if line.strip()]
    return given


def _schedule(text: str) -> str:
    seconds_until_next(text, time.time())
    return text


_PathOrUrl = Annotated[str, BeforeValidator(_path_or_url)]


def variable(name: str) -> str:
    return f"VOXSEEK_{name.upper()}"


class Settings(Input):
    data: Annotated[_Location, AfterValidator(_not_a_file)] = Field(
        default_factory=lambda: platformdirs.user_data_path("voxseek", appauthor=False),
        description="Folder for the SQLite database, uploaded audio and caches. Default: your data folder.",
    )
    database: str | None = Field(
        default=None,
        repr=False,
        description="SQLAlchemy URL, such as postgresql://... Default: SQLite in --data.",
    )
    uploads: Annotated[str, AfterValidator(_prefix)] | None = Field(
        default=None, description="s3://BUCKET/PREFIX for the audio of new uploads. Default: in --data."
    )
    model: _Location | None = Field(
        default=None,
        description="A file from `voxseek train`. Default: the archive's model, or the packaged one.",
    )
    neural: str = Field(default="auto", description="auto, off, an ONNX file or folder, or hf:REPO/FILE.")
    segmentation: str = Field(
        default="auto", description="The network that settles who speaks when, given like --neural."
    )
    host: str = Field(
        default="127.0.0.1", description="Address to listen on. Any but loopback needs an API key."
    )
    port: int = Field(default=8000, ge=1, le=65535, description="Port to listen on.")
    api_key: str | None = Field(
        default=None, min_length=16, repr=False, description="An admin key, beside those of `voxseek keys`."
    )
    proxy_host: str | None = Field(
        default=None,
        description="Host name under which a reverse proxy reaches the loopback port. Needs a key.",
    )
    processes: int = Field(default=1, ge=1, description="API processes.")
    max_requests: int = Field(
        default=64, ge=1, description="Requests with audio that one API process takes at once."
    )
    max_queue: int = Field(default=100_000, ge=1, description="Uploads that may wait for a worker.")
    workers: int = Field(
        default_factory=core_count, ge=0, description="Indexing workers. Default: one a core."
    )
    threads: int = Field(default_factory=core_count, ge=1, description="Search threads. Default: one a core.")
    lease: float = Field(default=30, gt=0, description="Seconds until a silent worker's job goes to another.")
    patience: float = Field(
        default=120, gt=0, description="Seconds without progress until decoding counts as hung."
    )
    keep_audio: float | None = Field(default=None, ge=0, description="Days until uploaded audio is erased.")
    keep_prints: float | None = Field(
        default=None, gt=0, description="Days until a recording is erased whole."
    )
    compaction: Literal["auto", "off"] = Field(
        default="auto", description="auto or off: rewrite the database after erasures, so that none lingers."
    )
    ray: str | None = Field(default=None, description="Address of a Ray cluster that indexes and scans.")
    auto_index: Annotated[tuple[_PathOrUrl, ...], BeforeValidator(_one_a_line)] = Field(
        default_factory=tuple, description="A folder or s3:// prefix to index on a schedule. Repeat for more."
    )
    auto_index_schedule: Annotated[str, AfterValidator(_schedule)] = Field(
        default="10m", description="The pause between runs (30s, 10m, 6h, 7d), or a time of day (02:30)."
    )
    auto_index_metadata: _PathOrUrl | None = Field(default=None, description="As `voxseek index --metadata`.")
    auto_index_dates: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="As `voxseek index --dates`."
    )
    webhook: Annotated[str, AfterValidator(_web_address)] | None = Field(
        default=None, repr=False, description="A URL that gets events, signed with VOXSEEK_WEBHOOK_SECRET."
    )
    webhook_secret: str | None = Field(default=None, repr=False)  # It has no flag, which `ps` would show.

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.auto_index_metadata and len(self.auto_index) > 1:  # A row could match a file in each.
            raise ValueError(
                "--auto-index-metadata goes with one --auto-index. Name a folder above them all."
            )
        if self.webhook:
            signing_keys(self.webhook_secret or "")
        return self

    @classmethod
    def load(cls, **given: Any) -> Self:
        """What is given wins over the environment, and that over the defaults."""
        inherited = {name: text for name in cls.model_fields if (text := os.environ.get(variable(name)))}
        if inherited.get("port", "").startswith("tcp://"):  # Kubernetes sets it for a service named voxseek.
            del inherited["port"]
        chosen = {name: value for name, value in given.items() if value not in (None, ())}
        return cls.checked(**inherited | chosen)

    def environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        given = self.model_dump(exclude_unset=True, exclude_none=True)
        return {
            variable(name): "\n".join(value) if isinstance(value, tuple) else str(value)
            for name, value in given.items()
        }
