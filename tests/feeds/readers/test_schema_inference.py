"""Each layout and convention of an odds table, against the plain table or values worked out by hand."""

import io
import zipfile
from datetime import UTC, datetime
from itertools import permutations

import pytest

from matchvol.feeds.readers.event_choice import AmbiguousEventError
from matchvol.feeds.readers.times import parse_timezone
from matchvol.model.errors import InputError
from matchvol.model.ticks import Phase

START = datetime(2025, 3, 22, 16, tzinfo=UTC).timestamp()
SELECTIONS = [("1X2", "Ajax"), ("1X2", "Draw"), ("1X2", "PSV"), ("Total", "Over 2.5"), ("Total", "Under 2.5")]
POLLS = [(2.0, 4.0, 3.2, 1.6, 2.5), (2.2, 3.6, 3.2, 1.8, 2.1), (2.4, 3.3, 3.2, 2.0, 1.9)]


def format_time(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def build_table(extra_header="", extra_cells=("",) * 3, seconds=(0, 300, 600), time_header="time"):
    """Return a long table of one poll for each of `seconds`, with `extra_cells` after each poll's rows."""
    lines = [f"{time_header},home,away,market,selection,back,{extra_header}"]
    for index, (offset, cells) in enumerate(zip(seconds, extra_cells, strict=False)):
        for (market, selection), odds in zip(SELECTIONS, POLLS[index % 3], strict=True):
            lines.append(f"{format_time(offset)},Ajax,PSV,{market},{selection},{odds},{cells}")
    return "\n".join(lines) + "\n"


PLAIN = build_table()


def build_wide_table(header, format_row=lambda odds: odds):
    rows = (
        ",".join(map(str, (format_time(300 * i), "Ajax", "PSV", *format_row(odds))))
        for i, odds in enumerate(POLLS)
    )
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    "header",
    [
        "ts,home,away,1,X,2,O2.5,U2.5",
        "time,home,away,odds_1,odds_x,odds_2,over_2_5,under_2_5",
        "time,team1,team2,odds1,oddsX,odds2,over25,under25",
        "scrapedAt,homeTeam,awayTeam,homeOdds,drawOdds,awayOdds,Over 2.5 Goals,Under 2.5 Goals",
        "time,home_team,away_team,home,draw,away,>2.5,<2.5",
        "time,home,away,Home Win,Draw,Away Win,total_over_2.5,total_under_2.5",
        "time,home,away,H,D,A,ou25_over,ou25_under",
        "time,home,away,home_price,draw_price,away_price,over_2.5_price,under_2.5_price",
        "time,home,away,1x2_home,1x2_draw,1x2_away,Over (2.5),Under (2.5)",
        "time,home,away,Ajax,Draw,PSV,o_2.5,u_2.5",
    ],
)
def test_wide_headers(read_file, header):
    result = read_file(build_wide_table(header))
    assert result.match == read_file(PLAIN).match
    assert result.prices == read_file(PLAIN).prices


@pytest.mark.parametrize("line_header", ["line", "total_line", "total"])
def test_a_wide_total_with_a_line_column(read_file, line_header):
    table = build_wide_table(f"time,home,away,1,X,2,over,under,{line_header}", lambda odds: (*odds, 2.5))
    assert read_file(table).prices == read_file(PLAIN).prices


@pytest.mark.parametrize(
    "extra_header",
    [
        "ht_home,ht_draw,ht_away",
        "open_1,open_x,open_2",
        "home_xg,away_xg,x",
        "corners_over_9.5,corners_under_9.5,n",
        "home_form,away_form,n",
        "home_over_1.5,home_under_1.5,n",
        "home_prob,draw_prob,away_prob",
    ],
)
def test_wide_columns_of_other_quantities_are_not_prices(read_file, extra_header):
    table = build_wide_table(f"time,home,away,1,X,2,o2.5,u2.5,{extra_header}", lambda odds: (*odds, 3, 2, 5))
    backs = [{key: prices[0] for key, prices in tick.items()} for tick in read_file(table).prices]
    assert backs == [{key: prices[0] for key, prices in tick.items()} for tick in read_file(PLAIN).prices]


@pytest.mark.parametrize(
    "template",
    ["{venue}_{pick}", "{pick}_{venue}", "{venue} {number}", "odds_{number}_{venue}", "{pick} ({venue})"],
)
@pytest.mark.parametrize("venues", [("Bet365", "William Hill"), ("acme", "zenith")])
def test_wide_columns_for_each_bookmaker(read_file, template, venues):
    picks = [("home", "1"), ("draw", "X"), ("away", "2")]
    names = [
        template.format(venue=venue, pick=pick, number=number) for venue in venues for pick, number in picks
    ]
    table = build_wide_table(
        ",".join(["time,home_team,away_team", *names]), lambda odds: (*odds[:3], 2.1, 3.5, 3.3)
    )
    prices = read_file(table).prices[0]
    assert len(prices) == 6
    assert (prices[venues[0].lower(), "draw"][0], prices[venues[1].lower(), "away"][0]) == (4.0, 3.3)


