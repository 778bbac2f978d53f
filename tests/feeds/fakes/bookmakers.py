"""Stand-ins for the metered services: The Odds API and API-Football."""

import time

from .game import EXACT_SCORES, format_iso_time

SPORT_KEYS = {
    "epl": "soccer_epl",
    "lal": "soccer_spain_la_liga",
    "nfl": "americanfootball_nfl",
    "nba": "basketball_nba",
}
LEAGUE_IDS = {"epl": 39, "lal": 140}
FIXTURE_STATUSES = {
    "before": "Not Started",
    "half-time": "Halftime",
    "extra-time": "Extra Time",
    "interrupted": "Match Interrupted",
    "finished": "Match Finished",
    "postponed": "Match Postponed",
}


def compute_odds(game, *pick):
    return round(max(1 / (1.05 * game.compute_probability(pick) + 0.002), 1.01), 3)


class FakeOddsApi:
    def __init__(self, games, key):
        self.games, self._key = games, key
        self.credits = 20_000
        self.lag = 5  # seconds since the bookmakers' last update
        self.exchanges = ["matchbook"]

    def handle_request(self, path, request):
        if (key := request.query.get("apiKey")) != self._key:
            return 401, {"message": f"API key {key} is not valid", "error_code": "INVALID_KEY"}
        if path == "/sports":
            return self._charge([{"key": key, "has_outrights": False} for key in SPORT_KEYS.values()], 0)
        _, _, sport_key, *resource = path.split("/")
        games = [
            g for g in list(self.games) if SPORT_KEYS.get(g.league) == sport_key and g.status != "finished"
        ]
        if resource == ["events"]:
            return self._charge([_build_event(game) for game in games], 0)
        markets, regions = (request.query[name].split(",") for name in ("markets", "regions"))
        event_ids = request.query["eventIds"].split(",") if resource == ["odds"] else resource[1:2]
        events = [
            _build_event(game) | {"bookmakers": self._build_bookmakers(game, markets, regions)}
            for game in games
            if str(game.id) in event_ids
        ]
        if resource == ["odds"]:
            if not {"h2h", "spreads", "totals"}.issuperset(markets):
                return 422, {
                    "message": "Markets not supported by this endpoint",
                    "error_code": "INVALID_MARKET",
                }
            return self._charge(events, len(markets) * len(regions))
        if not events:
            return 404, {"message": "Event not found", "error_code": "EVENT_NOT_FOUND"}
        return self._charge(events[0], len(events[0]["bookmakers"][0]["markets"]) * len(regions))

    def _charge(self, body, cost):
        if cost > self.credits:
            return 401, {"message": "Usage quota has been reached", "error_code": "OUT_OF_USAGE_CREDITS"}
        self.credits -= cost
        return 200, body, {"x-requests-remaining": f"{self.credits}.0", "x-requests-last": cost}

    def _build_bookmakers(self, game, market_keys, regions):
        line = -0.5 if game.is_football else -game.spread
        teams = {game.away: "away", game.home: "home"}
        results = teams | ({"Draw": "draw"} if game.is_football else {})
        outcomes = {
            "h2h": [{"name": name, "price": compute_odds(game, pick)} for name, pick in results.items()],
            "spreads": [
                {"name": name, "price": compute_odds(game, pick, point), "point": point}
                for (name, pick), point in zip(teams.items(), (-line, line), strict=True)
            ],
            "totals": [
                {"name": name, "price": compute_odds(game, name.lower(), 2.5), "point": 2.5}
                for name in ("Over", "Under")
            ],
        }
        if game.is_football and "us" in regions:
            outcomes["correct_score"] = [
                {
                    "name": f"{game.away}:{away}|{game.home}:{home}",
                    "price": compute_odds(game, "exact", home, away),
                }
                for home, away in EXACT_SCORES
            ]
        updated_at = format_iso_time(time.time() - self.lag)
        markets = [
            {"key": key, "last_update": updated_at, "outcomes": outcomes[key]}
            for key in market_keys
            if key in outcomes
        ]
        lays = [outcome | {"price": round(outcome["price"] * 1.1, 3)} for outcome in outcomes["h2h"]]
        exchange_markets = [*markets[:1], {"key": "h2h_lay", "last_update": updated_at, "outcomes": lays}]
        exchanges = [{"key": key, "markets": exchange_markets} for key in self.exchanges]
        return [{"key": "pinnacle", "markets": markets}, *exchanges]


def _build_event(game):
    kickoff = format_iso_time(game.kickoff)
    return {"id": str(game.id), "home_team": game.home, "away_team": game.away, "commence_time": kickoff}


class FakeApiFootball:
    def __init__(self, games, key):
        self.games, self._key = games, key
        self.calls_left = 7500
        self.lag = 3  # seconds since its last update

    def handle_request(self, path, request):
        if request.headers.get("x-apisports-key") != self._key:
            return {"errors": {"token": "Error/Missing application key."}, "response": []}
        if not self.calls_left:
            return {"errors": {"requests": "You have reached the request limit for the day"}, "response": []}
        self.calls_left -= 1
        games, query = [game for game in list(self.games) if game.is_football], request.query
        if path == "/fixtures":
            items = [
                _build_fixture(game) for game in games if format_iso_time(game.kickoff)[:10] == query["date"]
            ]
        else:
            items = [
                _build_live_odds(g, self.lag) for g in games if query.get("fixture") in (None, str(g.id))
            ]
        return 200, {"errors": [], "response": items}, {"x-ratelimit-requests-remaining": self.calls_left}


def _build_fixture(game):
    status = {
        "long": FIXTURE_STATUSES.get(game.status, "Second Half" if game.minute > 45 else "First Half"),
        "elapsed": int(game.minute),
        "seconds": f"{game.minute // 1:.0f}:{game.minute % 1 * 60:02.0f}",
    }
    return {
        "fixture": {"id": game.id, "date": format_iso_time(game.kickoff), "status": status},
        "league": {"id": LEAGUE_IDS.get(game.league, 103), "name": "Eliteserien", "country": "Norway"},
        "teams": {"home": {"name": game.home}, "away": {"name": game.away}},
    }


def _build_live_odds(game, lag):
    def build_value(name, *pick, line=None, **fields):
        is_impossible = game.compute_probability(pick) == 0
        odds = "3.4" if is_impossible else str(compute_odds(game, *pick))  # suspended values keep stale odds
        return {"value": name, "odd": odds, "handicap": line, "suspended": is_impossible} | fields

    values_by_bet_id = {
        59: [build_value(name, name.lower()) for name in ("Home", "Draw", "Away")],
        23: [build_value(f"{home}-{away}", "exact", home, away) for home, away in EXACT_SCORES],
        36: [
            build_value("Over", "over", 0.5, line="2.5", main=False),
            *(build_value(name, name.lower(), 2.5, line="2.5", main=True) for name in ("Over", "Under")),
        ],
        33: [build_value("Home", "home", -0.5, line="-0.5"), build_value("Away", "away", 0.5, line="0.5")],
        20: [build_value("Over", "over", 0.5, line="9.5")],  # corners
    }
    return _build_fixture(game) | {
        "teams": {"home": {"goals": game.score[0]}, "away": {"goals": game.score[1]}},
        "status": {
            "stopped": game.status == "interrupted",
            "blocked": game.suspended,
            "finished": game.status in ("before", "finished"),
        },
        "update": format_iso_time(time.time() - lag),
        "odds": [{"id": bet_id, "values": values} for bet_id, values in values_by_bet_id.items()],
    }
