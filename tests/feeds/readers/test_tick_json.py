import json
import math

import pytest

from matchvol.feeds.source import open_source
from matchvol.feeds.storage.recording import write_recording
from matchvol.model.errors import InputError
from matchvol.model.ticks import Match, Tick

START = 1773500400
HEADER = {"matchvol": 1, "match": {"home": "Málaga", "away": "Köln", "kickoff": START}}


def build_tick(time=START, **prices):
    quotes = [{"selection": "home", **(prices or {"back": 2.5})}]
    return {"time": time, "books": [{"market": "match-odds", "quotes": quotes}]}


@pytest.fixture
def read_lines(tmp_path):
    def read_lines(*objects, encoding="utf-8", warn=pytest.fail):
        text = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in objects)
        (tmp_path / "ticks").write_text(text, encoding)
        source = open_source(tmp_path / "ticks", warn=warn)
        return source.match, list(source.ticks)

    return read_lines


@pytest.mark.parametrize("placeholder", [math.nan, math.inf, 0, 1.0, "", "N/A", "0"])
def test_only_a_placeholder_price_is_dropped(read_lines, placeholder):
    assert read_lines(build_tick(back=2.5, lay=placeholder)) == read_lines(build_tick())


@pytest.mark.parametrize("key", ["odds", "Odds", "back_price", "decimalOdds"])
def test_synonyms_of_back(read_lines, key):
    assert read_lines(build_tick(**{key: 2.5, "note": "x"})) == read_lines(build_tick())


def test_unknown_price_keys_are_named(read_lines):
    with pytest.raises(InputError, match="keys are selection, quota"):
        read_lines(HEADER, build_tick(quota=2.5), warn=lambda message: None)


@pytest.mark.parametrize("scale", [10**3, 10**6, 10**9])
def test_unix_times_in_smaller_units(read_lines, scale):
    header = {"match": HEADER["match"] | {"kickoff": START * scale}}
    assert read_lines(header, build_tick(START * scale)) == read_lines(HEADER, build_tick())


def test_ticks_are_sorted_by_time(read_lines):
    ticks = [build_tick(START + offset, back=2.5 + offset) for offset in range(4)]
    expected = read_lines(HEADER, *ticks)
    assert read_lines(HEADER, *reversed(ticks)) == expected
    assert read_lines([HEADER, *reversed(ticks)]) == expected
    assert read_lines(HEADER | {"ticks": ticks[::-1]}) == expected


def test_a_recording_keeps_the_order_seen_live(tmp_path):
    ticks = [Tick(20.0), Tick(10.0)]
    write_recording(tmp_path / "recording", Match(), ticks)
    assert list(open_source(tmp_path / "recording", warn=pytest.fail).ticks) == ticks


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(read_lines, encoding):
    assert read_lines(HEADER, build_tick(), encoding=encoding)[0] == Match("Málaga", "Köln", kickoff=START)


@pytest.mark.parametrize("template", ["%s\n", "[%s]", "[\n%s\n]", '{"ticks": [%s]}'])
def test_document_layouts_and_quoted_numbers(tmp_path, template):
    (tmp_path / "ticks").write_text(template % json.dumps(build_tick(back="2.5") | {"score": [1.0, 0.0]}))
    [tick] = open_source(tmp_path / "ticks", warn=pytest.fail).ticks
    assert (tick.score, tick.books[0].quotes[0].back) == ((1, 0), 2.5)


def test_an_invalid_header_line_does_not_default_to_football(read_lines):
    with pytest.raises(InputError, match=r"line 1 names the match.*kickoff"):
        read_lines({"match": {"sport": "nfl", "kickoff": "n/a"}}, build_tick())


@pytest.mark.parametrize("key", ["timestamp", "ts", "Time", "fetchedAt", "date_time"])
@pytest.mark.parametrize("time", [START, START * 1000, "2026-03-14T15:00:00Z"])
def test_synonyms_of_time(read_lines, key, time):
    tick = {key: time, "books": build_tick()["books"]}
    for document in (tick, [tick], {"ticks": [tick]}):
        assert read_lines(document) == read_lines(build_tick())


def test_time_takes_precedence_over_its_synonyms(read_lines):
    assert read_lines(build_tick() | {"timestamp": "n/a"}) == read_lines(build_tick())


def test_synonyms_of_the_match_the_score_and_the_venue(read_lines):
    header = {"match": {"homeTeam": "Málaga", "away_team": "Köln", "commence_time": START}}
    fields = {"home_score": 2, "away_score": 1, "inPlay": True}
    books = [build_tick()["books"][0] | {"bookmaker": "unibet"}]
    match, [tick] = read_lines(header, build_tick() | fields | {"books": books})
    assert match == Match("Málaga", "Köln", kickoff=START)
    assert (tick.score, tick.in_play, tick.books[0].venue) == ((2, 1), True, "unibet")


def test_times_under_an_unknown_key_give_a_warning(read_lines):
    ticks, warnings = [{"zeit": START + index, "books": build_tick()["books"]} for index in range(2)], []
    assert len(read_lines(*ticks, warn=warnings.append)[1]) == 2
    assert ["the key time" in warning for warning in warnings] == [True]


def test_disorder_late_in_a_long_file_is_sorted(read_lines):
    padded_ticks = [build_tick(START + 60 * i) | {"note": " " * 1_000_000} for i in range(1, 7)]
    _, ticks = read_lines(HEADER, *padded_ticks, build_tick(START))
    assert [tick.time - START for tick in ticks] == list(range(0, 420, 60))