def test_a_wide_american_table(read_file):
    result = read_file(
        ""
        "league,home_team,away_team,home_ml,away_ml,home_spread,home_spread_odds,away_spread_odds,total,over,under\n"
        "NFL,Bears,Lions,-200,150,-4.5,-125,100,44.5,-125,100\n"
    )
    backs = {selection: prices[0] for (_, selection), prices in result.prices[0].items()}
    assert backs == {
        "home": 1.5,
        "away": 2.5,
        "home -4.5": 1.8,
        "away +4.5": 2,
        "over 44.5": 1.8,
        "under 44.5": 2,
    }


def test_a_column_for_each_bookmaker_beside_the_selection(read_file):
    result = read_file("market,selection,Pinnacle,betfair_back,betfair_lay\n1X2,1,2.0,2.1,2.2\n")
    assert result.prices == [{("pinnacle", "home"): (2, None, None), ("betfair", "home"): (2.1, 2.2, None)}]


@pytest.mark.parametrize(
    "time_header",
    ["fetched_at", "snapshotTime", "ts", "as_of", "last_update", "Zeit", "date", "event_time", "created_at"],
)
def test_any_name_for_the_time(read_file, time_header):
    assert read_file(build_table(time_header=time_header)) == read_file(PLAIN)


def test_the_poll_time_is_preferred_to_other_timestamps(read_file):
    cells = [f"{format_time(-600)},{format_time(offset - 7)}" for offset in (0, 300, 600)]
    result = read_file(build_table("game_start,last_update", cells, time_header="polled_at"))
    assert (result.match.kickoff, result.ticks) == (START - 600, read_file(PLAIN).ticks)


def test_a_column_named_time_beside_a_timestamp_may_be_the_clock(read_file):
    ticks = read_file(build_table("time", ["10'", "15'", "20'"], time_header="timestamp")).ticks
    assert [(tick.time - START, tick.minute) for tick in ticks] == [(0, 10), (300, 15), (600, 20)]


def test_two_unknown_time_columns_need_a_choice(read_file):
    table = build_table("b", [format_time(offset + 7) for offset in (0, 300, 600)], time_header="a")
    with pytest.raises(InputError, match=r"columns a and b.*--column time="):
        read_file(table)
    assert read_file(table, time="a") == read_file(PLAIN)


@pytest.mark.parametrize(
    "header",
    [
        "book,market,side,odds",
        "source,bet_type,team,decimal_odds",
        "site,type,label,Price",
        "Wer,Was,Tipp,odds",
    ],
)
def test_other_names_for_venue_market_and_selection(read_file, header):
    rows = [
        f"Ajax,PSV,{venue},1X2,{pick},{odds}"
        for venue in ("Coral", "Zenith")
        for pick, odds in [("Ajax", 2), ("Draw", 3.5)]
    ]
    prices = read_file("\n".join([f"home,away,{header}", *rows])).prices[0]
    assert prices["coral", "home"] == (2, None, None) and len(prices) == 4


def test_overrides_name_any_column(read_file):
    table = PLAIN.replace("time,home,away,market,selection,back", "Zeit,Heim,Gast,Markt,Tipp,Kurs")
    with pytest.raises(InputError, match="--column"):
        read_file(table)
    assert read_file(table, home="heim", away="Gast", back="Kurs") == read_file(PLAIN)
    with pytest.raises(InputError, match="no column 'Preis'; expected one of time, home"):
        read_file(PLAIN, back="Preis")
    with pytest.raises(InputError, match="unknown role 'colour'"):
        read_file(PLAIN, colour="home")


def test_an_unknown_column_that_separates_prices_is_named(read_file):
    table = "time,market,selection,odds,scope\n" + "16:00,1X2,1,2,match\n16:00,1X2,1,2.9,early\n"
    with pytest.raises(InputError, match="column scope separates"):
        read_file(table)


@pytest.mark.parametrize(
    ("header", "venue", "is_takeable"),
    [("bookmaker", "Zenith", True), ("venue", "Coral", True), ("venue", "txline", False)],
)
def test_a_bookmakers_price_can_be_taken(read_file, header, venue, is_takeable):
    [prices] = read_file(f"{header},market,selection,price\n{venue},1X2,1,2.5\n").prices
    assert prices[venue.lower(), "home"] == ((2.5, None, None) if is_takeable else (None, None, 2.5))


@pytest.mark.parametrize("market", ["h2h_lay", "H2H (Lay)", "Lay h2h"])
def test_lays_as_a_market(read_file, market):
    result = read_file(f"market,selection,price\n{market},1,2.1\n".replace("price", "odds") + "h2h,1,2\n")
    assert (result.prices, result.warnings) == ([{("", "home"): (2, 2.1, None)}], [])


@pytest.mark.parametrize("level_header", ["level", "Rank", "n"])
def test_ladder_rows_in_any_order(read_file, level_header):
    levels = [(0, 2.0, 2.1), (1, 1.9, 2.2), (2, 1.8, 2.3)]
    for order in permutations(levels):
        rows = [f"1X2,1,{level},{back},{lay},{10 + level}\n" for level, back, lay in order]
        result = read_file(f"market,selection,{level_header},back,lay,back_size\n" + "".join(rows))
        [quote] = result.ticks[0].books[0].quotes
        assert (quote.back, quote.lay, quote.back_size, result.warnings) == (2.0, 2.1, 10, [])


def test_ladder_columns(read_file):
    table = (
        ""
        "market,selection,back_price_2,back_size_2,back_price_1,back_size_1,lay1,lay2\n1X2,1,1.9,7,2,5,2.1,2.2"
    )
    [quote] = read_file(table).ticks[0].books[0].quotes
    assert (quote.back, quote.back_size, quote.lay) == (2, 5, 2.1)


CONTRACTS = [("1", 48, 50), ("X", 24, 25), ("2", 0, 25)]
CONTRACT_PRICES = [{("", "home"): (2, 2.083), ("", "draw"): (4, 4.167), ("", "away"): (4, None)}]


@pytest.mark.parametrize(
    "header", ["bid,ask", "best_bid,best_ask", "yes_bid,yes_ask", "Bid Price,Offer", "lay,back"]
)
@pytest.mark.parametrize("format_price", [str, lambda c: c / 100, "{}¢".format, lambda c: f"${c / 100:.2f}"])
def test_contract_prices(read_file, header, format_price):
    rows = [f"1X2,{pick},{format_price(bid)},{format_price(ask)}\n" for pick, bid, ask in CONTRACTS]
    result = read_file(f"market,selection,{header}\n" + "".join(rows))
    assert [{key: odds[:2] for key, odds in tick.items()} for tick in result.prices] == CONTRACT_PRICES


def test_a_contracts_midpoint_and_sizes(read_file):
    [quote] = (
        read_file("market,selection,bid,ask,mid,bid_size,ask_size\n1X2,1,0.4,0.5,0.45,100,100\n")
        .ticks[0]
        .books[0]
        .quotes
    )
    assert (quote.price, quote.back_size, quote.lay_size) == pytest.approx((1 / 0.45, 50, 40))


@pytest.mark.parametrize("cells", ["0c,100c", "$0.00,$1.00", "0%,100%", "0,1"])
def test_an_empty_contract_has_no_price(read_file, cells):
    assert (
        read_file(f"market,selection,lay,back\n1X2,1,{cells}\n1X2,2,40c,50c\n").prices[0]["", "home"]
        == (None,) * 3
    )


def test_yes_no_and_last_price_columns_are_one_quote(read_file):
    table = "market,selection,yes_bid,yes_ask,no_bid,no_ask,last_price,mid\n1X2,1,40,50,50,60,10,40\n"
    assert read_file(table).prices == [{("", "home"): (2, 2.5, 2.5)}]


def test_a_probability_is_a_price_only_without_another(read_file):
    assert read_file("market,selection,odds,probability\n1X2,1,2,0.4\n").prices == [
        {("", "home"): (2, None, None)}
    ]
    assert read_file("market,selection,probability\n1X2,1,0.4\n").prices == [
        {("", "home"): (None, None, 2.5)}
    ]


def test_decimal_odds_that_sum_to_100_are_not_cents(read_file):
    [prices] = read_file("market,selection,odds\n1X2,1,1.01\n1X2,X,21\n1X2,2,81\n").prices
    assert prices["", "away"][0] == 81


def test_bids_and_asks_in_decimal_odds_are_refused(read_file):
    with pytest.raises(InputError, match=r"column ask.*--column back="):
        read_file("market,selection,bid,ask\nTotal,Over 2.5,1.9,1.95\nTotal,Under 2.5,2.05,2.1\n")


@pytest.mark.parametrize(
    "questions",
    [
        ("Will Ajax win?", "Will Ajax vs. PSV end in a draw?", "Will PSV win?"),
        ("Will AFC Ajax win on 2025-03-22?", "Will the match end in a draw?", "Will PSV win on March 22?"),
        (
            "Will Ajax beat PSV?",
            "Will Ajax and PSV draw on 22 March 2025?",
            "Will PSV win against Ajax (22/03)?",
        ),
        ("Ajax to win", "Draw (Ajax vs. PSV)", "PSV"),
    ],
)
@pytest.mark.parametrize("has_no_rows", [True, False])
def test_yes_no_questions_are_the_match_odds(read_file, questions, has_no_rows):
    rows = [
        f"Ajax,PSV,{question},Yes,{price}\n"
        for question, price in zip(questions, (0.5, 0.25, 0.25), strict=True)
    ]
    rows += [f"Ajax,PSV,{question},No,0.7\n" for question in questions if has_no_rows]
    [tick] = read_file("home,away,question,outcome,price\n" + "".join(rows)).ticks
    assert [[(quote.bet.pick, quote.price) for quote in book.quotes] for book in tick.books] == [
        [("home", 2), ("draw", 4), ("away", 4)]
    ]


