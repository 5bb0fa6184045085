"""A real MinIO on loopback, and a proxy before it that counts requests and can misbehave."""

import http.client
import os
import re
import secrets
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY_ID, SECRET = "tests-key-id", "tests-secret-key"
# With these, boto3 never turns to Amazon's hosts, a metadata service or the developer's own files.
ENVIRONMENT = {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:0",
    "AWS_ACCESS_KEY_ID": KEY_ID,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_MAX_ATTEMPTS": "1",
}
# MinIO refuses "//" in a key, which S3 allows. The proxy has it stored as this.
_TWO_SLASHES = "/--/"


@contextmanager
def minio(program, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"ROOT_USER": KEY_ID, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
    command = [
        program,
        "server",
        "--quiet",
        "--address",
        f"127.0.0.1:{port}",
        "--certs-dir",
        folder / "certs",
    ]
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}
    with subprocess.Popen([*command, folder / "data"], env=environment) as server:
        try:
            while not _is_up(port):
                assert server.poll() is None, "MinIO did not start."
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


def _is_up(port):
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    return False


@cache
def _client(port):
    import boto3

    keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
    return boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", **keys)


class Bucket:
    """Its own requests bypass the proxy."""

    def __init__(self, port):
        self.client, self.name, self.proxy = _client(port), f"b{secrets.token_hex(6)}", Proxy(port)
        self.url = f"s3://{self.name}"
        self.client.create_bucket(Bucket=self.name)

    def __enter__(self):
        threading.Thread(target=self.proxy.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.proxy.shutdown()
        self.proxy.server_close()

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key.replace("//", _TWO_SLASHES), Body=content)
        return f"{self.url}/{key}"

    def remove(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def move(self, key, to):
        self.client.copy_object(Bucket=self.name, Key=to, CopySource={"Bucket": self.name, "Key": key})
        self.remove(key)

    def listed(self):
        return [entry["Key"] for entry in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]


class Proxy(ThreadingHTTPServer):
    """`fault(kind)` is asked about each request, whose kind is LIST or its method. It answers:

    None to pass it on, "away" to hang up, "cut" to hang up halfway through the reply, or an S3 error code.
    """

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream, self.url = upstream, f"http://127.0.0.1:{self.server_port}"
        self.fault, self.page_size = lambda kind: None, 1000
        self.requests, self.bytes_read = [], 0

    def reset(self):
        self.fault, self.requests, self.bytes_read = lambda kind: None, [], 0

    def fail(self, fault, *, kind=None, after=0, times=float("inf")):
        seen = []

        def decide(this):
            if kind not in (None, this):
                return None
            seen.append(this)
            return fault if after < len(seen) <= after + times else None

        self.fault = decide

    def handle_error(self, *_):
        """Clients hang up."""


class _Relay(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def relay(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind = "LIST" if "list-type=2" in self.path else self.command
        proxy.requests.append(kind)
        fault = proxy.fault(kind)
        self.close_connection = fault in ("away", "cut")
        if fault == "away":
            return
        if fault in (None, "cut"):
            status, headers, content = self.forward(kind, body)
        else:  # As S3 does, it repeats the key's id.
            status, headers = 503 if fault == "SlowDown" else 403, []
            content = f"<Error><Code>{fault}</Code><Message>Not for {KEY_ID}</Message></Error>".encode()
        proxy.bytes_read += len(content) * (kind == "GET")
        self.send_response_only(status)
        for name, value in [*headers, ("Content-Length", len(content))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def forward(self, kind, body):
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        path, headers = self.path, dict(self.headers)
        changed = path.replace("//", _TWO_SLASHES).replace("%2F%2F", _TWO_SLASHES.replace("/", "%2F"))
        if kind == "LIST" and "max-keys" not in path and self.server.page_size != 1000:
            changed += f"&max-keys={self.server.page_size}"
        if changed != path:
            request = AWSRequest(self.command, self.server.url + changed, headers)
            S3SigV4Auth(Credentials(KEY_ID, SECRET), "s3", "us-east-1").add_auth(request)
            headers = dict(request.headers)
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream)) as connection:
            connection.request(self.command, changed, body, headers)
            reply = connection.getresponse()
            content = reply.read()
        if kind == "LIST":
            content = re.sub(
                rb"<Key>[^<]*", lambda key: key[0].replace(_TWO_SLASHES.encode(), b"//"), content
            )
        own = ("content-length", "transfer-encoding", "connection")
        return reply.status, [one for one in reply.getheaders() if one[0].lower() not in own], content

    def log_message(self, *_):
        pass
