import bz2
import gzip

import pytest

from matchvol.feeds.readers.event_choice import AmbiguousEventError
from matchvol.feeds.source import open_source
from matchvol.model.errors import InputError

HEADER = "time,home,away,market,selection,back,lay,back_size\n"
ROWS = [
    f"2025-03-22T16:00:0{second}Z,Málaga,Köln,{quote}\n"
    for second in (0, 5)
    for quote in (
        "Match Odds,Málaga,2.5,2.6,1200.5",
        "Match Odds,Köln,3.1,3.2,",
        "Correct Score,1 - 0,150,,4.5",
    )
]
CLEAN = HEADER + "".join(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read_table(read_file):
    return lambda content, **options: read_file(content, **options)[:2]


def test_rows_become_ticks_and_books(read_table):
    match, ticks = read_table(CLEAN)
    assert (match.home, match.away) == ("Málaga", "Köln")
    assert [tick.time for tick in ticks] == [1742659200, 1742659205]
    quotes = [(q.bet.selection, q.back, q.lay, q.back_size) for book in ticks[0].books for q in book.quotes]
    assert quotes == [("home", 2.5, 2.6, 1200.5), ("away", 3.1, 3.2, None), ("1-0", 150, None, 4.5)]


@pytest.mark.parametrize(
    "variant",
    [
        EUROPEAN.encode("cp1252"),
        EUROPEAN.replace("1200,5", "1.200,50"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("My odds\n\n" + HEADER.upper() + ",,,,,,,\n".join(ROWS)).encode("utf-8-sig"),
        CLEAN.replace("2025-03-22T", "22/03/2025 ").replace("Z,", ","),
        CLEAN.replace("2025-03-22T16", "3/22/2025 4").replace("Z,", " PM,"),
        CLEAN.replace("2.5,", "6/4,"),
        HEADER + "".join(ROWS[3:] + ROWS[:3]),
        gzip.compress(CLEAN.encode()),
        bz2.compress(CLEAN.encode()),
    ],
    ids=range(10),
)
def test_a_file_in_any_dialect_reads_as_the_clean_one(read_table, variant):
    assert read_table(variant) == read_table(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1 - 0", "Jan-00"), "line 4, column selection.*into a date"),
        (CLEAN.replace("2.5,", "05-Feb,"), "line 2, column back.*into a date"),
        (CLEAN.replace("2.5,", "0.8,"), "line 2, column back.*above 1"),
        (CLEAN.replace("2025-03-22T", "01/02/2025 "), "day or the month"),
        ("market,selection,odds\n1X2,1,150\n", "American or decimal"),
        ("market,selection,odds\nCorrect Score,99-0,5\n", "limit of 50 goals"),
        (gzip.compress(b"x" * 17_000_000), "line is longer"),
        ("x,0,1\n0,11/1,50/0\n", "score 0-1.*denominator"),
        ("", "empty"),
    ],
    ids=range(9),
)
def test_bad_input_names_the_cause(read_table, content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


def test_a_minus_sign_elsewhere_makes_150_american(read_table):
    _, [tick] = read_table("market,selection,odds\n1X2,1,150\n1X2,2,-200\n1X2,X,+900\n")
    assert [quote.back for quote in tick.books[0].quotes] == [2.5, 1.5, 10]


def test_a_three_way_handicap_is_skipped(read_table):
    _, [tick] = read_table("market,selection,line,odds\nHandicap,Home,-1,3\nHandicap,Draw,-1,4\n1X2,1,,2\n")
    assert [book.market for book in tick.books] == ["match-odds"]


def test_match_odds_with_a_line_are_a_three_way_handicap(read_table):
    _, [tick] = read_table("market,selection,line,odds\n1X2,1,0,2\n1X2,1,-1,3.9\n")
    assert [quote.back for quote in tick.books[0].quotes] == [2]


@pytest.mark.parametrize(("away_line", "warning_count"), [(0.5, 0), (-0.5, 1)])
def test_the_home_line_on_both_rows_gives_a_warning(tmp_path, away_line, warning_count):
    path, warnings = tmp_path / "odds", []
    path.write_text(f"market,selection,line,odds\nAH,home,-0.5,1.9\nAH,away,{away_line},1.9\n")
    open_source(path, warn=warnings.append)
    assert len(warnings) == warning_count


@pytest.mark.parametrize(
    ("header", "back", "lay"),
    [("side,odds,size", "back", "lay"), ("B/L,Price,Amount", "B", "L"), ("kind,odds,size", "BACK", "Lay")],
)
def test_a_side_column_makes_one_quote_of_two_rows(read_table, header, back, lay):
    with_side = f"market,selection,{header}\n1X2,1,{lay},2.1,7\n1X2,2,{lay},4,\n1X2,1,{back},2,5\n"
    assert read_table(with_side) == read_table(
        "market,selection,back,lay,back_size,lay_size\n1X2,1,2,2.1,5,7\n1X2,2,,4,,\n"
    )


@pytest.mark.parametrize(
    ("variant", "clean"),
    [
        ("Odds (lay)\n1X2,1,2.1", "lay\n1X2,1,2.1"),
        ("Price (back),Price (lay)\n1X2,1,2,2.1", "back,lay\n1X2,1,2,2.1"),
        ("odds,kind,note\n1X2,1,2.1,lay", "lay\n1X2,1,2.1"),
        ("Price (%)\n1X2,1,40", "price\n1X2,1,2.5"),
        ("side,odds\n1X2,1,home,2", "odds\n1X2,1,2"),
        ("side,back,lay\n1X2,1,lay,2,2.1", "back,lay\n1X2,1,2,2.1"),
        ("odds,Time (UTC)\n1X2,1,2,16:00", "odds,time\n1X2,1,2,16:00"),
        ("odds\n1X2,1,6/4\n1X2,X,3.5\n1X2,2,3", "odds\n1X2,1,2.5\n1X2,X,3.5\n1X2,2,3"),
        ("odds,venue\n1X2,1,2,mine\n,2,4,", "odds,venue\n1X2,1,2,mine\n1X2,2,4,mine"),
    ],
    ids=range(9),
)
def test_other_layouts_of_one_book(read_table, variant, clean):
    assert read_table(f"market,selection,{variant}") == read_table(f"market,selection,{clean}")


def test_several_matches_need_a_choice(read_table):
    both = CLEAN + "".join(ROWS).replace("Köln", "Roma")
    with pytest.raises(AmbiguousEventError, match="--event"):
        read_table(both)
    match, ticks = read_table(both, event="roma")
    assert (match.away, len(ticks)) == ("Roma", 2)


def test_a_score_matrix_has_home_goals_down_the_side(read_table):
    match, [tick] = read_table("Ajax \\ PSV\t0\t1\n0\t11/1\t12/1\n1\t13/2\n")
    assert (match.home, match.away) == ("Ajax", "PSV")
    assert {quote.bet.pick: quote.back for quote in tick.books[0].quotes} == {
        "0-0": 12,
        "0-1": 13,
        "1-0": 7.5,
    }


def test_a_price_that_was_truncated_with_its_compressed_file_is_skipped(read_table):
    whole = gzip.compress(b"market,selection,odds\n1X2,1,1.2\n1X2,2,21.5\n", compresslevel=0)
    _, [tick] = read_table(whole[: whole.index(b"21.5") + 1])
    assert [quote.back for quote in tick.books[0].quotes] == [1.2]


def test_a_real_file_truncated_gives_the_same_ticks_up_to_that_point(read_table, shared):
    data = (shared / "data/inplay/hull-chelsea.csv.gz").read_bytes()
    (_, whole), (_, cut) = read_table(data), read_table(data[:100_000])
    assert len(whole) == 1380 and len(cut) > 400
    assert cut[:-1] == whole[: len(cut) - 1]


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN + "Total,,,,,311.2,11.6,2410\n",
        CLEAN + ",,,,Overround,103%,,\n",
        HEADER.replace("\n", ",minute\n") + "(UTC),,,,,decimal,decimal,£,min\n" + "".join(ROWS),
        HEADER.replace("\n", ",note\n") + ROWS[0].replace("\n", ',"a, b\nc, d, e"\n') + "".join(ROWS[1:]),
        "rank," + HEADER + "".join(f"#1 seed,{row}" for row in ROWS) + "#" + ROWS[0].replace("2.5", "9"),
        CLEAN.replace("2025-03-22T16", "Sat Mar 22 2025 17").replace("Z,", " GMT+0100 (Central Europe),"),
    ],
    ids=["totals", "overround", "units", "a note of two lines", "hash signs", "javascript"],
)
def test_annotations_and_totals_change_nothing(read_table, variant):
    assert read_table(variant) == read_table(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('market,selection,odds,note\n1X2,1,2,"big\n1X2,X,3,\n1X2,2,4,\n', "line 2: a quotation mark"),
        (CLEAN.replace("2.5,", "45693,"), "line 2, column back.*into a date"),
        (CLEAN.replace("2025-03-22T16:", "").replace("Z,", ".0,"), "column time.*dropped part"),
        ("market,selection,odds\n1X2,1,2\n1X2,1,2.1\n", "two prices for match-odds home"),
        ("market,selection,side,odds\n1X2,1,lay,2\n1X2,1,lay,2.1\n", "two prices for match-odds home"),
        ("market,selection,side,odds\n1X2,1,lay,2\n1X2,2,,4\n", "line 3, column side.*back or lay"),
        ("market,selection,side,odds\n1X2,1,lay,2\n1X2,2,buy,2\n", "line 3, column side.*back or lay"),
        ("market,selection,is_lay,odds\n1X2,1,TRUE,2\n", "column is_lay.*back or lay"),
        ("market,selection,Odds (HK)\n1X2,1,1.1\n", r"column Odds \(HK\)"),
        (CLEAN.replace("time", "Time (CET)").replace("Z,", ","), "--timezone"),
        ("Time (min),market,selection,odds\n10,1X2,1,2\n", "for the match clock"),
        ("market,selection,odds\n1X2,1,6/4\n1X2,2,2\n", "line 3.*2/1 or decimal"),
        ("market,selection,odds,period\n1X2,1,2.9,1st half\n", "which part of the match"),
        ("time,market,selection,odds,period\n16:00,1X2,1,2,0\n16:00,Total,O 1.5,3,1\n", "which part"),
        ("Away/Home,0,1\n0,11,12\n", "put home goals down"),
        (",Home goals\nAway goals,0,1\n0,11,12\n", "put home goals down"),
        ("minute,market,selection,odds\n10,1X2,1,2\n20,1X2,1,2.2\n", "line 3.*column time"),
        ("Away \\ Home,0,1\n0,11,12\n", "put home goals down"),
        ("home,away,market,selection,odds\nInter,AC Milan,1X2,Inter Milan,2\n", "fits exactly one side"),
        ("home,away,market,selection,odds\nAjax,PSV,1X2,Ajax or Draw,2\n", "fits exactly one side"),
    ],
    ids=range(20),
)
def test_an_ambiguous_table_is_refused_rather_than_misread(read_table, content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


@pytest.mark.parametrize(
    ("teams", "row", "expected"),
    [
        ("Wolverhampton Wanderers,Hull", "1X2,Wolves,", "home"),
        ("AC Milan,Inter Milan", "FTR,Milan,", "home"),
        ("Dundee United,Dundee", "Match Odds 90,Dundee FC,", "away"),
        ("Hull,Brighton", "Asian Handicap,Brighton & Hove Albion -0.25,", "away -0.25"),
        ("Hull,Bayern München", "Asian Handicap +1.5,Bayern Munich,", "away -1.5"),
        ("Hull,Chelsea", "Asian Handicap,Chelsea 1.5,", "away +1.5"),
        ("1. FSV Mainz 05,Hull", "Asian Handicap,Mainz 05,-0.5", "home -0.5"),
        ("Schalke,Hull", "Asian Handicap,Schalke 04 -1,", "home -1"),
        ("Hull,Chelsea", "OU2.5,Over,", "over 2.5"),
    ],
)
def test_selections_as_other_bookmakers_spell_them(read_table, teams, row, expected):
    _, [tick] = read_table(f"home,away,market,selection,line,odds\n{teams},{row},2\n")
    assert tick.books[0].quotes[0].bet.selection == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Goal Ajax (Tadic 34')", [("goal", "away")]),
        ("RED_CARD_HOME; corner for Ajax", [("red-card", "home"), ("corner", "away")]),
        ("Red Star corner", [("corner", "home")]),
        ("Red card: Smith (Ajax)", [("red-card", "away")]),
        ("Goal Ajax disallowed", [("goal-cancelled", "away")]),
        ("goal cancelled", [("goal-cancelled", None)]),
        ("shot on goal; goal kick Ajax; goal attempt", []),
        ("Red Star v Ajax", []),
        ("Substitution - Red Star", []),
    ],
)
def test_only_a_fully_parsed_phrase_is_an_event(read_table, text, expected):
    _, [tick] = read_table(f"home,away,market,selection,odds,event\nRed Star,Ajax,1X2,1,2,{text}\n")
    assert [(event.kind, event.team) for event in tick.events] == expected