@pytest.mark.parametrize(
    "question",
    [
        "Will Ajax win the league?",
        "Will Ajax win the first half?",
        "Will Ajax win by 2 or more?",
        "Will the first half end in a draw?",
        "Will Ajax win or draw?",
        "Will Ajax score first and win?",
    ],
)
def test_other_questions_are_skipped(read_file, question):
    result = read_file(
        f"home,away,market,selection,price\nAjax,PSV,{question},Yes,20c\nAjax,PSV,Will PSV win?,Yes,25c\n"
    )
    assert result.prices == [{("", "away"): (None, None, 4)}] and question in result.warnings[0]


def test_buying_no_is_laying_yes(read_file):
    result = read_file("home,away,question,yes_ask,no_ask\nAjax,PSV,Will Ajax win?,0.5,0.6\n")
    assert result.prices == [{("", "home"): (2, 2.5, None)}]


@pytest.mark.parametrize(
    ("codes", "expected"), [(("NE", "NYJ"), ["home", "away"]), (("NYJ", "NE"), ["away", "home"])]
)
def test_a_code_that_fits_both_teams_takes_the_remaining_one(read_file, codes, expected):
    rows = [f"nfl,New England Patriots,New York Jets,Moneyline,{code},1.9\n" for code in codes]
    [prices] = read_file("sport,home,away,market,selection,odds\n" + "".join(rows)).prices
    assert [selection for _, selection in prices] == expected


def test_two_names_for_one_side_are_refused(read_file):
    rows = [f"16:00,Paris FC,Paris Saint-Germain,1X2,{name}\n" for name in ("Paris FC,7", "Paris,1.5")]
    with pytest.raises(InputError, match="'Paris FC' and 'Paris' both fit home"):
        read_file("time,home,away,market,selection,odds\n" + "".join(rows))


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("sport_key", "basketball_nba", "nba"),
        ("league", "NFL", "nfl"),
        ("sport,league", "Football,NFL Preseason", "nfl"),
        ("category", "icehockey_nhl", "hockey"),
        ("sport_title", "NBA", "nba"),
        ("league", "Eredivisie", "football"),
    ],
)
def test_the_sport_in_any_column(read_file, header, cells, expected):
    assert (
        read_file(f"{header},market,selection,odds\n{cells},Moneyline,Home,1.5\n").match.sport.name
        == expected
    )


