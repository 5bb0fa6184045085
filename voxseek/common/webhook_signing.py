"""The symmetric signatures of the Standard Webhooks specification: HMAC-SHA256, version 1."""

import base64
import hmac

MAKE_A_SECRET = (
    """python3 -c "import base64, os; print('whsec_' + base64.b64encode(os.urandom(32)).decode())\""""
)

_SHORTEST_KEY = 16


def signing_keys(secrets: str) -> list[bytes]:
    """Several secrets, with spaces between them, let a receiver change over without a gap."""
    try:
        encoded = [secret.removeprefix("whsec_").rstrip("=") for secret in secrets.split()]
        keys = [base64.b64decode(text + "=" * (-len(text) % 4), validate=True) for text in encoded]
    except ValueError:
        keys = []
    if min(map(len, keys), default=0) < _SHORTEST_KEY:
        raise ValueError(
            f"--webhook needs VOXSEEK_WEBHOOK_SECRET: whsec_ and then {_SHORTEST_KEY} or more random bytes in"
            f" base64. Make one with: {MAKE_A_SECRET}"
        )
    return keys


def signed_headers(keys: list[bytes], event_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    content = f"{event_id}.{timestamp}.".encode() + body
    signatures = (base64.b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys)
    return {
        "webhook-id": event_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }
