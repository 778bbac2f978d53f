"""A stand-in for Betfair: login, the JSON-RPC betting and account APIs, and the in-play scores."""

import time
from urllib.parse import parse_qsl

from .game import EXACT_SCORES, format_iso_time

SESSION_TIMEOUT_SECONDS = 20 * 60  # as in Spain; only a keep-alive extends it
COMPETITIONS = {"epl": "English Premier League", "lal": "Spanish La Liga", "nfl": "NFL", "nba": "NBA"}
EVENT_TYPES = {"nfl": "6423", "nba": "7522"}
MATCH_STATUSES = {"half-time": "FirstHalfEnd", "extra-time": "ExtraTimeKickOff", "finished": "SecondHalfEnd"}
# Invented translations, for a request without `locale="en"`.
TRANSLATIONS = {
    "Under 2.5 Goals": "Menos de 2,5 Goles",
    "Over 2.5 Goals": "Más de 2,5 Goles",
    "The Draw": "Empate",
    "English Premier League": "Premier League inglesa",
}


class FakeBetfair:
    def __init__(self, games, keys):
        self.games, self._keys = games, keys
        self.sessions = {}  # by token: the time of expiry
        self.logins = 0
        self.is_password_single_use = False  # as with a two-step code appended to it
        self.delayed = False

    def handle_request(self, path, request):
        token = request.headers.get("X-Authentication")
        is_logged_in = time.time() < self.sessions.get(token, 0)
        if path == "/login":
            return self._log_in(dict(parse_qsl(request.body.decode())))
        if path == "/keepAlive":
            return self._extend_session(token) if is_logged_in else _build_login_error("NO_SESSION")
        if path == "/scores":
            event_ids = request.query["eventIds"].split(",")
            return [_build_scores(g) for g in list(self.games) if str(g.id) in event_ids and g.has_started]
        if not path.endswith("/json-rpc/v1"):
            return None
        if request.headers.get("X-Application") != self._keys["BETFAIR_APP_KEY"]:
            return _build_rpc_error("INVALID_APP_KEY")
        if not is_logged_in:
            return _build_rpc_error("INVALID_SESSION_INFORMATION")
        call = request.json()
        handler = {
            ("betting", "SportsAPING/v1.0/listMarketCatalogue"): self._list_catalogue,
            ("betting", "SportsAPING/v1.0/listMarketBook"): self._list_books,
            ("account", "AccountAPING/v1.0/getAccountDetails"): lambda params: {"currencyCode": "EUR"},
        }[path.split("/")[1], call["method"]]
        result = handler(call["params"])
        return (
            _build_rpc_error("TOO_MUCH_DATA")
            if result is None
            else {"jsonrpc": "2.0", "result": result, "id": 1}
        )

    def _log_in(self, form):
        self.logins += 1
        expected = {"username": self._keys["BETFAIR_USERNAME"], "password": self._keys["BETFAIR_PASSWORD"]}
        if form != expected or (self.is_password_single_use and self.logins > 1):
            return _build_login_error("INVALID_USERNAME_OR_PASSWORD")
        return self._extend_session(f"session-{self.logins}")

    def _extend_session(self, token):
        self.sessions[token] = time.time() + SESSION_TIMEOUT_SECONDS
        return {"token": token, "status": "SUCCESS", "error": ""}

    def _list_catalogue(self, params):
        if params["maxResults"] > (200 if "MARKET_DESCRIPTION" in params["marketProjection"] else 1000):
            return None
        filters, translations = params["filter"], {} if params.get("locale") == "en" else TRANSLATIONS
        window = filters.get("marketStartTime", {"from": "", "to": "9"})
        return [
            _build_catalogue_entry(game, market_type, runners, translations)
            for game in list(self.games)
            if str(game.id) in filters.get("eventIds", [str(game.id)])
            and EVENT_TYPES.get(game.league, "1") in filters.get("eventTypeIds", ["1", *EVENT_TYPES.values()])
            and window["from"] <= format_iso_time(game.kickoff) <= window["to"]
            and game.status != "finished"
            for market_type, runners in _list_markets(game).items()
            if market_type in filters["marketTypeCodes"]
        ]

    def _list_books(self, params):
        if 5 * len(params["marketIds"]) > 200:
            return None
        return [
            {
                "marketId": market_id,
                "status": "CLOSED"
                if game.status == "finished"
                else "SUSPENDED"
                if game.suspended
                else "OPEN",
                "inplay": game.has_started,
                "isMarketDataDelayed": self.delayed,
                "runners": [_build_runner_book(game, *runner) for runner in reversed(runners)],
            }
            for game in list(self.games)
            if any(requested_id.startswith(f"1.{game.id}") for requested_id in params["marketIds"])
            for market_type, runners in _list_markets(game).items()
            if (market_id := f"1.{game.id}{market_type}") in params["marketIds"]
        ]