@pytest.mark.parametrize("gap_seconds", [0.003, 0.4, 2])
def test_rows_stamped_apart_are_one_poll(read_file, gap_seconds):
    header, *rows = PLAIN.splitlines()
    rows = [format_time(300 * (i // 5) + gap_seconds * (i % 5)) + row[25:] for i, row in enumerate(rows)]
    assert read_file("\n".join([header, *rows])) == read_file(PLAIN)


def test_rapid_complete_polls_stay_separate(read_file):
    assert len(read_file(build_table(seconds=(0, 0.05, 0.1))).ticks) == 3


@pytest.mark.parametrize(
    "invalid_row",
    [
        "2025-03-22T16:04:00Z,ERROR,timeout,retry,in,30,s",
        "-----,-----,-----,-----,-----,-----,---",
        "Exported by a logger",
        "TIME,HOME,AWAY,MARKET,SELECTION,BACK,",
        "2025-03-22T16:04:00Z,,,ERROR,,,",
        "a,b,c,d,e,f,g,h,i,j,k",
        "Traceback (most recent call last):",
        "2025-03-22T16:04:00Z,Ajax,PSV,no data,no data,no data,",
    ],
)
@pytest.mark.parametrize("index", [1, 6, 16])
def test_only_an_invalid_row_is_skipped(read_file, invalid_row, index):
    lines = PLAIN.splitlines()
    result = read_file("\n".join([*lines[:index], invalid_row, *lines[index:]]) + "\n")
    assert result[:2] == read_file(PLAIN)[:2]
    assert [f"line {index + 1}" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize(
    "invalid_row",
    ["2025-03-22T16:04:00Z,ERROR,timeout,retry,502,,,", "end of log", "TIME,HOME,AWAY,1,X,2,O2.5,U2.5"],
)
def test_an_invalid_row_in_a_wide_table_is_skipped(read_file, invalid_row):
    result = read_file(build_wide_table("time,home,away,1,X,2,o2.5,u2.5") + f"\n{invalid_row}\n")
    assert result.prices == read_file(PLAIN).prices and len(result.warnings) == 1


def test_a_repeated_header_with_swapped_columns_is_refused(read_file):
    with pytest.raises(InputError, match="line 3 is a header with other columns"):
        read_file("time,market,selection,back,lay\n16:00,1X2,1,2,2.1\ntime,market,selection,lay,back\n")


@pytest.mark.parametrize("invalid_price", ["#VALUE!", "#DIV/0!", "error", "2..2", "0.8", "-5", "05-Feb"])
def test_only_an_invalid_price_is_skipped(read_file, invalid_price):
    result, expected = read_file(PLAIN.replace(",2.2,", f",{invalid_price},")), read_file(PLAIN).prices
    expected[1]["", "home"] = (None, None, None)
    assert result.prices == expected
    assert [f"line 7, column back, '{invalid_price}'" in warning for warning in result.warnings] == [True]
    with pytest.raises(InputError, match="line 2, column back"):
        read_file(build_table(seconds=[0]).replace(",2.0,", f",{invalid_price},"))


@pytest.mark.parametrize(
    ("header", "cells", "seconds"),
    [
        ("kickoff", [format_time(0), format_time(0), format_time(4 * 3600)], (0, 300, 4 * 3600)),
        ("fixture_id", ["7", "7", "8"], (0, 300, 600)),
        ("", [""] * 3, (0, 300, 86400)),
        ("", [""] * 3, (0, 7200, 30 * 86400)),
    ],
)
def test_two_meetings_are_two_events(read_file, header, cells, seconds):
    table = build_table(header, cells, seconds)
    with pytest.raises(AmbiguousEventError, match="Ajax v PSV, 2025-03-22 16:00"):
        read_file(table)
    assert [len(read_file(table, event).ticks) for event in "12"] == [2, 1]


def test_a_revised_kickoff_is_one_event(read_file):
    assert len(read_file(build_table("kickoff", [format_time(each) for each in (0, 0, 900)])).ticks) == 3


@pytest.mark.parametrize("hours", [(0, 2, 4), (0, 24, 48)])
def test_polls_hours_apart_are_before_the_match(read_file, hours):
    result = read_file(build_table(seconds=[3600 * hour for hour in hours]))
    assert [tick.phase for tick in result.ticks] == [Phase.BEFORE] * 3 and "kickoff" in result.warnings[0]


def test_steady_polls_and_then_play_need_the_kickoff(read_file):
    rows = [f"{format_time(600 * i)},1X2,X,{3.5 if i < 20 else 1.5}\n" for i in range(25)]
    with pytest.raises(InputError, match="first is not the kick-off"):
        read_file("time,market,selection,odds\n" + "".join(rows))


@pytest.mark.parametrize(
    ("header", "cells", "is_final"),
    [
        ("kickoff,score", [f"{format_time(0)},1-0"] * 3, True),
        ("minute,home_goals,away_goals", ["0,0,1", "5,0,1", "10,0,1"], True),
        ("score", ["2:1"] * 3, True),  # over 2.5 is still priced
        ("minute,score", ["30,1-0", "35,1-0", "40,1-0"], False),
    ],
)
def test_a_constant_score_from_before_the_goals_is_the_final_score(read_file, header, cells, is_final):
    result = read_file(build_table(header, cells))
    assert [tick.score is None for tick in result.ticks] == [is_final] * 3
    assert ["final score" in warning for warning in result.warnings] == [True] * is_final


@pytest.mark.parametrize(
    ("sport", "header", "cells", "minutes"),
    [
        ("nfl", "quarter,clock", ["3,04:30", "4,12:00", "4,08:00"], [40.5, 48, 52]),
        ("nba", "qtr,time_remaining", ["1st,6:00", "2nd,6:00", "3rd,6:00"], [6, 18, 30]),
        ("nba", "period,displayClock", ["Q4,1:30", "Q4,30.0", "OT,4:00"], [46.5, 47.5, 49]),
        ("nba", "period,clock", ["2,PT06M00.00S", "2,PT03M30.00S", "3,PT12M00.00S"], [18, 20.5, 24]),
        ("nfl", "game_clock", ["Q1 10:00", "2:00 - 2nd", "Halftime"], [5, 28, 30]),
        ("nfl", "period,minute", ["2,10:00", "2,05:00", "3,15:00"], [20, 25, 30]),
        ("nfl", "period,minute", ["2,5", "2,10", "3,1"], [20, 25, 31]),
        ("nfl", "period,minute", ["2,20", "2,25", "3,31"], [20, 25, 31]),
        ("nfl", "game_seconds_remaining", ["3000", "2400", "600"], [10, 20, 50]),
        ("nfl", "quarter,game_time", ["2,10:00", "2,05:00", "3,14:00"], [20, 25, 31]),
        ("soccer", "match_time", ["10:30", "30:00", "67:00"], [10.5, 30, 67]),
        ("nfl", "Q,Uhr", ["Q2,10:00", "Q2,05:00", "Q3,14:00"], [20, 25, 31]),
        ("soccer", "half,minute", ["1,44", "2,5", "2,45+2"], [44, 50, 92]),
        ("soccer", "status,elapsed", ["1H,44", "HT,0", "Second Half,5"], [44, 45, 50]),
        ("soccer", "minute", ["44", "3", "20"], [44, 48, 65]),
        ("soccer", "period,minute", ["1,44", "2,46", "2,60"], [44, 46, 60]),
        ("soccer", "minute", ["Not Started", "pre-match", "3'"], [0, 0, 3]),
    ],
)
def test_clock_conventions(read_file, sport, header, cells, minutes):
    rows = [f"{format_time(1200 * i)},{sport},Moneyline,Home,1.5,{each}\n" for i, each in enumerate(cells)]
    ticks = read_file(f"time,sport,market,selection,odds,{header}\n" + "".join(rows)).ticks
    assert [tick.minute for tick in ticks] == minutes


def test_a_countdown_without_a_period_is_refused(read_file):
    with pytest.raises(InputError, match=r"column time_left.*period"):
        read_file("sport,time_left,market,selection,odds\nnfl,04:10,Moneyline,Home,1.5\n")


@pytest.mark.parametrize("header", ["status", "match_status", "state"])
@pytest.mark.parametrize(
    "cells",
    [
        ("NS", "1H", "HT"),
        ("Not started", "1st Half", "Half Time"),
        ("STATUS_SCHEDULED", "STATUS_FIRST_HALF", "STATUS_HALFTIME"),
    ],
)
def test_the_state_of_the_match_as_a_status(read_file, header, cells):
    ticks = read_file(build_table(header, cells)).ticks
    assert [tick.phase for tick in ticks] == [Phase.BEFORE, Phase.PLAYING, Phase.BREAK]
    assert {book.status for tick in ticks for book in tick.books} == {"open"}


@pytest.mark.parametrize("header", ["inplay", "is_live", "In-Play", "inRunning"])
@pytest.mark.parametrize("cells", [("False", "False", "True"), ("0", "0", "1"), ("no", "N", "yes")])
def test_an_in_play_flag(read_file, header, cells):
    assert [tick.in_play for tick in read_file(build_table(header, cells)).ticks] == [False, False, True]


@pytest.mark.parametrize(
    ("text", "team"),
    [
        ("own goal by PSV", "home"),
        ("Own Goal for PSV", "away"),
        ("OG by away", "home"),
        ("Own-goal by Smith (Ajax)", "away"),
        ("Goal for Ajax (own goal)", "home"),
        ("own goal PSV", None),
        ("Goal Ajax (o.g.)", None),
    ],
)
def test_own_goals(read_file, text, team):
    result = read_file(build_table("event", ["", text, ""]))
    assert [(event.kind, event.team) for event in result.ticks[1].events] == [("goal", team)] * bool(team)
    assert ["own goal" in warning for warning in result.warnings] == [True] * (not team)


@pytest.mark.parametrize("zone", ["Europe/Amsterdam", "+01:00", "CET"])
def test_a_local_time_beside_a_zoned_kickoff_needs_the_zone(read_file, zone):
    table = "time,kickoff,market,selection,odds\n2025-03-22 17:10,2025-03-22T16:00Z,1X2,1,2\n"
    with pytest.raises(InputError, match=r"column time has no time zone, but column kickoff.*--timezone"):
        read_file(table)
    result = read_file(table, timezone=parse_timezone(zone))
    assert (result.match.kickoff, result.ticks[0].time) == (START, START + 600)


def test_a_windows_1252_accent_late_in_a_long_file(read_file):
    table = PLAIN + "# padding\n" * 20_000 + PLAIN.splitlines()[1].replace("PSV", "Köln") + "\n"
    assert read_file(table.encode("cp1252"), event="2").match.away == "Köln"


def build_workbook(**sheets):
    """Return a minimal XLSX file. A `datetime` is stored as a day number with a date format."""

    def format_cell(value):
        if isinstance(value, datetime):
            return f'<c s="1"><v>{value.timestamp() / 86400 + 25569}</v></c>'
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    relationship = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="w" Type="{relationship}/officeDocument" '
            'Target="xl/workbook.xml"/></Relationships>',
        )
        entries = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{relationship}"><sheets>{entries}</sheets></workbook>'
        )
        targets = "".join(
            f'<Relationship Id="{name}" Type="{relationship}/worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{targets}</Relationships>")
        archive.writestr(
            "xl/styles.xml", '<styleSheet><cellXfs><xf/><xf numFmtId="22"/></cellXfs></styleSheet>'
        )
        for name, rows in sheets.items():
            cells = "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)
            archive.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
            )
    return content.getvalue()


def test_a_workbook(read_file):
    rows = [["time", "home", "away", "market", "selection", "back"]]
    for index, poll in enumerate(POLLS):
        time = datetime.fromtimestamp(START + 300 * index, UTC)
        rows += [
            [time, "Ajax", "PSV", *selection, odds] for selection, odds in zip(SELECTIONS, poll, strict=True)
        ]
    assert read_file(build_workbook(notes=[["My odds"]], odds=rows)) == read_file(PLAIN)
    assert len(read_file(build_workbook(first=rows, second=rows[:6]), event="second").ticks) == 1
    with pytest.raises(InputError, match="workbook cannot be read"):
        read_file(build_workbook(odds=rows)[:300])


@pytest.mark.parametrize(
    ("sport", "header", "cells", "minutes"),
    [
        ("soccer", "minutes,seconds", ["10,30", "10,45", "45+2,6"], [10.5, 10.75, 47.1]),
        ("soccer", "clock_sec,clock_min", ["30,10", ",11", "15,12"], [10.5, 11, 12.25]),
        ("nba", "period,minutes_left,seconds_left", ["4,1,30", "4,0,45", "4,0,6"], [46.5, 47.25, 47.9]),
        ("soccer", "minute,seconds", ["10,630", "11,660", "12,735"], [10, 11, 12]),  # since the kick-off
        ("soccer", "minute,request_seconds", ["10,3", "11,2", "12,3"], [10, 11, 12]),
    ],
)
def test_a_clock_in_two_columns(read_file, sport, header, cells, minutes):
    rows = [f"{format_time(60 * i)},{sport},Moneyline,Home,1.5,{each}\n" for i, each in enumerate(cells)]
    ticks = read_file(f"time,sport,market,selection,odds,{header}\n" + "".join(rows)).ticks
    assert [tick.minute for tick in ticks] == pytest.approx(minutes)


@pytest.mark.parametrize(
    ("gap_seconds", "score", "message"), [(3000, None, "was ignored"), (300, (1, 0), "as the current score")]
)
def test_a_constant_score_without_a_clock_gives_a_warning(read_file, gap_seconds, score, message):
    result = read_file(build_table("score", ["1-0"] * 3, [0, gap_seconds, 2 * gap_seconds]))
    assert [tick.score for tick in result.ticks] == [score] * 3
    assert message in result.warnings[0]


@pytest.mark.parametrize(("header", "values"), [("id", (71, 72)), ("date", ("2025-03-22", "2025-03-26"))])
@pytest.mark.parametrize("seconds", [(0, 300, 600, 900), (0, 300, 0, 300)])
def test_a_bare_id_or_date_separates_two_meetings(read_file, header, values, seconds):
    table = build_table(header, [value for value in values for _ in range(2)], seconds)
    with pytest.raises(AmbiguousEventError, match="2 events"):
        read_file(table)
    assert [tick.time - START for tick in read_file(table, "2").ticks] == list(seconds[2:])


@pytest.mark.parametrize(
    ("header", "cells"), [("id", range(4)), ("date", ["2025-03-22"] * 2 + ["2025-03-23"] * 2)]
)
def test_the_id_or_date_of_a_poll_separates_nothing(read_file, header, cells):
    assert len(read_file(build_table(header, cells, [8 * 3600 + 60 * i for i in range(-2, 2)])).ticks) == 4


@pytest.mark.parametrize(
    ("header", "in_play"), [("is_running", None), ("running", None), ("in_running", True)]
)
def test_the_state_of_a_logger_is_not_the_in_play_flag(read_file, header, in_play):
    assert [tick.in_play for tick in read_file(build_table(header, ["True"] * 3)).ticks] == [in_play] * 3


HOUR = 3600


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("minute", ["10", "50", "90"], ["5", "50"]),
        ("status", ["NS", "1H", "2H", "FT"], ["NS", "1H"]),
        ("status", ["1H", "2H", "FT"], ["NS", "NS"]),
        ("score", ["0-0", "1-0", "1-1"], ["0-0", "0-1"]),
        ("in_play", ["false", "true", "false"], ["false", "true"]),
    ],
)
@pytest.mark.parametrize("start_hours", [8, 17, 48])
def test_a_state_that_starts_again_is_another_meeting(read_file, header, first, second, start_hours):
    first_seconds = [HOUR * index for index in range(len(first))]
    second_seconds = [HOUR * (start_hours + index) for index in range(len(second))]
    table = build_table(header, first + second, first_seconds + second_seconds)
    with pytest.raises(AmbiguousEventError, match="2 events"):
        read_file(table)
    for event, expected in (("1", first_seconds), ("2", second_seconds)):
        assert [tick.time - START for tick in read_file(table, event).ticks] == expected


