"""Yahoo's chart API on loopback. It replays recorded replies, and whatever a test puts in their place."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from tests.support import real_data

NOT_FOUND = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data found"}}}


def recorded(name):
    return json.loads(real_data(f"yahoo/{name}.json").read_text())


class Yahoo(BaseHTTPRequestHandler):
    def do_GET(self):
        path, server = urlsplit(self.path).path, self.server
        status, body = (200, "crumb") if path.endswith("getcrumb") else (404, NOT_FOUND)
        if "/chart/" in path:
            ticker = unquote(path.rpartition("/")[2])
            server.requests[ticker] += 1
            if server.faults.get(ticker):
                status, body = server.faults[ticker].pop(0)
            elif ticker in server.replies:
                status, body = 200, server.replies[ticker]
        if status is None:
            return  # the connection is dropped
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def running_yahoo():
    """`replies` are by ticker. `faults` are each ticker's (status, body) to be served first."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Yahoo) as server:
        server.replies, server.faults, server.requests = {}, {}, Counter()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
