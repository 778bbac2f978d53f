"""A stand-in for ESPN's site API."""

import math
import re
import time

from .game import format_iso_time

LEAGUE_PATHS = {
    "epl": "soccer/eng.1",
    "lal": "soccer/esp.1",
    "mls": "soccer/usa.1",
    "nfl": "football/nfl",
    "nba": "basketball/nba",
}
STATUS_TYPES = {
    "before": ("pre", "STATUS_SCHEDULED"),
    "delayed": ("pre", "STATUS_DELAYED"),
    "playing": ("in", "STATUS_IN_PROGRESS"),
    "half-time": ("in", "STATUS_HALFTIME"),
    "extra-time": ("in", "STATUS_OVERTIME"),
    "finished": ("post", "STATUS_FULL_TIME"),
    "postponed": ("post", "STATUS_POSTPONED"),
}
# Type, match minute, period, and minutes since kick-off.
WHISTLES = [
    ("kickoff", 0, 1, 0),
    ("halftime", 45, 1, 45),
    ("start-2nd-half", 45, 2, 62),
    ("end-regular-time", 90, 2, 111),
]
ACCEPTED_USER_AGENT = re.compile(r"(python-httpx|python-requests|curl)/\S+.*|\S+/\S+ \(\+https://\S+\)")


class FakeEspn:
    def __init__(self, games):
        self.games = games

    def handle_request(self, path, request):
        if not ACCEPTED_USER_AGENT.fullmatch(request.headers.get("User-Agent", "")):
            return 403, b"<html>Access Denied</html>"
        league_path, _, resource = path[1:].rpartition("/")
        games = [
            game
            for game in list(self.games)
            if game.on_espn
            and league_path in (LEAGUE_PATHS.get(game.league), game.is_football and "soccer/all")
        ]
        if resource == "summary":
            return next(
                (build_summary(game) for game in games if str(game.id) == request.query["event"]), None
            )
        if "-" in request.query["dates"]:
            return 400, {"code": 400, "message": "Failed to get events endpoint."}
        events = [
            {"id": str(game.id), "competitions": [build_competition(game)]}
            for game in games
            if format_iso_time(game.kickoff - 5 * 3600)[:10].replace("-", "") == request.query["dates"]
        ]
        return {"events": events}


def build_competition(game):
    roles = ("away", "home") if game.espn_swapped else ("home", "away")
    competitors = [
        {
            "homeAway": role,
            "score": str(score),
            "team": _build_team(game, side),
            "statistics": [{"name": "wonCorners", "displayValue": str(game.count_incidents("corner", side))}],
        }
        for side, role, score in zip(("home", "away"), roles, game.score, strict=True)
    ]
    details = [
        {
            "clock": _build_clock(minute),
            "team": {"id": side},
            "scoringPlay": kind == "goal",
            "redCard": kind == "red-card",
        }
        for kind, side, minute in game.incidents
        if kind != "corner"
    ]
    date = format_iso_time(game.kickoff)[:-4] + "Z"
    return {"date": date, "competitors": competitors[::-1], "status": _build_status(game), "details": details}


def build_summary(game):
    header = {"header": {"competitions": [build_competition(game)]}}
    if not game.is_football:
        return header
    key_events = [
        _build_play(play_type, minute, period, wall_time)
        for play_type, minute, period, elapsed in WHISTLES
        if (wall_time := game.kickoff + 60 * elapsed) < time.time()
    ]
    commentary = [{"text": "Lineups are announced."}]
    for kind, side, minute in game.incidents:
        play_type = {"goal": "goal---header", "corner": "corner-awarded"}.get(kind, kind)
        play = _build_play(play_type, minute, 1 + (minute > 45) + (minute > 90), game.get_wall_time(minute))
        team = _build_team(game, side)
        if kind != "corner":
            key_events.append(play | {"team": team, "scoringPlay": kind == "goal"})
            continue
        name = team["displayName"].replace("&", "and")
        comment = {"time": _build_clock(minute), "text": f"Corner, {name}. Conceded by A. Defender."}
        # A home corner is only a sentence. An away corner has a play, and is listed twice.
        commentary += (
            [comment] if side == "home" else [comment | {"play": play | {"team": {"displayName": name}}}] * 2
        )
    return header | {"keyEvents": key_events, "commentary": commentary}


def _build_team(game, side):
    names = game.espn_names or [name.removesuffix(" FC") for name in (game.home, game.away)]
    return {"id": side, "displayName": names[side == "away"]}


def _build_play(play_type, minute, period, wall_time):
    return {
        "id": f"{play_type}{minute}",
        "type": {"type": play_type},
        "period": {"number": period},
        "clock": _build_clock(minute),
        "wallclock": format_iso_time(wall_time),
    }


def _build_clock(minute):
    return {"value": minute * 60, "displayValue": f"{math.ceil(minute)}'"}


def _build_status(game):
    state, name = STATUS_TYPES[game.status]
    status = {"type": {"state": state, "name": name}}
    if not game.has_started:
        return status | {"clock": 0, "displayClock": "0'", "period": 0}
    if game.is_football:
        minute = math.ceil(game.minute)
        return status | {
            "clock": minute * 60,
            "displayClock": f"{minute}'",
            "period": 1 + (minute > 45) + (minute > 90),
        }
    quarter_minutes = game.duration_minutes / 4
    period = min(int(game.minute // quarter_minutes), 3) + 1
    return status | {"clock": (period * quarter_minutes - game.minute) * 60, "period": period}
