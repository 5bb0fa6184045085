"""A webhook's receiver on loopback, which checks every request with the specification's own library."""

import base64
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """`answer` takes the handler and gives a status, a status with headers, or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.secret, self.answer = SECRET, lambda _request: 204
        self.requests, self.accepted, self.unverified = [], [], []

    def events(self, recording_id=None):
        """What it accepted, in order, without repeats."""
        once = {event["id"]: event for event in list(self.accepted)}
        return [event for event in once.values() if recording_id in (None, event["data"]["recording_id"])]

    def types(self, recording_id=None):
        return [event["type"] for event in self.events(recording_id)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        server, length = self.server, int(self.headers["content-length"])
        body = self.rfile.read(length)
        self.close_connection = True
        if len(body) < length:  # Its sender was killed.
            return None
        try:
            self.event = Webhook(server.secret).verify(body, dict(self.headers))
        except WebhookVerificationError:
            server.unverified.append(body)
            return self._reply(401, {})
        self.event["id"] = self.headers["webhook-id"]
        server.requests.append({"path": self.path, "headers": self.headers, "body": body, **self.event})
        if answer := server.answer(self):
            status, headers = answer if isinstance(answer, tuple) else (answer, {})
            if status < 300:
                server.accepted.append(self.event)
            self._reply(status, headers)
        return None

    def _reply(self, status, headers):
        self.close_connection = False
        self.send_response(status)
        for name, value in ({"content-length": "0"} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
