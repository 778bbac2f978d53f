import pytest

from matchvol.feeds.names.markets import parse_market
from matchvol.feeds.names.selections import parse_selection
from matchvol.feeds.names.teams import find_closest_team, parse_team
from matchvol.feeds.names.text import clean_text, normalize_name
from matchvol.model.ticks import Match

MATCH = Match("Schalke 04", "Manchester United")


@pytest.mark.parametrize(
    ("market", "name", "expected"),
    [
        ("1X2", "X", "match-odds draw"),
        ("Full Time Result", "Man Utd", "match-odds away"),
        ("CORRECT_SCORE", "2:1", "correct-score 2-1"),
        ("Correct Score", "Manchester United 2-1", "correct-score 1-2"),
        ("Correct Score", "Any Other Home Win", "correct-score other home"),
        ("Correct Score", "Any Unquoted", "correct-score other"),
        ("OVER_UNDER_25", "Over 2.5 Goals", "total over 2.5"),
        ("Total Goals", "3 goals or more", "total over 2.5"),
        ("Asian Handicap", "Schalke 04 -0.5, -1.0", "handicap home -0.75"),
        ("Asian Handicap", "Away (+0.25)", "handicap away +0.25"),
        ("Both teams to Score?", "Yes", "both-score yes"),
        ("Double Chance", "X2", "double-chance draw or away"),
        ("Draw no Bet", "schalke 04", "draw-no-bet home"),
    ],
)
def test_spellings(market, name, expected):
    bet = parse_selection(parse_market(market), name, MATCH)
    assert f"{bet.market} {bet.selection}" == expected


@pytest.mark.parametrize(
    "name",
    [
        *[
            "HALF_TIME",
            "Half Time Score",
            "Half Time/Full Time",
            "FIRST_HALF_GOALS_25",
            "OVER_UNDER_105_CORNR",
        ],
        *[
            "Man City Total Goals",
            "European Handicap",
            "Handicap Result",
            "CORRECT_SCORE2",
            "Correct Score 2 Home",
        ],
        *["Anytime Correct Score", "MATCH_ODDS_AND_BTTS", "Corners Over/Under 8.5", "Total Goals 1st Half"],
    ],
)
def test_other_markets_are_never_misread(name):
    assert parse_market(name) is None


def test_another_club_of_the_same_city_is_no_selection():
    assert parse_selection(parse_market("1X2"), "Manchester City", MATCH) is None


def test_names_lose_their_terminal_escapes():
    assert clean_text("\x1b[31mHull\x1b]0;title\x07\n City\x00") == "Hull City"


@pytest.mark.parametrize("name", ["เมืองทอง ยูไนเต็ด", "मोहन बागान", "ガンバ大阪", "전북 현대"])
def test_normalization_keeps_the_combining_marks_of_other_scripts(name):
    assert normalize_name(name) == clean_text(name) == name


@pytest.mark.parametrize(
    ("home", "away", "name", "expected"),
    [
        ("Paris FC", "Paris Saint-Germain", "Paris SG", "away"),
        ("Paris FC", "Paris SG", "Paris Saint-Germain", "away"),
        ("Paris FC", "Paris Saint-Germain", "PSG", "away"),
        ("Washington", "Washington State", "Washington St", "away"),
        ("Sheffield United", "Sheffield Wednesday", "Sheffield W", "away"),
        ("Manchester City", "Manchester United", "Manchester Ci", "home"),
        ("Dundee", "Dundee United", "Dundee Utd", "away"),
        ("Los Angeles Lakers", "Los Angeles Clippers", "LAC", "away"),
        ("Green Bay Packers", "Washington Commanders", "GB", "home"),
        ("Green Bay Packers", "Washington Commanders", "WSH", "away"),
        ("GB", "WSH", "Washington Commanders", "away"),
        ("Arsenal Women", "Chelsea Women", "Chelsea", "away"),
        ("New York City", "New York Red Bulls", "New York", None),
        ("Inter", "AC Milan", "Inter Milan", None),
        ("Ajax", "PSV", "Ajax -1", None),
        ("Ajax", "PSV", "Feyenoord", None),
    ],
)
def test_the_closest_team(home, away, name, expected):
    assert find_closest_team(name, Match(home, away)) == expected


@pytest.mark.parametrize("text", ["No", "Norwich to qualify", "Norwich or Draw", "NWC"])
def test_free_text_that_only_resembles_a_team_is_not_parsed(text):
    assert parse_team(text, Match("Norwich City", "Hull")) is None