def test_a_spreadsheets_fraction_of_a_day_is_a_time_of_day(read_table):
    _, ticks = read_table("time,market,selection,odds\n0.625,1X2,1,2\n0.6875,1X2,1,3\n")
    assert [tick.time / 3600 for tick in ticks] == [15, 16.5]


@pytest.mark.parametrize("corner", ["H/A", "Goals (home/away)", "Home \\ Away"])
def test_a_corner_that_labels_the_axes_names_no_teams(read_table, corner):
    match, _ = read_table(f"{corner},0,1\n0,11,12\nTotal,11,12\n")
    assert (match.home, match.away) == ("Home", "Away")


def test_a_table_longer_than_the_sample_is_streamed(read_table, monkeypatch):
    content = CLEAN + "".join(ROWS).replace("Köln", "Roma")
    expected = read_table(content, event="roma")
    monkeypatch.setattr("matchvol.feeds.readers.delimited.SAMPLE_ROWS", 4)
    assert read_table(content, event="roma") == expected
    with pytest.raises(AmbiguousEventError, match="Málaga v Roma"):
        read_table(content)


LIMITS = {
    "quotes": (5000, lambda n: [f"0,v{i // 50},CS,{i % 50}-0,9.5," for i in range(n)]),
    "books": (2000, lambda n: [f"{i},v{i},1X2,1,2.5," for i in range(n)]),
    "goals": (50, lambda n: [f"0,v,1X2,1,2.5,{n}-0"]),
    "odds": (10**15, lambda n: [f"0,v,1X2,1,{n}.0,", "0,v,1X2,2,1.5,"]),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_inclusive(read_table, name):
    limit, rows = LIMITS[name]
    header = "time,venue,market,selection,odds,score\n"
    _, ticks = read_table(header + "\n".join(rows(limit)))
    assert sum(len(book.quotes) for tick in ticks for book in tick.books) == len(rows(limit))
    with pytest.raises(InputError, match=f"limit of {limit:,} {name}|1e\\+15"):
        read_table(header + "\n".join(rows(limit + 1)))
