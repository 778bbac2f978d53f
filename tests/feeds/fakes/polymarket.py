"""A stand-in for Polymarket's Gamma, CLOB and Data API."""

import json
import random
import time
import zlib
from collections import deque
from itertools import product

from .game import format_iso_time

DAY = 86_400
SERIES_IDS = {"epl": "10188", "lal": "10193", "mls": "10189", "nfl": "10187", "nba": "10345", "nor": "10362"}
RETENTION_DAYS = {60: 7, 300: 60, 1800: 90}  # by bucket size in seconds
HALF_SPREAD = 0.004


def build_slug(game):
    return f"{game.league}-h{game.id}-a{game.id}-{format_iso_time(game.kickoff)[:10]}"


class FakePolymarket:
    def __init__(self, games):
        self.games = games
        self.has_teams = True
        self.honours_include_markets = True
        self.max_listed_goals = 3
        self.fee_schedule = {"exponent": 1, "rate": 0.03}
        # An outcome that is less likely than this has no bid, and one of these asks. 1 stands for no ask.
        self.min_quoted_probability = 0.02
        self.idle_asks = (1, 0.08, 0.44)
        self.level_offsets = (0.05, 0.02, 0)  # from the best price, which is last
        self.bookless_picks = set()
        self.omits_missing_books = False  # otherwise a missing book fails the whole request
        self.history_page_size = 10_000
        self.history_bucket_seconds = None  # overrides the spacing of the points
        self.history_rate_limit = 200, 0.01  # requests, and seconds: 10 s at a time scale of 1,000
        self._history_request_times = deque(maxlen=200)
        self._tokens = {}  # by token id: the game, the pick and the market's key

    def handle_request(self, path, request):
        handler = {
            "/sports": self._list_sports,
            "/events/keyset": self._list_events,
            "/books": self._list_books,
            "/v2/prices-history": self._get_history,
            "/prices-history": self._get_clob_history,
        }.get(path)
        return handler(request) if handler else None

    def _list_sports(self, request):
        return [
            {"sport": code, "series": series_id, "ordering": "away" if code in ("nfl", "nba") else "home"}
            for code, series_id in SERIES_IDS.items()
        ]

    def _list_events(self, request):
        query, versions = request.query, request.get_values("version") or ["v1"]
        events = [
            event
            for game in list(self.games)
            if _matches_query(game, query)
            for event in (self._build_test_event(game), *self.build_events(game))
            if event["version"] in versions
            and query.get("slug", event["slug"]) == event["slug"]
            and ("parent_event_id" not in query or ("parentEventId" in event and "include_children" in query))
        ]
        if query.get("include_markets") == "false" and self.honours_include_markets:
            events = [{key: value for key, value in event.items() if key != "markets"} for event in events]
        page_size = min(int(query.get("limit", 20)), 100)
        if not (page := _paginate(events, query | {"version": versions}, "after_cursor", page_size)):
            return 422, {"error": "invalid cursor"}
        return {"events": page[0]} | ({"next_cursor": page[1]} if page[1] else {})

    def build_events(self, game):
        """Return the parent event, and then its children."""
        parent = self._build_parent(game)
        line = -1.5 if game.is_football else -game.spread
        line_markets = [
            self._build_market(
                game, "spreads", {game.home: ("home", line), game.away: ("away", -line)}, line
            ),
            self._build_market(game, "spreads", {game.away: ("away", -2.5), game.home: ("home", 2.5)}, -2.5),
            *(
                self._build_market(
                    game, "totals", {"Over": ("over", total), "Under": ("under", total)}, total
                )
                for total in ((1.5, 2.5, 3.5) if game.is_football else (47.5,))
            ),
        ]
        if not game.is_football:
            moneyline = self._build_market(game, "moneyline", {game.away: ("away",), game.home: ("home",)})
            first_half = self._build_market(game, "first_half_totals", {"Over": None, "Under": None}, 23.5)
            return [parent | {"markets": [*line_markets, first_half, moneyline]}]
        draw = f"Draw ({game.home} vs. {game.away})"
        results = {game.home: ("home",), draw: ("draw",), game.away: ("away",)}
        scores = {
            f"{game.home} {home} - {away} {game.away}": ("exact", home, away)
            for home, away in product(range(self.max_listed_goals + 1), repeat=2)
        } | {"Any Other Score": ("other", self.max_listed_goals)}
        children = {
            "first-half-exact-score": self._build_yes_no_markets(
                game, "soccer_exact_score", dict.fromkeys(scores)
            ),
            "more-markets": line_markets,
            "exact-score": self._build_yes_no_markets(game, "soccer_exact_score", scores),
        }
        return [
            parent | {"markets": self._build_yes_no_markets(game, "moneyline", results)},
            *(
                parent
                | {"id": f"{game.id}{index}", "slug": f"{parent['slug']}-{suffix}", "parentEventId": game.id}
                | {"title": f"{parent['title']} - {suffix}", "markets": markets}
                for index, (suffix, markets) in enumerate(children.items())
            ),
        ]

    def _build_parent(self, game):
        first, second = (game.home, game.away) if game.is_football else (game.away, game.home)
        teams = [{"name": game.away, "ordering": "away"}, {"name": game.home, "ordering": "home"}]
        return {
            "id": str(game.id),
            "slug": build_slug(game),
            "version": "v1" if game.version == "v1" else "v2",
            "gameId": 90_000_000 + game.id,
            "title": f"{first} vs. {second}",
            "startDate": format_iso_time(game.kickoff - 14 * DAY),
            "startTime": format_iso_time(game.kickoff),
            "live": game.has_started and game.status != "finished",
            "ended": game.status == "finished",
            "closed": game.status == "finished",
            "score": "9-9",  # stale in Gamma's cache, so it must not be read
            "tags": [{"slug": "soccer" if game.is_football else game.league}],
        } | ({"teams": teams} if self.has_teams else {})

    def _build_test_event(self, game):
        """Return a v2 copy of the match. Real ones come with and without the hyphen."""
        slug = ("polyv2", "polyv2-")[game.id % 2] + build_slug(game)
        return self._build_parent(game) | {"id": f"9{game.id}", "slug": slug, "version": "v2", "markets": []}

    def _build_yes_no_markets(self, game, market_type, picks_by_title):
        return [
            self._build_market(game, market_type, {"Yes": pick, "No": None}) | {"groupItemTitle": title}
            for title, pick in picks_by_title.items()
        ]

    def _build_market(self, game, market_type, picks_by_outcome, line=None):
        """An outcome whose pick is None gets an id that has no book and no history."""
        picks = list(picks_by_outcome.values())
        token_ids = [f"{game.id}:{pick}" for pick in picks]
        market_key = zlib.crc32(str(picks).encode())
        self._tokens |= {
            key: (game, pick, market_key) for key, pick in zip(token_ids, picks, strict=True) if pick
        }
        if game.version == "v1":
            ids = {
                "clobTokenIds": json.dumps(token_ids),
                "positionIds": [f"other:{key}" for key in token_ids],
            }
        else:
            ids = {"clobTokenIds": None, "positionIds": token_ids}
        return ids | {
            "version": game.version,
            "sportsMarketType": market_type,
            "outcomes": json.dumps(list(picks_by_outcome)),
            "line": line,
            "closed": game.status == "finished",
            "acceptingOrders": True,
            "feesEnabled": True,
            "takerBaseFee": 1000,
            "feeSchedule": self.fee_schedule,
        }

    def _get_best_prices(self, token_id, timestamp=None):
        """Return the best bid and ask, with 0 for no bid and 1 for no ask."""
        game, pick, market_key = self._tokens[token_id]
        probability = round(game.compute_probability(pick, timestamp), 3)
        idle_ask = self.idle_asks[market_key % len(self.idle_asks)]
        if probability < self.min_quoted_probability:
            return 0, idle_ask
        if probability > 1 - self.min_quoted_probability:
            return 1 - idle_ask, 1
        return probability - HALF_SPREAD, probability + HALF_SPREAD

    def _list_books(self, request):
        token_ids = [entry["token_id"] for entry in request.json()]
        if len(token_ids) > 500:
            return 400, {"error": "Payload exceeds the limit"}
        found_ids = [
            key
            for key in token_ids
            if key in self._tokens and self._tokens[key][1] not in self.bookless_picks
        ]
        if found_ids != token_ids and not self.omits_missing_books:
            return 404, {"error": "No orderbook exists for the requested token id"}
        return [self.build_book(token_id) for token_id in reversed(found_ids)]

    def build_book(self, token_id):
        game = self._tokens[token_id][0]
        bid, ask = (0, 1) if game.suspended else self._get_best_prices(token_id)
        bids, asks = (
            [
                {"price": f"{price:.3f}", "size": f"{random.uniform(5, 9000):.2f}"}
                for price in prices
                if 0 < round(price, 3) < 1
            ]
            for prices in (
                [bid - each for each in self.level_offsets],
                [ask + each for each in self.level_offsets],
            )
        )
        book = {"asset_id": token_id, "timestamp": f"{time.time() * 1000:.0f}", "bids": bids, "asks": asks}
        return book | ({"version": "v2"} if game.version == "v2" else {})

    def _list_midpoints(self, token_id, start, end, bucket_seconds):
        game, step = self._tokens[token_id][0], self.history_bucket_seconds or bucket_seconds
        end = min(end, game.kickoff + 9000, time.time() - 300)  # buckets appear five minutes late
        times = range(-(-start // step) * step, int(end), step) if game.history else ()
        return [
            (timestamp, round(sum(self._get_best_prices(token_id, timestamp)) / 2, 4)) for timestamp in times
        ]

    def _get_history(self, request):
        query = request.query
        token_id, start, end = query["token_id"], int(query["start"]), int(query["end"])
        if self._is_rate_limited():
            error = {"error": "rate limited", "code": "rate_limited", "retryable": True}
            return 429, error, {"Retry-After": self.history_rate_limit[1]}
        if token_id not in self._tokens or not 0 <= end - start <= 15 * DAY:
            return 400, {"error": "invalid token_id or window", "code": "invalid_request", "retryable": False}
        sizes = [int(query["bucket_seconds"])] if "bucket_seconds" in query else RETENTION_DAYS
        size = next((size for size in sizes if time.time() - start < RETENTION_DAYS[size] * DAY), None)
        points = (
            [(*point, size) for point in self._list_midpoints(token_id, start, end, size)] if size else []
        )
        game, pick, _ = self._tokens[token_id]
        if points and game.status == "finished":  # the latest tick, and the payout
            last_time, last_price, _ = points[-1]
            points += [
                (last_time + 31, last_price, 0),
                (last_time + 62, round(game.compute_probability(pick)), 0),
            ]
        if not (page := _paginate(points, query, "cursor", self.history_page_size)):
            return 400, {"error": "invalid cursor", "code": "invalid_request", "retryable": False}
        return {
            "data": [
                dict(zip(("timestamp", "price", "resolution_seconds"), point, strict=True))
                for point in page[0]
            ],
            "pagination": {"has_more": bool(page[1]), "next_cursor": page[1]},
        }

    def _is_rate_limited(self):
        (max_requests, window_seconds), now = self.history_rate_limit, time.monotonic()
        if (
            sum(now - earlier < window_seconds for earlier in list(self._history_request_times))
            >= max_requests
        ):
            return True
        self._history_request_times.append(now)
        return False

    def _get_clob_history(self, request):
        """The deprecated route, which is assumed not to know v2 ids."""
        token_id, start, end = (request.query[name] for name in ("market", "startTs", "endTs"))
        if token_id not in self._tokens or self._tokens[token_id][0].version != "v1":
            return 400, {"error": "invalid market"}
        return {
            "history": [{"t": t, "p": p} for t, p in self._list_midpoints(token_id, int(start), int(end), 60)]
        }


def _paginate(items, query, cursor_name, page_size):
    """Return a page and the next cursor, or None if the cursor belongs to a query with other filters."""
    checksum = str(zlib.crc32(str(sorted(item for item in query.items() if item[0] != cursor_name)).encode()))
    offset, _, cursor_checksum = query.get(cursor_name, f"0.{checksum}").partition(".")
    end = int(offset) + page_size
    page = items[int(offset) : end], f"{end}.{checksum}" if end < len(items) else None
    return page if cursor_checksum == checksum else None


def _matches_query(game, query):
    kickoff, closed = format_iso_time(game.kickoff), str(game.status == "finished").lower()
    return (
        query.get("series_id", SERIES_IDS[game.league]) == SERIES_IDS[game.league]
        and query.get("parent_event_id", str(game.id)) == str(game.id)
        and build_slug(game) in query.get("slug", build_slug(game))
        and query.get("closed", closed) == closed
        and query.get("start_time_min", kickoff) <= kickoff <= query.get("start_time_max", kickoff)
        and query.get("title_search", "").lower() in f"{game.home} {game.away}".lower()
    )
