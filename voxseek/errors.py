"""Errors that users can act on. Each has a stable `code`, the same in Python and over HTTP."""

from typing import ClassVar


class VoxseekError(Exception):
    code: ClassVar[str] = "error"
    status: ClassVar[int] = 400


class InvalidInput(VoxseekError):
    code, status = "invalid_input", 422


class UnreadableAudio(VoxseekError):
    code, status = "unreadable_audio", 422


class NotEnoughSpeech(VoxseekError):
    code, status = "not_enough_speech", 422


class TooLong(VoxseekError):
    code, status = "too_long", 422


class TooLarge(VoxseekError):
    code, status = "too_large", 413


class TooSlow(VoxseekError):
    code, status = "too_slow", 408


class InvalidModel(VoxseekError):
    code, status = "invalid_model", 422


class NotFound(VoxseekError):
    code, status = "not_found", 404


class AudioGone(VoxseekError):
    code, status = "audio_gone", 410


class Conflict(VoxseekError):
    code, status = "conflict", 409


class Unauthorized(VoxseekError):
    code, status = "unauthorized", 401


class Forbidden(VoxseekError):
    code, status = "forbidden", 403


class Overloaded(VoxseekError):
    code, status = "overloaded", 429


class Unavailable(VoxseekError):
    code, status = "unavailable", 503


def error_from(code: str, message: str) -> VoxseekError:
    """Rebuild an error that was stored or sent as its code and message."""
    kinds = {kind.code: kind for kind in VoxseekError.__subclasses__()}
    return kinds.get(code, VoxseekError)(message)
