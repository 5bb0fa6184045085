"""Where an ONNX model comes from: the pinned default, a file, a folder or a Hugging Face repository."""

import os
from pathlib import Path

from voxseek.errors import InvalidModel, Unavailable
from voxseek.neural.network import Network
from voxseek.neural.session import first_line

DEFAULT = (
    "hf:csukuangfj/speaker-embedding-models@0743f301363dec56491a490f6d6cbc9d67f9a3bf"
    "/3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
)
HUB_SECONDS = 10.0


def load_network(spec: str, *, threads: int) -> Network:
    """The speaker network that `spec` names: "auto", or as for `read_model`."""
    name, content = read_model(DEFAULT if spec == "auto" else spec, public=spec in ("auto", DEFAULT))
    return Network(content, name=name, threads=threads)


def read_model(spec: str, *, public: bool = False) -> tuple[str, bytes]:
    """The name and content of an ONNX file, the one in a folder, or "hf:OWNER/NAME[@REVISION]/FILE".

    For a `public` file the hub need not know who asks, and gets no token.
    """
    try:
        path = _fetched(spec, public) if spec.startswith("hf:") else _only_model(Path(spec).expanduser())
        return path.name, path.read_bytes()
    except OSError as error:
        raise Unavailable(f"Cannot read the neural model {spec}: {error.strerror}.") from error


def _only_model(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = [file for file in path.iterdir() if file.suffix.lower() == ".onnx" and file.name[0] != "."]
    if len(found) != 1:
        raise InvalidModel(f"The folder {path} must hold one .onnx file, but holds {len(found)}.")
    return found[0]


def download_url(spec: str) -> str:
    """Where a browser gets the file of an "hf:..." spec."""
    repository, revision, file = _hub_parts(spec)
    return f"https://huggingface.co/{repository}/resolve/{revision}/{file}"


def _hub_parts(spec: str) -> tuple[str, str, str]:
    parts = spec.removeprefix("hf:").split("/", 2)
    if not spec.startswith("hf:") or len(parts) != 3 or not all(parts):
        raise InvalidModel(f"{spec} must read hf:OWNER/NAME/FILE or hf:OWNER/NAME@REVISION/FILE.")
    name, _, revision = parts[1].partition("@")
    return f"{parts[0]}/{name}", revision or "main", parts[2]


def _fetched(spec: str, public: bool) -> Path:
    repository, revision, file = _hub_parts(spec)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read when huggingface_hub is imported.
    import huggingface_hub as hub

    from voxseek.neural.download_log import LoggedProgress

    token = False if public else None
    try:
        # A cached copy wins even over a newer one, which would have the whole archive embedded again.
        if isinstance(cached := hub.try_to_load_from_cache(repository, file, revision=revision), str):
            return Path(cached)
        # One attempt: left to itself, the download retries an absent hub for minutes.
        url = hub.hf_hub_url(repository, file, revision=revision)
        hub.get_hf_file_metadata(url, token=token, timeout=HUB_SECONDS)
        return Path(
            hub.hf_hub_download(repository, file, revision=revision, token=token, tqdm_class=LoggedProgress)
        )
    except Exception as error:  # The hub, its HTTP client and its Xet client each have their own errors.
        raise Unavailable(f"Cannot download {repository}/{file}: {first_line(error)}") from error
