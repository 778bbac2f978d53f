import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchvol.model.bets import DRAW, HOME
from matchvol.model.edges.alert_rules import Quantity, parse_alert_rule
from matchvol.model.edges.alert_triggers import AlertTrigger
from matchvol.model.errors import InputError
from tests.model.exact_prices import build_exchange_books, compute_probabilities, fit_books, replace_quote

RATES = (1.5, 1.1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("draw above 3.5", (Quantity.ODDS, "above", 3.5, "draw", "market", "", "")),
        ("over 2.5>60c", (Quantity.ODDS, "below", 1 / 0.6, "over 2.5", "market", "", "")),
        (
            "Lay home -0.5 <= -110 AT betfair",
            (Quantity.ODDS, "below", 21 / 11, "home -0.5", "lay", "betfair", ""),
        ),
        ("fair 2:1 crosses 9/1 in West Ham", (Quantity.ODDS, "crosses", 10, "2:1", "fair", "", "West Ham")),
        ("Sigma Olomouc above 2", (Quantity.ODDS, "above", 2, "Sigma Olomouc", "market", "", "")),
        ("position below −10", (Quantity.POSITION, "below", -10, "", "market", "", "")),
        (
            "edge above 5% in Leeds at bet 365",
            (Quantity.EDGE, "above", 0.05, "", "market", "bet 365", "Leeds"),
        ),
        ("minute 75", (Quantity.MINUTE, "crosses", 75, "", "market", "", "")),
        ("σ_IV < 1.2", (Quantity.SIGMA, "below", 1.2, "", "market", "", "")),
    ],
)
def test_a_rule_is_parsed(text, expected):
    rule = parse_alert_rule(text)
    fields = rule.quantity, rule.comparison, rule.level, rule.selection, rule.source, rule.venue, rule.team
    assert fields == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("draw abve 3", "abve"), ("draw exceeds 3", "exceeds"), ("draw 3.5", "draw"), ("draw above", "above"),
        ("postion above 3", "postion"), ("drw above 3", "drw"), ("above 3", "above"), ("draw above x", "x"),
        ("draw above 0.4", "0.4"), ("edge above 0.05", "0.05"), ("edge below 5%", "below"),
        ("minute", "minute"), ("minute 900", "900"), ("minte 75", "minte"), ("sigma above 5%", "5%"),
        ("position above nan", "nan"), ("draw above 3 please", "please"), ("draw above 3 at", "at"),
        ("sigma above 1 at betfair", "at"), ("lay position above 3", "lay"),
    ],
)  # fmt: skip
def test_an_error_names_the_word_at_fault(text, word):
    with pytest.raises(InputError, match=f"'{word}'"):
        parse_alert_rule(text)


@given(
    st.lists(
        st.sampled_from(
            [
                "draw",
                "lay",
                "minute",
                "edge",
                "above",
                "<",
                "crosses",
                "at",
                "in",
                "3",
                "5%",
                "40c",
                "-1",
                "\x1b",
            ]
        )
    )
)
def test_any_words_give_a_rule_or_an_input_error(words):
    try:
        assert parse_alert_rule(" ".join(words)).text == " ".join(words)
    except InputError as error:
        assert str(error).isprintable()


@pytest.mark.parametrize(
    ("comparison", "step_seconds", "values", "expected"),
    [
        ("above", 100, [1, 2, 3, 1, 3], [1, 4]),
        ("above", 100, [3, 3], [0]),
        ("below", 100, [3, 1, 2, 1, 3, 2], [1, 5]),
        ("crosses", 100, [3, 1, 1, 2, 3, 1], [1, 3, 5]),
        ("above", 20, [3, 1, 3, 3, 3], [0, 3]),
        ("above", 20, [3, 1, 3, 1, 1], [0]),
    ],
)
def test_each_crossing_alerts_once_and_at_most_once_a_minute(comparison, step_seconds, values, expected):
    trigger = AlertTrigger(parse_alert_rule(f"sigma {comparison} 2"))
    assert [i for i, value in enumerate(values) if trigger.check_value(value, i * step_seconds)] == expected


def measure_rule(text, books, bet=DRAW, **state):
    return AlertTrigger(parse_alert_rule(text), bet).measure_quantity(fit_books(books, **state))


def test_a_price_rule_reads_the_best_venue_or_the_named_one():
    tight, wide = (
        build_exchange_books(RATES, venue="tight"),
        build_exchange_books(RATES, venue="wide", spread=0.02),
    )
    tight_quote, wide_quote = (
        next(q for b in books for q in b.quotes if q.bet == DRAW) for books in (tight, wide)
    )
    assert measure_rule("draw above 2", wide + tight) == (tight_quote.back, "tight")
    assert measure_rule("lay draw above 2", wide + tight) == (tight_quote.lay, "tight")
    assert measure_rule("draw above 2 at WIDE", wide + tight) == (wide_quote.back, "wide")
    fair_odds = 1 / compute_probabilities(RATES)[DRAW.market][DRAW]
    assert measure_rule("fair draw above 2", tight).value == pytest.approx(fair_odds, rel=0.01)


def test_the_idle_offer_of_an_empty_book_is_no_price_below_the_level():
    books = replace_quote(build_exchange_books(RATES), HOME, back=1.2)
    assert measure_rule("home below 1.5", books, HOME) is None
    assert measure_rule("home above 1.1", books, HOME).value == 1.2
    assert measure_rule("back home below 1.5", books, HOME).value == 1.2
