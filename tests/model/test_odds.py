import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchvol.model.errors import InputError
from matchvol.model.odds import format_odds, parse_odds


@pytest.mark.parametrize(
    ("text", "odds"),
    [
        ("4/5", 1.8),
        ("-110", 1.90909),
        ("−110", 1.90909),
        ("+155", 2.55),
        ("Evens", 2),
        ("40c", 2.5),
        ("2.5", 2.5),
    ],
)
def test_odds_are_parsed_in_every_style(text, odds):
    assert parse_odds(text) == pytest.approx(odds, abs=1e-5)


def test_an_empty_cell_is_no_price():
    assert parse_odds(" ") is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.8", "above 1"),
        ("+50", "American"),
        ("50/0", "denominator"),
        ("1e999", "finite"),
        ("x", "expected odds .* got 'x'"),
    ],
)
def test_errors_for_invalid_odds_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_odds(text)


@pytest.mark.parametrize(
    ("odds", "expected"),
    [(2.5, "40.0¢"), (3.0, "33.3¢"), (1000, "0.1¢"), (2500, "0.04¢"), (1.0004, "99.96¢")],
)
def test_cents_are_the_price_of_a_contract(odds, expected):
    assert format_odds(odds, "cents") == expected
    assert parse_odds(expected) == pytest.approx(odds, rel=0.002)


@given(st.floats(1.01, 900), st.sampled_from(["decimal", "fractional", "american"]))
def test_formatted_odds_round_trip(odds, style):
    assert parse_odds(format_odds(odds, style)) == pytest.approx(odds, rel=0.006)
