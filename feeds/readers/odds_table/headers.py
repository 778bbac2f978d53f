"""The vocabulary of an odds table's header: synonyms of each role, and the grammar of price columns."""

import re
from collections.abc import Sequence
from enum import StrEnum, auto
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ...names.text import clean_text, fold_text, normalize_name
from ...names.venues import is_known_venue


class Role(StrEnum):
    """The meaning of a column that holds no price or size."""

    TIME = auto()
    DATE = auto()
    KICKOFF = auto()
    HOME = auto()
    AWAY = auto()
    MATCH = auto()
    MATCH_ID = auto()
    SPORT = auto()
    LEAGUE = auto()
    VENUE = auto()
    MARKET = auto()
    SIDE = auto()
    SELECTION = auto()
    LINE = auto()
    BASIS = auto()
    LEVEL = auto()
    STATUS = auto()
    PHASE = auto()
    IN_PLAY = auto()
    PRE_MATCH = auto()
    SUSPENDED = auto()
    HOME_SCORE = auto()
    AWAY_SCORE = auto()
    SCORE = auto()
    PERIOD = auto()
    MINUTE = auto()
    SECOND = auto()
    EVENT = auto()


# Names in order of precedence, in lower case and without separators. They imply the role whatever the values.
SYNONYMS = {
    Role.TIME: "time timestamp datetime timeutc publishtime",
    Role.DATE: "date",
    Role.KICKOFF: "kickoff kickofftime starttime commencetime",
    Role.HOME: "home hometeam hometeamname homename homeside teamhome team1 teamh teama",
    Role.AWAY: "away awayteam awayteamname awayname awayside teamaway team2 teamb teama visitor visitingteam",
    Role.MATCH: "match fixture eventname",
    Role.MATCH_ID: "matchid fixtureid gameid eventid",
    Role.SPORT: "sport sportkey sportname",
    Role.LEAGUE: "league competition leaguename competitionname tournament",
    Role.VENUE: "venue bookmaker bookie sportsbook exchange",
    Role.MARKET: "market marketname markettype marketkey question",
    Role.SIDE: "backlay layback backorlay bl isback islay",
    Role.SELECTION: "selection selectionname runner runnername outcome outcomename",
    Role.LINE: "line handicap point outcomepoint hcp hdp",
    Role.BASIS: "basis",
    Role.STATUS: "status marketstatus",
    Role.HOME_SCORE: "homescore homegoals scorehome goalshome homepoints homepts hometeamscore",
    Role.AWAY_SCORE: "awayscore awaygoals scoreaway goalsaway awaypoints awaypts awayteamscore",
    Role.SCORE: "score",
    Role.PERIOD: "period",
    Role.MINUTE: "minute min",
    Role.EVENT: "event incident",
}
POLL_WORDS = (
    r"fetch|scrap|captur|snap|poll|log|collect|record|observ|retriev|receiv|pull|sampl|ingest"
    r"|request|quer|seen|saved|crawl|check|as of|\b(?:ts|now|run|read)\b"
)
_TEAM_NAME = "^(?:teams? )?(?:{0})(?: ?(?:team|club|side))?(?: name)?$"
_TEAM_SCORE = "^(?:(?:scores?|goals) ?(?:{0})|(?:{0})(?: team)? (?:score|goals))$"
# Patterns searched for in the words of a name. They imply the role only if the column's values agree.
NAME_PATTERNS = {
    Role.HOME: _TEAM_NAME.format("home|hosts?|heim|local|h"),
    Role.AWAY: _TEAM_NAME.format("away|guests?|gast|visitors?|visitante|road|a"),
    Role.HOME_SCORE: _TEAM_SCORE.format("home|h|(?:team ?)?1"),
    Role.AWAY_SCORE: _TEAM_SCORE.format("away|a|(?:team ?)?2"),
    Role.KICKOFF: r"kick|commenc|start|sched|begin|tip ?off|\bko\b|open date|(?:match|game|event|fixture"
    r"|market) ?(?:time|date)",
    Role.TIME: POLL_WORDS,
    Role.MATCH_ID: r"^(?:match|fixture|game|event) ?(?:id|key|ref|no|number|code|slug|uuid|pk|date|day)$"
    r"|^kickoff$",
    Role.VENUE: r"^(?:book(?:ie|maker)?|sports ?book|source|site|provider|operator|platform|venue|shop"
    r"|house|bk|firm|company|buchmacher|casa)s?"
    r"(?: (?:name|key|title|id))?$",
    Role.SIDE: r"^side$",
    Role.SELECTION: r"^(?:side|team|label|name|pick|bet|option|choice|contract|participant|result"
    r"|sel|competitor|tipp?)(?: name)?$",
    Role.LINE: r"^(?:points|spread|total|(?:total|goal|spread|handicap|ou|ah) (?:line|points?))$",
    Role.LEVEL: r"\b(?:level|lvl|depth|rank|rung|tier|position|ladder)\b",
    Role.PHASE: r"status|state|phase|stage",
    # `running` alone may be the state of the logger.
    Role.IN_PLAY: r"\b(?:is)?(?:in ?play|live|(?:in|match|game)(?: is)? ?running|started|in ?progress"
    r"|in ?game|ip)\b",
    Role.PRE_MATCH: r"\b(?:is)?(?:pre ?(?:match|game|play|live)|not started|upcoming)\b",
    Role.SUSPENDED: r"\bsuspended\b",
    Role.SCORE: r"^(?:current|live|match) score$|^scoreline$",
    Role.PERIOD: r"period|quarter|\b(?:qtr|q|half|per|prd)\b",
    Role.MINUTE: r"minute|\bmins?\b|clock|clk|elapsed|remain|\bleft\b|(?:match|game) time",
}

