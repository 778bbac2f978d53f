import bz2
import io
import json
import random
import shutil
from pathlib import Path

import pytest

from matchvol.feeds.io.archive import list_archive_members
from matchvol.feeds.io.text import InputFile
from matchvol.feeds.readers.event_choice import AmbiguousEventError
from matchvol.feeds.source import SourceOpener, find_sources, open_source
from matchvol.model.errors import InputError


def define_market(market, market_type, runners, event="7", **extra_fields):
    runners = [{"sortPriority": order, **runner} for order, runner in enumerate(runners, 1)]
    fields = {
        "eventId": event,
        "eventName": f"Ajax v Club{event}",
        "marketType": market_type,
        "runners": runners,
    }
    return {"id": market, "marketDefinition": fields | extra_fields}


def format_message(second, *changes, **fields):
    return json.dumps({"op": "mcm", "pt": 1000 * second, "mc": changes, **fields}) + "\n"


def read_stream(path, **options):
    warnings = []
    source = open_source(path, warn=warnings.append, **options)
    return source.match, list(source.ticks), warnings


RUNNERS = [{"id": 1}, {"id": 2}, {"id": 58805}]


@pytest.mark.parametrize(("status", "warning_count"), [("PAUSED", 1), ("REMOVED", 0)])
def test_an_unknown_runner_status_is_reported_once(tmp_path, status, warning_count):
    market = define_market("1.1", "MATCH_ODDS", [{"id": 1, "status": status}, *RUNNERS[1:]])
    market["rc"] = [{"id": 1, "ltp": 2}, {"id": 2, "ltp": 4}]
    (tmp_path / "s").write_text(format_message(1, market) + format_message(2, market))
    _, ticks, warnings = read_stream(tmp_path / "s")
    assert [quote.price for quote in ticks[-1].books[0].quotes] == [None, 4, None]
    assert [status in warning for warning in warnings] == [True] * warning_count


def test_ladders_handicaps_and_a_truncated_line(tmp_path):
    lines = [{"id": 1, "hc": -4.0}, {"id": 2, "hc": 4.0}, {"id": 1, "hc": -3.75}]
    first = {"id": "1.1", "rc": [{"id": 1, "batb": [[0, 2.0, 10]], "atl": [[2.1, 5], [2.2, 6]]}]}
    second = {"id": "1.2", "rc": [{"id": 1, "hc": -4.0, "ltp": 9}, {"id": 1, "hc": -3.75, "ltp": 8}]}
    (tmp_path / "s").write_text(
        format_message(
            1,
            define_market("1.1", "MATCH_ODDS", RUNNERS, marketBaseRate=2),
            define_market("1.2", "ASIAN_HANDICAP", lines),
        )
        + format_message(2, first, second)
        + format_message(3, define_market("1.3", "HALF_TIME", RUNNERS))
        + format_message(4, {"id": "1.1", "rc": [{"id": 1, "atl": [[2.1, 0]]}]})
        + '{"op":"mcm","pt":5'
    )
    _, ticks, warnings = read_stream(tmp_path / "s")
    odds, handicap = ticks[-1].books
    home = odds.quotes[0]
    assert [tick.time for tick in ticks] == [1, 2, 4] and len(warnings) == 1
    assert (home.back, home.back_size, home.lay, odds.commission) == (2.0, 10, 2.2, 0.02)
    traded = [(quote.bet.selection, quote.price, quote.time) for quote in handicap.quotes if quote.price]
    assert traded == [("home -4", 9, 2), ("home -3.75", 8, 2)]


@pytest.mark.parametrize("archive_format", [None, "tar", "gztar", "zip"])
def test_an_event_is_chosen_from_a_directory_or_archive(tmp_path, archive_format):
    for event in "78":
        directory = tmp_path / "data" / event
        directory.mkdir(parents=True)
        for number, market_type in enumerate(["MATCH_ODDS", "DRAW_NO_BET"]):
            text = format_message(
                5 - number, define_market(f"1.{event}{number}", market_type, RUNNERS[: 3 - number], event)
            )
            (directory / f"1.{event}{number}.bz2").write_bytes(bz2.compress(text.encode()))
    path = (
        shutil.make_archive(tmp_path / "all", archive_format, tmp_path / "data")
        if archive_format
        else tmp_path / "data"
    )
    with pytest.raises(AmbiguousEventError) as raised:
        read_stream(path)
    assert sorted(choice.id for choice in raised.value.choices) == ["7", "8"]
    match, ticks, _ = read_stream(path, event="club8")
    assert match.away == "Club8" and [len(tick.books) for tick in ticks] == [1, 2]


def test_each_regulator_is_a_venue(shared):
    _, ticks, warnings = read_stream(shared / "data/betfair-stream/middlesbrough-man-city.bz2")
    books = {(book.venue, book.part) for tick in ticks for book in tick.books if book.market == "match-odds"}
    assert books == {("betfair", "1.131162806"), ("betfair-esp", "1.131162837")} and not warnings


