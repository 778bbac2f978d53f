"""Polymarket's market socket: connections that all the watched matches share."""

import asyncio
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

import msgspec
from msgspec import Raw
lazy from websockets.asyncio.client import ClientConnection
lazy from websockets.exceptions import ConnectionClosed

from ...transport.decoding import try_decode_json
from ...transport.errors import FeedError
from ...transport.http import HttpClient
from ...transport.websocket import get_socket_url, maintain_connection, open_socket
from .match_books import MarketMessage, MatchBooks, PriceChange, Token

MAX_TOKENS_PER_CONNECTION = 200
PING_INTERVAL_SECONDS = 10.0
MIN_SUBSCRIBE_INTERVAL_SECONDS = 0.5  # bounds the cost of a server whose every message has a gap


def get_market_socket_url() -> str:
    default_url = "wss://ws-subscriptions-clob.polymarket.com/ws/market"
    return get_socket_url(default_url, "POLYMARKET_SOCKET", "POLYMARKET", "POLYMARKET_CLOB", "CLOB")


class SocketListener(Protocol):
    def on_socket_failure(self, match: MatchBooks, reason: str) -> None: ...

    def on_missing_snapshot(self, match: MatchBooks) -> None:
        """A book has a gap, and subscribing again has not repaired it."""

    def on_invalid_message(self, match: MatchBooks) -> None: ...


class MarketSocket:
    def __init__(self, http: HttpClient, listener: SocketListener) -> None:
        self._http, self._listener = http, listener
        self._connections: list[_Connection] = []

    def set_tokens(self, match: MatchBooks, tokens: Iterable[Token]) -> None:
        """Subscribe to `tokens`, and unsubscribe from any other tokens of `match`."""
        new_tokens = {token.id: token for token in tokens}
        for connection in self._connections:
            for token in [each for each in connection.tokens.values() if each.match is match]:
                if new_tokens.get(token.id) is token:
                    del new_tokens[token.id]
                else:
                    connection.remove_token(token)
        for token in new_tokens.values():
            connection = (
                next((each for each in self._connections if each.has_capacity), None)
                or self._open_connection()
            )
            connection.add_token(token)
        for connection in [each for each in self._connections if not each.tokens]:
            self._connections.remove(connection)
            connection.task.cancel()

    def reconnect_match(self, match: MatchBooks, reason: str) -> None:
        for connection in self._connections:
            if match in connection.matches:
                connection.abort_connection(reason)

    async def wait_for_book(self, token_ids: list[str]) -> None:
        """Subscribe on a separate connection, and raise FeedError unless it sends a book."""
        async with open_socket(self._http, get_market_socket_url()) as socket:
            await socket.send(_encode_first_request(token_ids[:MAX_TOKENS_PER_CONNECTION]), text=True)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._http.timing.read_timeout):
                    while True:
                        messages = _decode_frame(await socket.recv(decode=False))
                        if any(message and message.event_type == "book" for message in messages):
                            return
        raise FeedError("no book was sent")

    def _open_connection(self) -> _Connection:
        self._connections.append(connection := _Connection(self._http, self._listener))
        return connection