# A name implies the state of the match only if it has no other word, unlike `requests_remaining`.
STATE_ROLES = Role.PHASE, Role.IN_PLAY, Role.PRE_MATCH, Role.PERIOD, Role.MINUTE
STATE_NAME = (
    r"(?!stage$)(?:(?:match|game|fixture|event|market|current|display|official|is|in|of|the|not|has|turned|play(?:ed)?"
    r"|live|running|started|progress|ip|pre|upcoming|flag|status|state|phase|stage|period|quarter|qtr|q|half"
    r"|per|prd|time|minutes?|mins?|seconds?|secs?|clock|clk|elapsed|remaining|remain|left|to go|id|no|num"
    r"|number|code|name|type|short|long|text|desc|description|detail|value|espn) ?)+"
)

_NOTE = re.compile(r"(?<=.)[(\[](.{0,20})[)\]]$")  # `Back size (£)`
_FIELD_WORDS = {
    **dict.fromkeys(("back", "backs", "atb", "buy"), "back"),
    **dict.fromkeys(("lay", "lays", "atl", "sell"), "lay"),
    **dict.fromkeys(("ask", "asks", "offer"), "ask"),
    **dict.fromkeys(("bid", "bids"), "bid"),
    **dict.fromkeys(("mid", "midpoint"), "midpoint"),
    **dict.fromkeys(("ltp", "last", "traded"), "last"),
    **dict.fromkeys(("prob", "probability"), "probability"),
    **dict.fromkeys(("size", "amount", "available", "liquidity", "volume", "vol", "qty", "quantity"), "size"),
    **dict.fromkeys(("odds", "odd", "decimal", "dec", "american", "fractional", "juice"), "odds"),
    **dict.fromkeys(("quote", "cote", "cuota", "coefficient", "coef", "coeff"), "odds"),
    **dict.fromkeys(("price", "prices", "px"), "price"),
    **dict.fromkeys(("line", "point", "hcp", "hdp"), "line"),
}
_MARKET_WORDS = {
    **dict.fromkeys(("1x2", "ml", "moneyline", "h2h"), "moneyline"),
    **dict.fromkeys(("ah", "asian", "handicap", "spread", "spreads"), "handicap"),
    **dict.fromkeys(("total", "totals", "ou"), "total"),
    **dict.fromkeys(("btts", "bts"), "btts"),
    "dnb": "dnb",
}
_SELECTION_WORDS = {
    **dict.fromkeys(("home", "h"), "home"),
    **dict.fromkeys(("draw", "tie", "x", "d"), "draw"),
    **dict.fromkeys(("away", "a", "visitor"), "away"),
    **dict.fromkeys(("over", "ov", "o"), "over"),
    **dict.fromkeys(("under", "un", "u"), "under"),
}
_RESULTS = ["home", "draw", "away"]
_CONTRACT_WORDS = {"cents", "cent", "c", "pct", "percent", "prob", "probability", "dollars", "yes", "no"}
_FILLER_WORDS = _CONTRACT_WORDS | set(
    """best top highest lowest current live latest value win wins team to the of ft full time match result
    outcome selection goals points level gbp usd eur aud cs""".split()  # noqa: SIM905
)
# Columns of another market, another moment or another quantity.
_EXCLUDED_WORDS = re.compile(
    r"\b(?:half|ht|[12]h|h[12]|fh|sh|q[1-4]|[1-4]q|1st|2nd|first|second|quarter|period|corners?|cards?"
    r"|bookings?"
    r"|shots?|xg|score|possession|elo|rank|rating|id|name|open|opening|start|starting|initial|pre|prematch"
    r"|prev|previous|old|avg|average|mean|median|min|max"
    r"|bb (?:mx|av)|fair|true|model|pred\w*|implied|novig|change|delta"
    r"|diff|move"
    r"|edge|ev|stake|matched|updated?|timestamp|format|type|qualify|dc|eh|european)\b"
)
_GLUED_WORDS = (
    "odds|odd|back|lay|bid|ask|price|size|home|draw|away|over|under|total|team|level|best|mid|yes|win"
)
# Spellings of home, draw and away that count only if all three share the rest of their headers.
_RESULT_AFFIXES = (
    "h d a,1 x 2,1 n 2,p1 x p2,win draw lose,win draw loss,heim unentschieden gast,local empate visitante"
)