def test_a_doubleheader_with_no_gap_is_two_meetings(read_file):
    scores = ["0-0", "1-0", "1-0", "2-3", "2-3", "2-3", "0-0", "0-1"]
    table = build_table("score,period", [f"{each},1" for each in scores], [2400 * i for i in range(8)])
    assert [tick.score for tick in read_file(table, "2").ticks] == [(0, 0), (0, 1)]


@pytest.mark.parametrize(
    ("header", "cells", "hours"),
    [
        ("status", ["TBD", "NS", "1H", "FT", "CLOSED"], (0, 1.5, 9, 11, 20)),
        ("status,score", ["live,", "live,", "live,0-0", "live,1-0"], (0, 5, 10, 11)),
        ("minute,score", ["1,0-0", "20,1-0", "22,0-0", "95,0-0"], (0, 0.3, 0.4, 3)),  # a cancelled goal
    ],
)
def test_the_states_of_one_meeting_separate_nothing(read_file, header, cells, hours):
    assert len(read_file(build_table(header, cells, [HOUR * each for each in hours])).ticks) == len(cells)


@pytest.mark.parametrize(
    ("header", "cells", "hours"),
    [("status", ["NS"] * 3, (0, 24, 48)), ("", [""] * 4, (0, 0.2, 4, 4.2))],
)
def test_polls_that_could_be_of_two_meetings_get_a_warning(read_file, header, cells, hours):
    table = build_table(header, cells, [HOUR * each for each in hours]).replace(",2.2,", ",9,")
    [warning] = read_file(table).warnings
    assert "read as one match" in warning


