"""Requests to S3 and its like, through boto3, which is imported only here and only when it is needed.

Objects go by their URL, `s3://bucket/key`, with the key as it is: nothing in it is escaped or normalised.
"""

import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from voxseek.errors import AudioGone, InvalidInput, Unavailable

SCHEME = "s3://"

_URL = re.compile(r"s3://([A-Za-z0-9][A-Za-z0-9._-]*)(?:/([^\0\ud800-\udfff]*))?")
_ATTEMPTS, _CONNECT_SECONDS, _READ_SECONDS = 5, 5, 30
_NANOSECONDS = 10**9
_CHANGED = "The object was replaced or removed while it was being read."
# What concerns one object. Any other error says nothing about it.
_GONE = {
    "NoSuchKey": _CHANGED,
    "InvalidRange": _CHANGED,
    "AccessDenied": "The credentials may list the object, but not read it.",
    "InvalidObjectState": "The object is in an archive tier. Restore it in the store first.",
}
_HINTS = {
    "NoCredentialsError": "No credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,"
    " or AWS_PROFILE.",
    "NoSuchBucket": "There is no such bucket: check its name, and AWS_ENDPOINT_URL.",
    **dict.fromkeys(
        ("AccessDenied", "ExpiredToken", "InvalidAccessKeyId", "InvalidRequest", "SignatureDoesNotMatch"),
        "Check the credentials, and what they and the bucket allow.",
    ),
    **dict.fromkeys(("SlowDown", "503", "429"), "The store is throttling requests. Try again later."),
    "ValueError": "Check the AWS_* settings. AWS_ENDPOINT_URL starts with http:// or https://.",
    "ProfileNotFound": "Check AWS_PROFILE.",
}
_creating = threading.Lock()


class BucketUnavailable(Unavailable):
    """The store gave no answer about the object, which may well be there."""


class Denied(BucketUnavailable):
    """The store is up, but does not allow the request."""


class Listed(NamedTuple):
    url: str
    size: int
    changed: int  # its time in nanoseconds. Stores count whole seconds, so the rest is a hash of the ETag.


def split(url: str) -> tuple[str, str]:
    """The bucket and the key. A URL that is refused is not repeated, since it may hold credentials."""
    if not (found := _URL.fullmatch(url)):
        raise InvalidInput(
            "Write a bucket as s3://BUCKET/PREFIX. Its host goes in AWS_ENDPOINT_URL, and credentials in"
            " AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return found[1], found[2] or ""


def check_installed() -> None:
    if find_spec("boto3") is None:
        raise BucketUnavailable("Buckets need the s3 extra: pip install -e '.[s3]' in the checkout.")


def listing(prefix: str, *, deep: bool = True) -> Iterator[Listed]:
    """The objects whose URL starts so, in order. Folder markers are left out."""
    bucket, key = split(prefix)
    with _asking(bucket) as client:
        options = {} if deep else {"Delimiter": "/"}
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key, **options):
            entries = page.get("Contents", ())
            yield from (_listed(bucket, entry) for entry in entries if not entry["Key"].endswith("/"))


def first(prefix: str) -> Listed | None:
    """The first object whose URL starts so, even if it is a folder marker."""
    bucket, key = split(prefix)
    with _asking(bucket) as client:
        # A page may be empty and yet not the last.
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key, MaxKeys=1):
            for entry in page.get("Contents", ()):
                return _listed(bucket, entry)
    return None


def find(url: str) -> Listed | None:
    """It lists, since HEAD tells no missing object from a missing bucket, and may round times otherwise."""
    found = first(url) if split(url)[1] and not url.endswith("/") else None
    return found if found and found.url == url else None