class PriceHeader(NamedTuple):
    """What a header says about a column of prices, sizes or lines. An empty string means unstated."""

    field: str  # a value of _FIELD_WORDS, or a side and `_size`
    venue: str = ""
    market: str = ""
    selection: str = ""
    answer: str = ""  # `yes` or `no`
    level: str = ""
    is_contract: bool = False
    is_excluded: bool = False


def remove_note(header: str) -> str:
    return _NOTE.sub("", header)


def get_note(header: str) -> str:
    return fold_text(found[1]) if (found := _NOTE.search(header)) else ""


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Return the words of `header` without its note: `fetchedAt (UTC)` becomes `fetched at`."""
    return normalize_name(_split_camel_case(remove_note(header)))


def compact_header(header: str) -> str:
    return normalize_header(header).replace(" ", "")


@lru_cache(maxsize=4096)
def parse_price_header(header: str, is_wide: bool) -> PriceHeader:
    """Parse words in any order, as in `pinnacle_home` or `Over 2.5 lay`. Unknown words name the venue.

    Unless `is_wide`, the selection has a column of its own, so a number is a level of the ladder.
    """
    text = fold_text(f"{_split_camel_case(remove_note(header))} {get_note(header)}")
    text = text.replace(">", " over ").replace("<", " under ").replace("money line", "ml")
    text = re.sub(r"(?<![a-z])t(?=[ou][ _]?\d)", "", text)  # `TO2.5` is the total's over
    text = re.sub(r"(?<=\d)p(?=[27]?5\b)", ".", text)
    text = re.sub(r"(?<![a-z])(?:over[ _/]?under|o/u)(?=.*(?:over|under))", "ou", text)
    text = re.sub(rf"(?<![a-z])(?:{_GLUED_WORDS}|(?:o[uv]?|un?)(?=\d))+x?(?![a-z])", _split_glued_words, text)
    score = re.search(r"(?:(?:cs|score)[ _](\d)[-:_]|(?<![a-z\d.])(\d)[-:])(\d)(?![\d.])", text)
    if score and is_wide:
        text = re.sub("correct|exact|score", "", text.replace(score[0], " "))
    number_pattern = r"(?<![a-z\d])[+-]?\d+(?:[._,](?:5|[27]5|0)0?)?(?![a-z\d])"
    numbers = [re.sub("[_,]", ".", number) for number in re.findall(number_pattern, text)]
    words = normalize_name(re.sub(number_pattern, " ", text)).split()
    fields = {_FIELD_WORDS[word] for word in words if word in _FIELD_WORDS}
    market = next((_MARKET_WORDS[word] for word in words if word in _MARKET_WORDS), "")
    selection_words = [word for word in words if word in _SELECTION_WORDS]
    if not {"home", "draw", "away"}.isdisjoint(words):  # so the letter in `book_a_home` is part of the venue
        selection_words = [word for word in selection_words if word != "a"]
    selections = [_SELECTION_WORDS[word] for word in selection_words]
    selection = selections[-1] if selections else ""
    answer = next((word for word in words if word in ("yes", "no")), "")
    if score and is_wide:
        market, selection = "correct score", f"{score[1] or score[2]}-{score[3]}"
    elif market == "btts":
        selection, answer = answer, ""
    elif selection in ("over", "under"):
        market = f"total {numbers.pop(0).lstrip('-')}" if numbers else "total"
    elif selection and numbers and (market == "handicap" or not numbers[0].lstrip("-").isdigit()):
        market, selection = "handicap", f"{selection} {numbers.pop(0)}"
    elif is_wide and not selection and numbers and numbers[-1].lstrip("-") in ("1", "2"):
        selection = "home" if numbers.pop().endswith("1") else "away"
    known_words = {*_FIELD_WORDS, *_MARKET_WORDS, *_FILLER_WORDS, *selection_words}
    venue_words = [word for word in words if word not in known_words]
    if venue_words and selection and fields.isdisjoint(("back", "lay", "bid", "ask")):
        while numbers and numbers[0].isdigit():  # `Bet 365 home`
            venue_words.append(numbers.pop(0))
    return PriceHeader(
        _choose_field(fields),
        " ".join(venue_words),
        market,
        selection,
        answer,
        "".join(numbers),
        not _CONTRACT_WORDS.isdisjoint(set(words) - {"yes", "no"}) or bool(re.search("[%¢]", header)),
        # `home_over_1.5` is a team total, and `home_or_draw` a double chance.
        bool(_EXCLUDED_WORDS.search(" ".join(words))) or len(set(selections)) > 1,
    )


def parse_wide_headers(cells: Sequence[str]) -> list[PriceHeader]:
    """Parse the headers together, since `B365H` names a selection only beside `B365D` and `B365A`."""
    headers = [parse_price_header(cell, is_wide=True) for cell in cells]
    columns = {cell.lower(): column for column, cell in enumerate(cells)}
    for affixes in map(str.split, _RESULT_AFFIXES.split(",")):
        for name, template in product(columns, ("{stem}{affix}", "{affix}{stem}")):
            stem = name.removesuffix(affixes[1]) if template[1] == "s" else name.removeprefix(affixes[1])
            siblings = [columns.get(template.format(stem=stem, affix=each), -1) for each in affixes]
            if min(siblings) >= 0 and [headers[each].selection for each in siblings] != _RESULTS:
                for column, result in zip(siblings, _RESULTS, strict=True):
                    headers[column] = parse_price_header(f"{stem * (len(stem) > 1)} {result}", is_wide=True)
    # Beside `B365H`, football-data's `B365CH` is the closing price: another moment, not another venue.
    closing_venues = {f"{header.venue}c" for header in headers if header.venue}
    return [each._replace(is_excluded=True) if each.venue in closing_venues else each for each in headers]


def _choose_field(fields: set[str]) -> str:
    side = next((field for field in ("back", "lay", "ask", "bid") if field in fields), "")
    if "size" in fields and not (side and fields & {"odds", "price"}):
        return f"{side}_size" if side else "size"
    return side or next(
        (field for field in ("midpoint", "last", "probability", "odds", "price", "line") if field in fields),
        "",
    )


def _split_camel_case(text: str) -> str:
    text = clean_text(text)
    is_one_name = is_known_venue(text) and not re.search(r"[ _.-]|Home|Draw|Away|Over|Under|Odds", text)
    return text if is_one_name else re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=[A-Z][a-z])", " ", text)


def _split_glued_words(found: re.Match[str]) -> str:
    return " ".join(re.findall(f"{_GLUED_WORDS}|o[uv]?|un?|x", found[0])) + " "