def test_the_side_after_the_at_sign_is_at_home(shared):
    match, ticks, _ = read_stream(shared / "data/betfair-stream/1-166811431.bz2")
    assert (match.home, match.sport.name) == ("Minnesota Timberwolves", "nba")
    assert [quote.bet.pick for quote in ticks[0].books[0].quotes] == ["away", "home"]


LOOKAHEAD_PADDING = (" " * 1_000_000 + "\n") * 5


def test_an_event_that_starts_late_in_a_long_file_is_named(tmp_path):
    first, second = (
        format_message(int(event), define_market(f"1.{event}", "MATCH_ODDS", RUNNERS, event))
        for event in "78"
    )
    (tmp_path / "s").write_text(first + LOOKAHEAD_PADDING + second)
    match, _, [warning] = read_stream(tmp_path / "s")
    assert match.away == "Club7" and "Ajax v Club8 (id 8)" in warning
    match, _, warnings = read_stream(tmp_path / "s", event="8")
    assert match.away == "Club8" and not warnings


def test_old_prices_late_in_a_long_file_are_sorted(tmp_path):
    def format_trade(second, price):
        return format_message(second, {"id": "1.1", "rc": [{"id": 1, "ltp": price}]})

    start = format_message(1, define_market("1.1", "MATCH_ODDS", RUNNERS)) + format_trade(1000, 2)
    (tmp_path / "s").write_text(
        start + LOOKAHEAD_PADDING + format_trade(5, 8) + format_trade(6, 9) + format_trade(1001, 3)
    )
    _, ticks, warnings = read_stream(tmp_path / "s")
    assert [tick.books[0].quotes[0].price for tick in ticks] == [None, 8, 9, 2, 3] and not warnings


@pytest.fixture
def event_directory(tmp_path):
    for event in map(str, range(30)):
        (tmp_path / "data" / event).mkdir(parents=True)
        padding = random.Random(event).randbytes(9000).hex()
        text = format_message(1, define_market(f"1.{event}", "MATCH_ODDS", RUNNERS, event, padding=padding))
        (tmp_path / "data" / event / "market").write_text(text)
    return tmp_path / "data"


@pytest.mark.parametrize("archive_format", ["gztar", "zip"])
def test_an_archive_is_not_opened_again_for_each_file(tmp_path, event_directory, archive_format):
    data, open_calls = (
        Path(shutil.make_archive(tmp_path / "all", archive_format, event_directory)).read_bytes(),
        [],
    )
    file = InputFile("all", len(data), lambda: open_calls.append(1) or io.BytesIO(data))
    assert [len(list(member.load().read_lines())) for member in list_archive_members(file, pytest.fail)] == [
        1
    ] * 30
    assert len(open_calls) == 2  # to detect its format, and to read it


def test_a_truncated_archive_plays_its_intact_members(tmp_path, event_directory):
    path = Path(shutil.make_archive(tmp_path / "all", "gztar", event_directory))
    path.write_bytes(path.read_bytes()[:100_000])
    match, ticks, [warning] = read_stream(path, event="10")
    assert (match.away, len(ticks)) == ("Club10", 1) and "truncated" in warning


def test_a_directory_is_listed_once_for_all_its_events(event_directory):
    opener = SourceOpener(event_directory)
    assert opener.open_event("1", pytest.fail).match.away == "Club1"
    (event_directory / "30").write_text(format_message(1, define_market("1.30", "MATCH_ODDS", RUNNERS, "30")))
    with pytest.raises(AmbiguousEventError, match="no events match"):
        opener.open_event("30", pytest.fail)
    assert opener.open_event("2", pytest.fail).match.away == "Club2"


def test_a_directory_inside_a_directory_of_streams_counts_once(event_directory):
    assert len(find_sources(event_directory)) == 30
    (event_directory / "30").write_text(format_message(1, define_market("1.30", "MATCH_ODDS", RUNNERS, "30")))
    assert find_sources(event_directory) == [event_directory]


def test_a_truncated_bzip2_file_plays_its_whole_blocks_and_says_what_is_lost(tmp_path):
    trades = (format_message(t, {"id": "1.1", "rc": [{"id": 1, "ltp": 2 + t / 1e4}]}) for t in range(1, 2000))
    data = bz2.compress(
        (format_message(0, define_market("1.1", "MATCH_ODDS", RUNNERS)) + "".join(trades)).encode(), 1
    )
    (tmp_path / "s").write_bytes(data[:-100])
    _, ticks, warnings = read_stream(tmp_path / "s")
    assert len(ticks) == bz2.BZ2Decompressor().decompress(data[:-100], 10**6).count(b"\n") > 1000
    assert "only whole blocks" in warnings[0]
    (tmp_path / "s").write_bytes(data[:50])
    with pytest.raises(InputError, match=r"truncated.*only whole blocks"):
        read_stream(tmp_path / "s")