@pytest.mark.parametrize(("header", "warning_count"), [("hg,ag", 0), ("G1,G2", 0), ("HS,AS", 1)])
def test_an_abbreviated_score_is_read_if_it_changes(read_file, header, warning_count):
    result = read_file(build_table(header, ["0,0", "0,1", "1,1"]))
    assert [tick.score for tick in result.ticks] == [(0, 0), (0, 1), (1, 1)]
    assert len(result.warnings) == warning_count


@pytest.mark.parametrize("score_header", ["hg,ag", "home_score,away_score"])
def test_shots_beside_a_score_are_not_the_score(read_file, score_header):
    result = read_file(build_table(f"hs,as,{score_header}", ["0,0,0,0", "3,2,0,1", "5,2,1,1"]))
    assert result.ticks[-1].score == (1, 1) and not result.warnings


@pytest.mark.parametrize(
    ("header", "cells", "advice"),
    [
        ("hg,ag", ["2,1"] * 3, "--column home_score=hg --column away_score=ag"),
        ("tore_heim,tore_gast", ["0,0", "1,0", "1,0"], "--column home_score=tore_heim"),
        ("stand", ["0:0", "1:0", "1:0"], "--column score=stand"),
    ],
)
def test_a_possible_score_is_ignored_with_a_warning(read_file, header, cells, advice):
    result = read_file(build_table(header, cells))
    [warning] = result.warnings
    assert advice in warning and not any(tick.score for tick in result.ticks)


