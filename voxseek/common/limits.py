"""The stated limits. Input past one is refused."""

from voxseek.errors import TooLarge

RECORDING_SECONDS = 24 * 3600
RECORDING_BYTES = 8 * 2**30
QUERY_SECONDS = 10 * 60
QUERY_BYTES = 2**30
CHANNELS = 64
DOCUMENT_BYTES = 2**24  # of turns, or of a transcript
VOICES = 500  # that users may give one recording
HITS = 1000
NAME_LENGTH = 1024
METADATA_KEYS = 64
METADATA_VALUES = 100  # of one key
METADATA_KEY_LENGTH = 100
METADATA_VALUE_LENGTH = 10_000


def refuse_above(max_bytes: int, size: int) -> None:
    if size > max_bytes:
        limit = f"{max_bytes / 2**30:g} GB" if max_bytes >= 2**30 else f"{max_bytes / 2**20:g} MB"
        raise TooLarge(f"The file is larger than the limit of {limit}.")