def _build_login_error(code):
    return {"token": "", "status": "FAIL", "error": code}


def _build_rpc_error(code):
    data = {"exceptionname": "APINGException", "APINGException": {"errorCode": code, "errorDetails": ""}}
    return {"jsonrpc": "2.0", "error": {"code": -32099, "message": "ANGX-0003", "data": data}, "id": 1}


def _list_markets(game):
    """Return, by market type, each runner's selection id, name, handicap and pick."""
    home, away = (name.removesuffix(" FC") for name in (game.home, game.away))
    line = -0.5 if game.is_football else -game.spread
    handicaps = [(101, home, line, ("home", line)), (102, away, -line, ("away", -line))]
    teams = [(101, home, 0, ("home",)), (102, away, 0, ("away",))]
    if not game.is_football:
        return {"MATCH_ODDS": teams[::-1], "HANDICAP": handicaps[::-1]}
    other_results = [(9063254, "Home Win", 1), (9063255, "Away Win", -1), (9063256, "Draw", 0)]
    return {
        "MATCH_ODDS": [*teams, (58805, "The Draw", 0, ("draw",))],
        "CORRECT_SCORE": [
            *((200 + 4 * h + a, f"{h} - {a}", 0, ("exact", h, a)) for h, a in EXACT_SCORES),
            *((key, f"Any Other {name}", 0, ("other-result", sign)) for key, name, sign in other_results),
        ],
        "OVER_UNDER_25": [
            (47972, "Under 2.5 Goals", 0, ("under", 2.5)),
            (47973, "Over 2.5 Goals", 0, ("over", 2.5)),
        ],
        "ASIAN_HANDICAP": [*handicaps, (101, home, -1.5, ("home", -1.5)), (102, away, 1.5, ("away", 1.5))],
        "HALF_TIME": teams,
    }


def _build_catalogue_entry(game, market_type, runners, translations):
    home, away = (name.removesuffix(" FC") for name in (game.home, game.away))
    competition = COMPETITIONS.get(game.league, "Norwegian Eliteserien")
    return {
        "marketId": f"1.{game.id}{market_type}",
        "marketStartTime": format_iso_time(game.kickoff),
        "description": {"marketType": market_type, "marketBaseRate": 2.0},
        "event": {"id": str(game.id), "name": f"{home} v {away}" if game.is_football else f"{away} @ {home}"},
        "competition": {"name": translations.get(competition, competition)},
        "runners": [
            {
                "selectionId": key,
                "runnerName": translations.get(name, name),
                "handicap": line,
                "sortPriority": rank,
            }
            for rank, (key, name, line, _) in enumerate(runners, 1)
        ],
    }


def _build_runner_book(game, selection_id, name, line, pick):
    p = game.compute_probability(pick)
    backs = [{"price": round(1 / (p + gap), 2), "size": 50} for gap in (0.003, 0.02) if p + gap < 0.99]
    lays = [{"price": round(1 / (p - gap), 2), "size": 70} for gap in (0.003, 0.02) if 0.001 < p - gap < 0.99]
    offers = {"availableToBack": backs, "availableToLay": lays}
    return {"selectionId": selection_id, "handicap": line, "status": "ACTIVE", "ex": offers}


def _build_scores(game):
    sides = {
        side: {
            "score": str(score),
            "fullTimeScore": "",
            "numberOfRedCards": game.count_incidents("red-card", side),
            "numberOfCorners": game.count_incidents("corner", side),
        }
        for side, score in zip(("home", "away"), game.score, strict=True)
    }
    status = MATCH_STATUSES.get(game.status, "SecondHalfKickOff" if game.minute > 45 else "KickOff")
    clock = {"timeElapsed": int(game.minute) + 1, "timeElapsedSeconds": round(game.minute % 1 * 60)}
    return {"eventId": game.id, "score": sides, "matchStatus": status} | clock
