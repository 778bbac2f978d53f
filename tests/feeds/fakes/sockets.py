"""A stand-in for Polymarket's market and sports sockets, whose order books the CLOB stand-in serves too."""

import asyncio
import json
import os
import threading
import time
from contextlib import suppress

from websockets.asyncio.server import broadcast, serve
from websockets.exceptions import ConnectionClosed


class FakeSockets:
    """Use it inside the block of `services`, which restores the environment. Any thread may call it."""

    def __init__(self, services):
        self.refusal_status = None
        self.is_frozen = False  # it still answers heartbeats and subscriptions
        self.answers_pings = True
        self.sequence_numbers = None  # a dict by token id, to send them
        self.epoch = "first"
        self.requests = []  # the frames that the clients sent
        self.subscriptions = {}  # token ids, by market connection
        self.sports_connections = set()
        self._services, self._books, self._lock = services, {}, threading.RLock()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = asyncio.run_coroutine_threadsafe(self._start_server(), self._loop).result()
        url = f"ws://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        os.environ["MATCHVOL_POLYMARKET_SOCKET_URL"] = f"{url}/ws/market"
        os.environ["MATCHVOL_POLYMARKET_SPORTS_URL"] = f"{url}/ws"
        self._services.canned_responses["/books"] = lambda request: [
            self._encode_book(entry["token_id"]) for entry in request.json()
        ]
        return self

    def __exit__(self, *exception):
        self.drop_connections()
        self._loop.call_soon_threadsafe(self._server.close)
        asyncio.run_coroutine_threadsafe(self._server.wait_closed(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def get_book(self, token_id):
        """Return the shares by price, under BUY and SELL."""
        with self._lock:
            if token_id not in self._books:
                book = self._services.polymarket.build_book(token_id)
                self._books[token_id] = {
                    side: {float(level["price"]): float(level["size"]) for level in book[key]}
                    for side, key in (("BUY", "bids"), ("SELL", "asks"))
                }
            return self._books[token_id]

    def change_level(self, token_id, side, price, size, is_sent=True):
        with self._lock:
            book = self.get_book(token_id)
            book[side][price] = size
            if not size:
                del book[side][price]
            if self.sequence_numbers is not None:
                self.sequence_numbers[token_id] = self.sequence_numbers.get(token_id, 0) + 1
            bid, ask = max(book["BUY"], default=0), min(book["SELL"], default=1)
            changes = [
                {"asset_id": key, "side": each_side, "price": f"{each_price:g}", "size": f"{size:.2f}"}
                | {"best_bid": f"{best_bid:g}", "best_ask": f"{best_ask:g}", "hash": "0" * 40}
                for key, each_side, each_price, best_bid, best_ask in (
                    (f"no:{token_id}", "SELL" if side == "BUY" else "BUY", 1 - price, 1 - ask, 1 - bid),
                    (token_id, side, price, bid, ask),
                )
            ]
            message = {"event_type": "price_change", "price_changes": changes} | self._get_common_fields(
                token_id
            )
            if is_sent and not self.is_frozen:
                self.send_market_frame(token_id, json.dumps(message))

    def send_market_frame(self, token_id, frame):
        connections = [each for each, token_ids in list(self.subscriptions.items()) if token_id in token_ids]
        self._loop.call_soon_threadsafe(broadcast, connections, frame)

    def send_score(self, game, **fields):
        state = {"gameId": 90_000_000 + game.id, "leagueAbbreviation": game.league, "period": "1H"}
        state |= {
            "score": "{}-{}".format(*game.score),
            "elapsed": f"{game.minute:.0f}",
            "live": True,
            "ended": False,
        }
        self.send_sports_frame(json.dumps(state | fields))

    def send_sports_frame(self, frame):
        self._loop.call_soon_threadsafe(broadcast, self.sports_connections, frame)

    def drop_connections(self):
        for connection in [*self.subscriptions, *self.sports_connections]:
            self._loop.call_soon_threadsafe(connection.transport.abort)

    async def _start_server(self):
        def refuse_upgrade(connection, request):
            return self.refusal_status and connection.respond(self.refusal_status, "refused")

        return await serve(self._handle_connection, "127.0.0.1", 0, process_request=refuse_upgrade)

    async def _handle_connection(self, connection):
        if connection.request.path == "/ws":
            self.sports_connections.add(connection)
        with suppress(ConnectionClosed):
            async for frame in connection:
                self.requests.append(frame if frame in ("PING", "pong") else json.loads(frame))
                if frame == "PING" and self.answers_pings:
                    await connection.send("PONG")
                elif frame not in ("PING", "pong"):
                    self._handle_request(connection, json.loads(frame))
        self.subscriptions.pop(connection, None)
        self.sports_connections.discard(connection)

    def _handle_request(self, connection, request):
        with self._lock:
            token_ids = self.subscriptions.setdefault(connection, set())
            if request.get("operation") == "unsubscribe":
                token_ids -= set(request["assets_ids"])
                return
            books = [self._encode_book(key) for key in request["assets_ids"] if key not in token_ids]
            token_ids |= set(request["assets_ids"])
            frame = json.dumps([book | {"event_type": "book"} for book in books])
            self._loop.call_soon_threadsafe(broadcast, [connection], frame)

    def _encode_book(self, token_id):
        with self._lock:
            bids, asks = (
                [
                    {"price": f"{price:g}", "size": f"{size:.2f}"}
                    for price, size in sorted(levels.items(), reverse=side == "SELL")
                ]
                for side, levels in self.get_book(token_id).items()
            )
            return {"asset_id": token_id, "bids": bids, "asks": asks} | self._get_common_fields(token_id)

    def _get_common_fields(self, token_id):
        fields = {"market": "0x" + "0" * 64, "timestamp": f"{time.time() * 1000:.0f}"}
        if self.sequence_numbers is not None:
            fields |= {"epoch": self.epoch, "seq": str(self.sequence_numbers.get(token_id, 0))}
        return fields
