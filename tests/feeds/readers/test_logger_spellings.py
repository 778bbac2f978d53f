"""Spellings that loggers use for a known convention, and unrelated columns that resemble one."""

from datetime import UTC, datetime

import pytest

from matchvol.model.errors import InputError
from matchvol.model.ticks import Phase
from tests.feeds.readers.test_schema_inference import (
    PLAIN,
    POLLS,
    START,
    build_table,
    build_wide_table,
    format_time,
)

WIDE = build_wide_table("time,home,away,1,X,2,O2.5,U2.5")


def get_backs(result, venue=""):
    return [tuple(tick[venue, pick][0] for pick in ("home", "draw", "away")) for tick in result.prices]


@pytest.mark.parametrize(
    "header",
    [
        "OH,OD,OA,ov2.5,un2.5",
        "k1,kx,k2,over_2p5,under_2p5",
        "cote_1,cote_N,cote_2,O2.5,U2.5",
        "P1,X,P2,O2.5,U2.5",
        "win,draw,lose,O2.5,U2.5",
        "homewin,draw,awaywin,O2.5,U2.5",
        "local,empate,visitante,O2.5,U2.5",
    ],
)
def test_wide_selections(read_file, header):
    assert read_file(build_wide_table(f"time,home_team,away_team,{header}")).prices == read_file(PLAIN).prices


@pytest.mark.parametrize(
    ("header", "venues"),
    [
        ("B365H,B365D,B365A,PSH,PSD,PSA", ["b365", "ps"]),
        ("acme1,acmeX,acme2,zenith1,zenithX,zenith2", ["acme", "zenith"]),
        ("Bet 365 home,Bet 365 draw,Bet 365 away,coral_h,coral_d,coral_a", ["bet 365", "coral"]),
        ("book_a_1,book_a_X,book_a_2,book_b_1,book_b_X,book_b_2", ["book a", "book b"]),
        ("B365H,B365D,B365A,B365CH,B365CD,B365CA", ["b365"]),
        ("WHH,WHD,WHA,MaxH,MaxD,MaxA", ["wh"]),
    ],
)
def test_wide_venues(read_file, header, venues):
    table = build_wide_table(f"time,home,away,{header}", lambda odds: (*odds[:3], 2.5, 3.5, 2.75))
    result = read_file(table)
    assert sorted({venue for venue, _ in result.prices[0]}) == venues
    assert get_backs(result, venues[0]) == [odds[:3] for odds in POLLS]


@pytest.mark.parametrize(
    "header",
    [
        "time,host,guest,market,competitor,quote",
        "time,teams.home.name,teams.away.name,bet,value,odd",
        "time,team_a,team_b,market,selection,coefficient",
        "time,team_h,team_a,market,selection,back",
    ],
)
def test_long_headers(read_file, header):
    assert read_file(PLAIN.replace("time,home,away,market,selection,back", header)) == read_file(PLAIN)


@pytest.mark.parametrize(
    "template", ["%Y%m%d_%H%M%S", "%Y-%m-%d_%H-%M", "%Y%m%d%H%M", "%a %b %d %H:%M:%S %Y", "%d-%b-%y %H:%M"]
)
def test_time_formats(read_file, template):
    table = build_table(time_header="pulled")
    for offset in (0, 300, 600):
        table = table.replace(
            format_time(offset), datetime.fromtimestamp(START + offset, UTC).strftime(template)
        )
    assert [tick.time - START for tick in read_file(table).ticks] == [0, 300, 600]


@pytest.mark.parametrize("table", [PLAIN, WIDE + "\n"])
@pytest.mark.parametrize(
    "invalid_row", ['{"error": "rate limit"}', "Traceback (most recent call last):\nKeyError: 1"]
)
def test_a_loggers_error_output_is_skipped(read_file, table, invalid_row):
    result = read_file(table + invalid_row + "\n")
    assert result.prices == read_file(PLAIN).prices
    assert len(result.warnings) == len(invalid_row.splitlines())


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("highest_bid,lowest_ask", "0.4,0.5"),
        ("bid,ask", "0.4 USDC,0.5 USDC"),
        ("bid,ask", "40 cents,50 cents"),
        ("bid,ask,spread", "40,50,10"),
    ],
)
def test_contract_columns(read_file, header, cells):
    [prices] = read_file(f"home,away,market,selection,{header}\nAjax,PSV,1X2,Ajax,{cells}\n").prices
    assert prices == {("", "home"): (2.0, 2.5, None)}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Does PSV win on Saturday?", "away"),
        ("will-ajax-win-on-2025-03-22", "home"),
        ("Eredivisie: Will the game be drawn?", "draw"),
        ("22 March: Will the game end level?", "draw"),
        ("Will Ajax win the Ajax vs PSV match?", "home"),
        ("Ajax vs PSV Winner? PSV", "away"),
        ("1st half: Will Ajax win?", None),
        ("Ajax vs PSV first half winner? PSV", None),
    ],
)
def test_questions(read_file, question, expected):
    table = f"home,away,question,yes,no\nAjax,PSV,Over 2.5?,0.5,0.5\nAjax,PSV,{question},0.25,0.75\n"
    [prices] = read_file(table).prices
    assert {selection for _, selection in prices} == {"over 2.5", "under 2.5", expected} - {None}


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("sport,sport_key", "Football,americanfootball_nfl", "nfl"),
        ("sport,league", "2,NFL2025", "nfl"),
        ("series_ticker", "KXNBAGAME", "nba"),
    ],
)
def test_sport_columns(read_file, header, cells, expected):
    result = read_file(f"{header},market,selection,back\n{cells},ML,home,1.5\n{cells},ML,away,2.7\n")
    assert result.match.sport.name == expected
    assert not result.warnings


