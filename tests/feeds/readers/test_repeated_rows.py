"""A line that repeats an earlier one but for its time is not parsed again, which must change no result."""

import random
import re
from itertools import pairwise

import pytest

SELECTIONS = [("1X2", "1"), ("1X2", "X"), ("1X2", "2"), ("Total", "Over 2.5"), ("Total", "Under 2.5")]
IRREGULAR_ROWS = [
    "a,,Under 2.5,2.5,",  # the market of the row above
    "a,Corners,Over 9.5,2.5,",
    "b,1X2,1,#VALUE!,",
    "b,1X2,X,3.5",
    'b,1X2,2,4.5,"two\nlines"',
    'b,1X2,2,4.5,"a, b"',
]


def build_rows(seed):
    """Return (time, the other cells) for each row of a logger whose prices often repeat."""
    generator, rows = random.Random(seed), []
    for poll in range(40):
        time = generator.choice(["{}", '"{}"']).format(f"2025-03-22T16:{poll:02}:00Z")
        for market, selection in SELECTIONS:
            if generator.random() < 0.95:
                rows.append((time, f"a,{market},{selection},{generator.choice([2.5, 2.6])},"))
        if generator.random() < 0.3:
            rows.append((time, generator.choice(IRREGULAR_ROWS)))
    return rows


@pytest.mark.parametrize("seed", range(20))
def test_the_result_is_that_of_a_table_with_no_repeated_line(read_file, seed):
    rows, header = build_rows(seed), "time,venue,market,selection,back,note\n"
    repeated = read_file(header + "".join(f"{time},{cells}\n" for time, cells in rows))
    numbered = (f"{index},{time},{cells}\n" for index, (time, cells) in enumerate(rows))
    distinct = read_file(f"row,{header}" + "".join(numbered))
    assert len(repeated.ticks) == 40 and repeated.ticks == distinct.ticks

    def list_problems(result):
        return [re.sub(r"line \d+(?=: one venue)", "", warning) for warning in result.warnings]

    assert list_problems(repeated) == list_problems(distinct)


def test_a_second_price_is_reported_in_its_own_poll(read_file):
    rows = [(0, "1,2"), (0, "X,3"), (60, "X,3"), (60, "1,2.5"), (60, "1,2")]
    table = "".join(f"{1742659200 + seconds},1X2,{cells}\n" for seconds, cells in rows)
    [warning] = read_file("time,market,selection,odds\n" + table).warnings
    assert re.search("line [4-6]: one venue has two prices", warning)


def test_an_unchanged_book_or_quote_is_the_same_object(read_file):
    rows = [f"{1742659200 + 60 * i},2,4,{4 + i},1.9,1.9\n" for i in range(3)]
    ticks = read_file("time,home_odds,draw_odds,away_odds,over_2.5,under_2.5\n" + "".join(rows)).ticks
    for earlier, later in pairwise(ticks):
        assert later.books[1] is earlier.books[1]
        assert later.books[0] != earlier.books[0] and later.books[0].quotes[0] is earlier.books[0].quotes[0]
