"""The loopback server of the fakes, and the faults that it can inject."""

import fnmatch
import gzip
import json
import os
import socket
import struct
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import parse_qs, parse_qsl, urlsplit

from tests.feeds.fakes.betfair import FakeBetfair
from tests.feeds.fakes.bookmakers import FakeApiFootball, FakeOddsApi
from tests.feeds.fakes.espn import FakeEspn
from tests.feeds.fakes.polymarket import FakePolymarket

FAULTS = (500, 503, 429, "html", "cut", "reset", "empty", "null", "silence", "huge", "bomb")
KEYS = {
    "BETFAIR_USERNAME": "tester",
    "BETFAIR_PASSWORD": "pass w&rd-1",
    "BETFAIR_APP_KEY": "app-key-2",
    "ODDS_API_KEY": "odds-key-3",
    "API_FOOTBALL_KEY": "football-key-4",
}
_BASE_PATHS = {
    "POLYMARKET": "/polymarket",
    "ESPN": "/espn",
    "BETFAIR": "/betfair",
    "ODDS_API": "/odds-api",
    "API_FOOTBALL": "/api-football",
}


@dataclass
class Request:
    path: str
    query: dict
    headers: object
    body: bytes
    target: str  # as sent; a request to a proxy has the whole URL

    def get_values(self, name):
        """Return every value of a repeated query parameter."""
        return parse_qs(urlsplit(self.target).query).get(name, [])

    def json(self):
        return json.loads(self.body)


class FakeServices:
    def __init__(self):
        self.games = []
        self.requests = deque(maxlen=2000)
        self.polymarket = FakePolymarket(self.games)
        self.espn = FakeEspn(self.games)
        self.betfair = FakeBetfair(self.games, KEYS)
        self.odds_api = FakeOddsApi(self.games, KEYS["ODDS_API_KEY"])
        self.api_football = FakeApiFootball(self.games, KEYS["API_FOOTBALL_KEY"])
        self.retry_after = "0"
        self.choose_fault = lambda request: None  # may return a fault for any request
        self.canned_responses = {}  # by path substring: a body, or a function of the request that returns one
        self._faults = {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.services = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {f"MATCHVOL_{name}_URL": self.url + base for name, base in _BASE_PATHS.items()}
        self.environment |= {f"MATCHVOL_{name}": key for name, key in KEYS.items()}

    def __enter__(self):
        self._environment_patch = patch.dict(os.environ)
        self._environment_patch.start()
        # The variable of a service's component would take precedence.
        for name in fnmatch.filter(os.environ, "MATCHVOL_*_URL"):
            del os.environ[name]
        os.environ.update(self.environment)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
        self._environment_patch.stop()

    def add_game(self, game):
        self.games.append(game)
        return game

    def inject_faults(self, substring, *faults):
        """Inject one of `faults` into each of the next requests whose path contains `substring`."""
        self._faults.setdefault(substring, deque()).extend(faults)

    def count_pending_faults(self):
        return sum(map(len, self._faults.values()))

    def get_requests(self, substring):
        return [request for request in list(self.requests) if substring in request.path]

    def pop_fault(self, request):
        for substring, faults in list(self._faults.items()):
            with suppress(IndexError):
                if substring in request.path:
                    return faults.popleft()
        return self.choose_fault(request)

    def handle_request(self, request):
        """Return the response's status, body and headers."""
        for substring, body in list(self.canned_responses.items()):
            if substring in request.path:
                return 200, body(request) if callable(body) else body, {}
        _, name, rest = f"{request.path}/".split("/", 2)
        service = getattr(self, name.replace("-", "_"), None) if f"/{name}" in _BASE_PATHS.values() else None
        result = service.handle_request(f"/{rest}".rstrip("/"), request) if service else None
        if result is None:
            return 404, {"error": "not found"}, {}
        return (*result, {})[:3] if isinstance(result, tuple) else (200, result, {})


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, ValueError):  # the client has disconnected, or a fault has closed the socket
            super().handle()

    def do_GET(self):
        services, url = self.server.services, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(url.path, dict(parse_qsl(url.query)), self.headers, body, self.path)
        services.requests.append(request)
        if fault := services.pop_fault(request):
            self._inject_fault(fault, services)
        else:
            status, response, headers = services.handle_request(request)
            body = response if isinstance(response, bytes) else json.dumps(response).encode()
            self._send_response(status, body, headers)

    do_POST = do_GET

    def _send_response(self, status, body, headers=None, length=None):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _inject_fault(self, fault, services):
        if isinstance(fault, int):
            self._send_response(fault, b"{}", {"Retry-After": services.retry_after} if fault == 429 else {})
        elif fault in ("html", "empty", "null"):
            self._send_response(
                200, {"html": b"<html>Sign in to the Wi-Fi</html>", "empty": b"", "null": b"null"}[fault]
            )
        elif fault == "bomb":
            self._send_response(200, gzip.compress(bytes(40_000_000), 1), {"Content-Encoding": "gzip"})
        else:
            self.close_connection = True
            if fault == "cut":
                self._send_response(200, b'[{"asset_id": "1', length=5000)
            elif fault == "huge":
                self._send_response(200, b"[", length=10**12)
                while True:
                    self.wfile.write(bytes(1_000_000))
            elif fault == "silence":
                self.rfile.read(1)  # until the client times out
            else:
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.rfile.close()
                self.connection.close()

    def log_message(self, *arguments):
        pass