class _Connection:
    def __init__(self, http: HttpClient, listener: SocketListener) -> None:
        self.tokens: dict[str, Token] = {}
        self._http, self._listener = http, listener
        self._socket: ClientConnection | None = None
        self._abort_reason = ""
        self._subscribed_ids: set[str] = set()
        self._outdated_ids: set[str] = set()  # subscribed to, but in need of a new snapshot
        self._has_pending_request = asyncio.Event()
        self._frame_time = -math.inf
        self.task = asyncio.create_task(
            maintain_connection(http, get_market_socket_url(), self._read_frames, self._report_failure)
        )

    @property
    def has_capacity(self) -> bool:
        return len(self.tokens) < MAX_TOKENS_PER_CONNECTION

    @property
    def matches(self) -> set[MatchBooks]:
        return {token.match for token in self.tokens.values()}

    def add_token(self, token: Token) -> None:
        self.tokens[token.id], token.is_connected = token, self._socket is not None
        self._request_snapshot(token)

    def remove_token(self, token: Token) -> None:
        del self.tokens[token.id]
        token.is_connected = token.is_synchronized = False
        self._has_pending_request.set()

    def abort_connection(self, reason: str) -> None:
        if self._socket:
            self._abort_reason = reason
            self._socket.transport.abort()

    def _request_snapshot(self, token: Token) -> None:
        token.is_synchronized = False
        self._outdated_ids.add(token.id)
        self._has_pending_request.set()

    def _report_failure(self, error: FeedError, retry_at: float) -> None:
        reason, self._abort_reason = self._abort_reason or str(error), ""
        for match in self.matches:
            self._listener.on_socket_failure(match, reason)

    def _set_socket(self, socket: ClientConnection | None) -> None:
        self._socket, self._frame_time = socket, time.monotonic()
        for token in self.tokens.values():
            token.is_connected, token.is_synchronized, token.seq = socket is not None, False, None
        for match in self.matches:
            match.has_snapshot = False

    async def _read_frames(self, socket: ClientConnection) -> None:
        self._subscribed_ids, self._outdated_ids = set(self.tokens), set()
        await socket.send(_encode_first_request(list(self.tokens)), text=True)
        self._set_socket(socket)
        tasks = [asyncio.create_task(send(socket)) for send in (self._send_requests, self._send_pings)]
        try:
            while True:
                frame = await socket.recv(decode=False)
                self._frame_time = time.monotonic()
                for message in _decode_frame(frame):
                    self._dispatch_message(message)
        finally:
            for task in tasks:
                task.cancel()
            for match in self.matches:
                match.flush_update()
            self._set_socket(None)

    def _dispatch_message(self, message: MarketMessage | None) -> None:
        if message is None:
            for match in self.matches:
                self._listener.on_invalid_message(match)
        elif message.event_type == "price_change":
            changes_by_id: dict[str, list[PriceChange]] = {}
            for change in message.price_changes or ():
                if change.asset_id in self.tokens:
                    changes_by_id.setdefault(change.asset_id, []).append(change)
            for token_id, changes in changes_by_id.items():
                token = self.tokens[token_id]
                if not token.match.apply_changes(token, changes, message):
                    self._request_snapshot(token)
        elif message.event_type == "book" and (book_token := self.tokens.get(message.asset_id or "")):
            book_token.match.apply_snapshot(book_token, message)

    async def _send_requests(self, socket: ClientConnection) -> None:
        """A token is resynchronized by subscribing again, and by a poll if that gives no snapshot."""
        with suppress(ConnectionClosed):
            while await self._has_pending_request.wait():
                self._has_pending_request.clear()
                kept_ids = (self._subscribed_ids & self.tokens.keys()) - self._outdated_ids
                old_ids, new_ids = self._subscribed_ids - kept_ids, self.tokens.keys() - kept_ids
                self._subscribed_ids, self._outdated_ids = set(self.tokens), set()
                for operation, token_ids in (("unsubscribe", old_ids), ("subscribe", new_ids)):
                    if token_ids:
                        request = {"operation": operation, "assets_ids": sorted(token_ids)}
                        await socket.send(msgspec.json.encode(request), text=True)
                await self._http.sleep(MIN_SUBSCRIBE_INTERVAL_SECONDS)
                tokens = filter(None, map(self.tokens.get, (old_ids & new_ids) - self._outdated_ids))
                for match in {token.match for token in tokens if not token.is_synchronized}:
                    self._listener.on_missing_snapshot(match)

    async def _send_pings(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            while time.monotonic() - self._frame_time < self._http.timing.heartbeat_timeout:
                await self._http.sleep(PING_INTERVAL_SECONDS)
                await socket.send("PING")
            self.abort_connection("no reply to heartbeats")


def _encode_first_request(token_ids: list[str]) -> bytes:
    return msgspec.json.encode({"type": "market", "assets_ids": token_ids, "custom_feature_enabled": False})


def _decode_frame(frame: bytes) -> list[MarketMessage | None]:
    """Return None for each malformed message."""
    if message := try_decode_json(frame, MarketMessage):
        return [message]
    items = [] if frame.strip() in (b"PONG", b"") else try_decode_json(frame, list[Raw])
    return [None] if items is None else [try_decode_json(item, MarketMessage) for item in items]