def offer_back(market, odds, runner=1, **fields):
    return {"id": market, "rc": [{"id": runner, "batb": [[0, odds, 10]], **fields}]}


@pytest.fixture
def read_books(tmp_path):
    def read_books(*lines):
        (tmp_path / "stream").write_text("".join(lines))
        return [tick.books for tick in open_source(tmp_path / "stream", warn=pytest.fail).ticks]

    return read_books


MATCH_ODDS = define_market("1.1", "MATCH_ODDS", RUNNERS) | offer_back("1.1", 2)
DRAW_NO_BET = define_market("1.2", "DRAW_NO_BET", RUNNERS[:2]) | offer_back("1.2", 1.5)


@pytest.mark.parametrize(("conflate_ms", "is_delayed"), [(0, False), (500, False), (180_000, True)])
def test_the_conflation_of_a_free_key_marks_books_as_delayed(read_books, conflate_ms, is_delayed):
    image = format_message(1, MATCH_ODDS, ct="SUB_IMAGE", conflateMs=conflate_ms)
    ticks = read_books(image, format_message(2, offer_back("1.1", 3)))
    assert [(book.delayed, book.currency) for (book,) in ticks] == [(is_delayed, "GBP")] * 2


def test_status_503_marks_every_book_as_delayed_until_it_clears(read_books):
    ticks = read_books(
        format_message(1, MATCH_ODDS, DRAW_NO_BET),
        format_message(2, ct="HEARTBEAT", status=503),
        format_message(3, offer_back("1.1", 3)),
    )
    assert [[book.delayed for book in books] for books in ticks] == [[False] * 2, [True] * 2, [False] * 2]


def test_an_image_withdraws_the_prices_of_markets_that_it_omits(read_books):
    ticks = read_books(
        format_message(1, MATCH_ODDS, ct="SUB_IMAGE", segmentType="SEG_START"),
        format_message(2, DRAW_NO_BET, ct="SUB_IMAGE", segmentType="SEG_END"),
        format_message(3, MATCH_ODDS, ct="SUB_IMAGE"),
    )
    assert [[book.quotes[0].back for book in books] for books in ticks] == [[2, 1.5], [2, None]]


def test_prices_before_the_definition_are_kept(read_books):
    definition = define_market("1.1", "MATCH_ODDS", RUNNERS)
    [[book]] = read_books(format_message(1, offer_back("1.1", 2.2)), format_message(2, definition))
    assert book.quotes[0].back == 2.2


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("is_one_message", [True, False])
def test_the_higher_version_of_a_moved_market_is_used(read_books, step, is_one_message):
    copies = [
        define_market("1.1", "MATCH_ODDS", RUNNERS, event, version=version) | offer_back("1.1", odds)
        for event, version, odds in [("7", 3, 9.0), ("8", 40, 2.0)][::step]
    ]
    lines = [format_message(1, *copies)] if is_one_message else [format_message(1, copy) for copy in copies]
    assert [book.quotes[0].back for (book,) in read_books(*lines)] == [2.0]


@pytest.mark.parametrize("event_type", ["6423", "7522", "7524", "7511"])
def test_an_unnamed_american_event_lists_the_away_team_and_under_first(read_books, event_type):
    fields = {"eventName": None, "eventTypeId": event_type}
    totals = [{"id": runner, "hc": line} for line in (6.5, 7.5) for runner in (5, 6)]
    markets = (
        define_market("1.1", "MATCH_ODDS", RUNNERS[:2], **fields),
        define_market("1.2", "COMBINED_TOTAL", totals, **fields),
    )
    [books] = read_books(format_message(1, *markets))
    selections = [quote.bet.selection for book in books for quote in book.quotes]
    assert selections == ["away", "home", "under 6.5", "over 6.5", "under 7.5", "over 7.5"]


def test_real_handicaps_count_the_full_score(shared):
    """Home -0.5 on the full score is the same bet as a home win, so their prices must agree at 1-0."""
    _, ticks, _ = read_stream(shared / "data/betfair-stream/middlesbrough-man-city.bz2")
    half_time = 1493560500  # Middlesbrough lead 1-0
    books = [tick.books for tick in ticks if tick.time < half_time + 600][-1]
    quotes = {
        quote.bet.selection: quote for book in books if book.venue == "betfair" for quote in book.quotes
    }
    [win] = [book.quotes[0] for book in books if (book.venue, book.market) == ("betfair", "match-odds")]
    assert quotes["home -0.5"].bet.basis == "full"
    assert quotes["home -0.5"].price == pytest.approx(win.price, rel=0.1)