@pytest.mark.parametrize("header", ["home_corners,away_corners", "latency,total_matched"])
def test_other_quantities_get_no_warning(read_file, header):
    cells = ["1,0", "2,0", "2,3"] if "corners" in header else ["1.25,900.5"] * 3
    assert not read_file(build_table(header, cells)).warnings


@pytest.mark.parametrize("totals", ["TO2.5,TU2.5", "to_2.5,tu_2.5", "TO 2.5,TU 2.5"])
def test_to_and_tu_are_a_total(read_file, totals):
    result = read_file(build_wide_table(f"time,home,away,1,X,2,{totals}"))
    assert result.prices == read_file(PLAIN).prices and not result.warnings


def test_odds_under_an_unknown_header_are_ignored_with_a_warning(read_file):
    table = build_wide_table("time,home,away,1,X,2,TB,TM")
    [warning] = read_file(table).warnings
    assert "the odds in TB, TM were ignored" in warning
    result = read_file(table, **{"over_2.5": "TB", "under_2.5": "TM"})
    assert result.prices == read_file(PLAIN).prices and not result.warnings
    [warning] = read_file("market,selection,back,gegen\n1X2,1,2.0,2.1\n1X2,X,4.0,4.2\n").warnings
    assert "the odds in gegen were ignored" in warning


@pytest.mark.parametrize("lines", [[-0.5], [-0.5, 0.5], [-0.25, 0.25]])
@pytest.mark.parametrize("is_home_line", [False, True])
def test_the_prices_show_whose_handicap_a_row_has(read_file, lines, is_home_line):
    probabilities = {-0.5: 0.42, -0.25: 0.49, 0.25: 0.65, 0.5: 0.7}
    table, expected = "home,away,market,selection,line,odds\n", {}
    for line in lines:
        home_odds, away_odds = (round(0.96 / p, 2) for p in (probabilities[line], 1 - probabilities[line]))
        table += f"Ajax,PSV,Handicap,Ajax,{line},{home_odds}\n"
        table += f"Ajax,PSV,Handicap,PSV,{line if is_home_line else -line},{away_odds}\n"
        expected |= {("home", line): home_odds, ("away", -line): away_odds}
    _, [tick], warnings = read_file(table)
    assert {(quote.bet.pick, quote.bet.line): quote.back for quote in tick.books[0].quotes} == expected
    assert len(warnings) == is_home_line


@pytest.mark.parametrize("half_time", ["45,,HT", "47,,HT", "45,2,HT", ",2,HT"])
def test_half_time_ends_the_first_period(read_file, half_time):
    table = build_table("minute,period,status", ["44,,1H", half_time, "50,,2H"], (0, 540, 1380))
    assert [tick.period for tick in read_file(table).ticks] == [1, 1, 2]