def read(listed: Listed, start: int, end: int) -> bytes:
    """Some bytes of the object as it was listed."""
    bucket, key = split(listed.url)
    for _ in range(_ATTEMPTS):
        with _asking(bucket, gone=_GONE) as client:
            from botocore.exceptions import BotoCoreError

            reply = client.get_object(Bucket=bucket, Key=key, Range=f"bytes={start}-{end - 1}")
            # boto3 repeats a request only until its reply begins.
            with closing(reply["Body"]) as body, suppress(BotoCoreError):
                if _hashed(reply["ETag"]) != listed.changed % _NANOSECONDS:
                    raise AudioGone(_CHANGED)
                if reply["ContentLength"] != end - start:
                    raise BucketUnavailable(f"The store of {SCHEME}{bucket} does not serve ranges of bytes.")
                return bytes(body.read())
    raise BucketUnavailable(f"{SCHEME}{bucket} is out of reach: its replies break off.")


def put(source: Path, url: str) -> None:
    bucket, key = split(url)
    with _asking(bucket) as client, source.open("rb") as file:
        client.upload_fileobj(file, bucket, key)


def remove(url: str) -> None:
    """Remove an object, if it is there, with all its versions."""
    bucket, key = split(url)
    with _asking(bucket) as client:
        if client.delete_object(Bucket=bucket, Key=key).get("DeleteMarker"):  # It is only hidden.
            pages = client.get_paginator("list_object_versions").paginate(Bucket=bucket, Prefix=key)
            versions = pages.build_full_result()
            for kind in ("Versions", "DeleteMarkers"):
                for version in versions.get(kind, ()):
                    if version["Key"] == key:
                        client.delete_object(Bucket=bucket, Key=key, VersionId=version["VersionId"])


def abort_uploads(url: str) -> None:
    """Drop the parts that an interrupted `put` left, which no listing shows."""
    bucket, key = split(url)
    with _asking(bucket) as client:
        for upload in client.list_multipart_uploads(Bucket=bucket, Prefix=key).get("Uploads", ()):
            client.abort_multipart_upload(Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"])


def _listed(bucket: str, entry: Any) -> Listed:
    changed = int(entry["LastModified"].timestamp()) * _NANOSECONDS + _hashed(entry["ETag"])
    return Listed(f"{SCHEME}{bucket}/{entry['Key']}", entry["Size"], changed)


def _hashed(etag: str) -> int:
    return zlib.crc32(etag.removeprefix("W/").strip('"').encode()) % _NANOSECONDS


@contextmanager
def _asking(bucket: str, gone: dict[str, str] | None = None) -> Iterator[Any]:
    """Only the kind of an error is passed on: its text may hold a key's id, or an endpoint's password."""
    with _creating:
        check_installed()
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.parsers import ResponseParserError

    try:
        with _creating:
            client = _client()
        yield client
    except (BotoCoreError, ClientError, ResponseParserError, ValueError) as error:
        kind = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
        kind = kind if re.fullmatch(r"[\w.]{1,60}", kind or "") else type(error).__name__
        if gone and kind in gone:
            raise AudioGone(gone[kind]) from None
        if kind == "NoCredentialsError":  # They may be there next time.
            _client.cache_clear()
        hint = _HINTS.get(str(kind), "Check that the store is up, and AWS_ENDPOINT_URL.")
        is_denied = kind in ("AccessDenied", "InvalidRequest")  # MinIO says the latter of a locked object.
        problem = f"{SCHEME}{bucket} {'refuses the request' if is_denied else 'is out of reach'} ({kind})."
        raise (Denied if is_denied else BucketUnavailable)(f"{problem} {hint}") from None


@cache
def _client() -> Any:
    import boto3
    import botocore.session
    from botocore.config import Config

    session = botocore.session.get_session()
    config = Config(
        connect_timeout=_CONNECT_SECONDS,
        read_timeout=_READ_SECONDS,
        retries={"total_max_attempts": session.get_config_variable("max_attempts") or _ATTEMPTS},
        max_pool_connections=64,
    )
    return boto3.Session(botocore_session=session).client("s3", config=config)
