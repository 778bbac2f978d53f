"""Replays a match's ticks over HTTP, in the format that `watch URL` reads."""

import math
import time
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate, pairwise
from urllib.parse import parse_qs, urlsplit

import msgspec
from msgspec.structs import replace

from ...model.errors import InputError
from ...model.ticks import Match, Tick
from ..storage.schema import encode_reply

HOST = "127.0.0.1"
MAX_QUOTES_PER_RESPONSE = 20_000  # about 2 MB
MAX_GAP_SECONDS = 60.0  # of match time; a longer gap between ticks is shortened to this
START_LEAD_SECONDS = 60.0  # before kick-off, when the replay starts; earlier ticks are available at once


class ReplayFeed:
    """Its clock starts at the first request, so that the first client misses no tick."""

    def __init__(self, match: Match, ticks: Iterable[Tick], speed: float) -> None:
        self.match, self._speed = match, speed
        self.ticks = _make_times_unique(list(ticks))
        self._times = [tick.time or 0.0 for tick in self.ticks]
        first_time = -math.inf if match.kickoff is None else match.kickoff - START_LEAD_SECONDS
        first_time = first_time if first_time < self._times[-1] else -math.inf
        gaps = (min(new - old, MAX_GAP_SECONDS) * (old >= first_time) for old, new in pairwise(self._times))
        self._release_offsets = list(accumulate(gaps, initial=0.0))
        self._start_time: float | None = None

    def build_response(self, since: float) -> bytes:
        self._start_time = self._start_time or time.monotonic()
        released_count = bisect_right(
            self._release_offsets, (time.monotonic() - self._start_time) * self._speed
        )
        start = end = bisect_right(self._times, since)
        quote_count = 0
        while end < released_count and quote_count < MAX_QUOTES_PER_RESPONSE:
            quote_count += 10 + sum(len(book.quotes) for book in self.ticks[end].books)
            end += 1
        body = msgspec.json.decode(
            encode_reply(self.match, self.ticks[start:end]), type=dict[str, msgspec.Raw]
        )
        flags = {"more": end < released_count, "finished": end == len(self.ticks), "replay": True}
        return msgspec.json.encode(body | flags)


def _make_times_unique(ticks: list[Tick]) -> list[Tick]:
    """A client requests the ticks after its last timestamp, so timestamps must strictly increase."""
    last_time = next((tick.time for tick in ticks if tick.time is not None), time.time()) - 1
    result = []
    for tick in ticks:
        if tick.time is None or tick.time <= last_time:
            tick = replace(tick, time=last_time + 0.001)
        result.append(tick)
        last_time = tick.time or 0.0
    return result


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 60
    server: ReplayServer

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client disconnected
            super().handle()

    def do_GET(self) -> None:
        try:
            since = float(parse_qs(urlsplit(self.path).query).get("since", ["-inf"])[0])
        except ValueError:
            self.send_error(400, "expected a Unix timestamp for the parameter since")
            return
        body = self.server.feed.build_response(since)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class ReplayServer(ThreadingHTTPServer):
    """Listens on loopback only. Port 0 selects a free port."""

    def __init__(self, feed: ReplayFeed, port: int) -> None:
        self.feed = feed
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise InputError(f"can't serve on port {port}: {error.strerror}; try another --port") from None

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_port}"