def test_match_odds_that_are_complete_with_no_draw_need_a_sport(read_file):
    with pytest.raises(InputError, match="add a column sport"):
        read_file("tv,market,selection,back\nNBA TV,ML,home,1.5\nNBA TV,ML,away,2.7\n")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("per,clk", ["3,4:30", "4,12:00", "4,8:00"]),
        ("quarter,clock", ["Third,4:30", "Qtr 4,12:00", "Fourth,8:00"]),
        ("quarter,clock", ["3,270", "4,720", "4,480"]),
        ("status", ["4:30 - 3rd", "12:00 - 4th", "8:00 - 4th"]),
        ("detail", ["4:30 left in Q3", "12:00 left in Q4", "8:00 left in Q4"]),
    ],
)
def test_countdown_clocks(read_file, header, cells):
    table = build_table(f"sport,{header}", [f"nfl,{each}" for each in cells])
    assert [tick.minute for tick in read_file(table).ticks] == [40.5, 48, 52]


@pytest.mark.parametrize(
    ("header", "cells"),
    [("ip", "011"), ("islive", "NYY"), ("is_pregame", "100"), ("inplay", ["PE", "IP", "IP"])],
)
def test_in_play_flags(read_file, header, cells):
    assert [tick.in_play for tick in read_file(build_table(header, cells)).ticks] == [False, True, True]


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "half time interval", "2nd"],
        ["KickOff", "FirstHalfEnd", "SecondHalfKickOff"],
        ["Live - 1st half", "HT", "INPLAY_2ND_HALF"],
        ["44'", "HT", "50'"],
    ],
)
def test_match_statuses(read_file, cells):
    ticks = read_file(build_table("status", cells)).ticks
    assert [tick.phase is Phase.BREAK for tick in ticks] == [False, True, False]
    assert {book.status for tick in ticks for book in tick.books} == {"open"}


@pytest.mark.parametrize("word", ["awaiting kickoff", "Starts 16:05", "TBA", "Not yet started", "-5"])
def test_words_for_a_minute(read_file, word):
    ticks = read_file(build_table("minute", [word, word, "3"])).ticks
    assert [(tick.minute, tick.phase) for tick in ticks] == [(0, Phase.BEFORE)] * 2 + [(3, None)]


@pytest.mark.parametrize(("score", "expected"), [("2,1", None), ("1,0", (1, 0))])
def test_a_constant_score_too_high_for_the_minute_is_final(read_file, score, expected):
    table = build_table("scores.home,scores.away,minute", [f"{score},{minute}" for minute in (3, 8, 13)])
    assert {tick.score for tick in read_file(table).ticks} == {expected}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("requests_remaining", ["80", "79", "78"]),
        ("elapsed_ms", ["120", "95", "30"]),
        ("elapsed", ["0.21", "0.35", "0.18"]),
        ("mins_to_start", ["30", "25", "20"]),
        ("min_stake", ["2"] * 3),
        ("poll_period", ["5"] * 3),
        ("stage", ["Final"] * 3),
        ("leg", ["2nd"] * 3),
        ("job_state", ["completed"] * 3),
        ("bet_status", ["pending"] * 3),
        ("status", ["200"] * 3),
        ("live_stream", ["False"] * 3),
        ("turn_in_play_enabled", ["True"] * 3),
        ("last_goal", ["goal home"] * 3),
        ("no", "123"),
    ],
)
def test_an_unrelated_column_changes_nothing(read_file, header, cells):
    assert read_file(build_table(header, cells)) == read_file(PLAIN)


@pytest.mark.parametrize(
    ("teams", "encoding"),
    [("Peñarol,São Paulo", "cp1252"), ("Brøndby,Malmö", "cp1252"), ("Спартак,Зенит", "cp1251")],
)
def test_windows_code_pages(read_file, teams, encoding):
    home, away = teams.split(",")
    result = read_file(PLAIN.replace("Ajax", home).replace("PSV", away).encode(encoding))
    assert (result.match.home, result.match.away) == (home, away)
    assert result.prices == read_file(PLAIN).prices
