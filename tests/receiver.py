"""A webhook receiver on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

SECRET = "whsec_" + "c2VjcmV0" * 4
WORDS = {400: b"invalid_payload", 410: b"channel_is_archived"}  # as Slack has them


@contextmanager
def receiving():
    """It answers with the statuses in `refusals` first. `received` holds every request, `taken` the accepted."""
    state = SimpleNamespace(received=[], taken=[], refusals=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(length := int(self.headers["Content-Length"]))
            if len(body) < length:
                return
            status = state.refusals.pop(0) if state.refusals else 204
            request = SimpleNamespace(path=self.path, headers=dict(self.headers), body=body, json=json.loads(body))
            request.at_s, words = time.monotonic(), WORDS.get(status, b"")
            state.received.append(request)
            state.taken += [request] * (status == 204)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", str(len(words)))
            if status == 429:
                self.send_header("Retry-After", "2")
            self.end_headers()
            self.wfile.write(words)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield state
        finally:
            server.shutdown()
