import random

import pytest
from msgspec.structs import astuple

from matchvol.feeds.names.trades import format_trade_text, parse_bet, parse_trade
from matchvol.model.bets import DRAW, Bet, Market
from matchvol.model.errors import InputError
from matchvol.model.options import Options
from matchvol.model.sports import HOCKEY, NFL
from matchvol.model.ticks import Book, Match, Quote, Tick
from matchvol.model.tracker import Tracker

MATCH = Match("Arsenal", "Mainz 05")
CONTRACTS = Book(
    "polymarket", Market.TOTAL, (Quote(Bet(Market.TOTAL, "over", 2.5), 2.0),), commission=0, fee=0.05
)
SNAPSHOT = Tracker(MATCH).update(Tick(0.0, (CONTRACTS,), (1, 0), 30))
EXAMPLES = {
    "back draw 3.4 50": ("back", "match-odds", "draw", 3.4, 50, 50),
    "lay Arsenal 2.6 30": ("lay", "match-odds", "home", 2.6, 30, 48),
    "back over 2.5 11/10 20": ("back", "total", "over 2.5", 2.1, 20, 20 + 0.05 * 20 * 1.1 / 2.1),
    "Back  the draw at 3.4 for £1,050.50": ("back", "match-odds", "draw", 3.4, 1050.5, 1050.5),
    "back mainz 05 +150 10": ("back", "match-odds", "away", 2.5, 10, 10),
    "back Mainz 05 +1.25 -200 10": ("back", "handicap", "away +1.25", 1.5, 10, 10),
    "back home -0.5 @2 10 from 0-1": ("back", "handicap", "home -0.5", 2, 10, 10),
    "back arsenal 0 rest evens 10": ("back", "handicap", "home 0", 2, 10, 10),
    "lay 2-1 9 5": ("lay", "correct-score", "2-1", 9, 5, 40),
    "back score 2-1 9 5": ("back", "correct-score", "2-1", 9, 5, 5),
    "back any other home win 9 5": ("back", "correct-score", "other home", 9, 5, 5),
    "back btts no 1.8 5": ("back", "both-score", "no", 1.8, 5, 5),
    "back btts 1.8 5": ("back", "both-score", "yes", 1.8, 5, 5),
    "back arsenal dnb 1.8 5": ("back", "draw-no-bet", "home", 1.8, 5, 5),
    "back arsenal or draw 1.2 5": ("back", "double-chance", "home or draw", 1.2, 5, 5),
    "back draw 40c 100 shares": ("back", "match-odds", "draw", 2.5, 40, 40),
    "buy 100 draw at 40¢": ("back", "match-odds", "draw", 2.5, 40, 40),
    "buy 100 draw 40c": ("back", "match-odds", "draw", 2.5, 40, 40),
    "buy draw 40c 100": ("back", "match-odds", "draw", 2.5, 40, 40),
    "buy draw 40c $100": ("back", "match-odds", "draw", 2.5, 100, 100),
    "sell 100 shares of over 2.5 at 37c": ("lay", "total", "over 2.5", 100 / 37, 37, 63 + 5 * 0.37 * 0.63),
    "buy 100 no draw at 60c": ("lay", "match-odds", "draw", 2.5, 40, 60),
    "buy 100 over 2.5 at 40c on Polymarket": ("back", "total", "over 2.5", 2.5, 40, 41.2),
    "back draw 3.4 50 on William Hill fee 0.5": ("back", "match-odds", "draw", 3.4, 50, 50.5),
}


def parse(text, **options):
    return parse_trade(text, SNAPSHOT, Options(**options))


@pytest.mark.parametrize(("text", "expected"), EXAMPLES.items())
def test_a_typed_bet_is_parsed_and_can_be_edited(text, expected):
    trade = parse(text)
    assert (trade.side, trade.bet.market, trade.bet.selection) == expected[:3]
    assert (trade.odds, trade.stake, trade.risk) == pytest.approx(expected[3:])
    again = parse(format_trade_text(trade, MATCH.sport))
    assert astuple(again) == tuple(pytest.approx(v) if isinstance(v, float) else v for v in astuple(trade))


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        ("", 0),
        ("on betfair", 0.05),
        ("on Smarkets", 0.01),
        ("commission 2% on betfair", 0.02),
        ("on bet365", 0),
    ],
)
def test_commission_is_typed_or_the_venues(suffix, expected):
    assert parse(f"back draw 3.4 50 {suffix}", commission={"smarkets": 0.01}).commission == expected


def parse_among(text, *venues, **options):
    """Each of `venues` is a name, a currency and its lay odds for the draw."""
    books = (Book(name, DRAW.market, (Quote(DRAW, 3.0, lay),), currency=code) for name, code, lay in venues)
    return parse_trade(text, Tracker(MATCH).update(Tick(0.0, tuple(books))), Options(**options))


EXCHANGE, SHOP, MARKET = ("betfair", "GBP", 3.1), ("shop", "", None), ("polymarket", "USD", 3.1)


@pytest.mark.parametrize(
    ("suffix", "venues", "expected"),
    [
        ("", [EXCHANGE], ("betfair", 0.05)),
        ("on bet365", [EXCHANGE], ("bet365", 0)),
        ("", [EXCHANGE, SHOP], ("", 0)),
        ("commission 2%", [EXCHANGE, SHOP], ("betfair", 0.02)),
    ],
)
def test_a_bet_with_no_venue_is_at_the_only_one_that_offers_it(suffix, venues, expected):
    trade = parse_among(f"back draw 3.4 50 {suffix}", *venues)
    assert (trade.venue, trade.commission) == expected


@pytest.mark.parametrize(
    ("order", "setting", "expected"),
    [
        ("50 on polymarket", "gbp", "USD"),
        ("50 on shop", "gbp", "GBP"),
        ("€50 on betfair", "", "EUR"),
        ("$50", "", "USD"),
        ("$50", "AUD", "AUD"),
        ("50 currency sek", "", "SEK"),
    ],
)
def test_the_currency_is_typed_or_the_venues_or_the_bankrolls(order, setting, expected):
    assert parse_among(f"back draw 3.4 {order}", EXCHANGE, MARKET, currency=setting).currency == expected


def test_a_bet_among_two_currencies_must_identify_its_own():
    with pytest.raises(InputError, match="GBP and USD"):
        parse_among("back draw 3.4 50", EXCHANGE, MARKET)


def test_a_handicap_counts_the_whole_score_unless_typed_otherwise():
    trades = [parse(f"back home -0.5 {order}") for order in ("2 5", "rest 2 5", "2 5 from 0-1")]
    assert [(t.bet.basis, t.score) for t in trades] == [("full", (1, 0)), ("rest", (1, 0)), ("rest", (0, 1))]


def test_a_team_named_like_a_keyword_is_parsed():
    snapshot = Tracker(Match("Newcastle on Tyne", "No Limits")).update(Tick(0.0))
    texts = "back Newcastle on Tyne 2 5 on bet365", "back No Limits 2 5"
    trades = [parse_trade(text, snapshot, Options()) for text in texts]
    assert [(t.side, t.bet.pick, t.venue) for t in trades] == [
        ("back", "home", "bet365"),
        ("back", "away", ""),
    ]


def test_a_selection_depends_on_the_sport():
    assert parse_bet("home", Match(sport=HOCKEY)).market is Market.MONEYLINE
    assert parse_bet("1x2 home", Match(sport=HOCKEY)).market is Market.MATCH_ODDS
    with pytest.raises(InputError, match="'draw'"):
        parse_bet("draw", Match(sport=NFL))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("back draw 3.4 50 fee 1 fee 2", "'fee' only once"),
        ("bakc draw 3.4 50", "'bakc'"),
        ("back Chelsea 3.4 50", "'Chelsea'"),
        ("back draw 3.4", "odds and a stake"),
        ("back draw 0.4 50", "got 0.4"),
        ("back draw - 50", "'-'"),
        ("back draw 3.4 -50", "'-50'"),
        ("back draw 3.4 0", "'0'"),
        ("back draw 3.4 1,5", "'1,5'"),
        ("back draw 3.4 nan", "'nan'"),
        ("back over 2.5 20", "no line"),
        ("back over 2.6 2 20", "2.6 is not"),
        ("back draw 3.4 50 commission 5", "'5'"),
        ("back draw 3.4 50 fee 2%", "'2%'"),
        ("back draw 3.4 50 currency pounds", "'pounds'"),
        ("back draw 3.4 50 on", "after 'on'"),
        ("back draw 3.4 50 on betfair 2%", "commission 2%"),
        ("back draw 3.4 50 from 1-0", "only to a handicap"),
    ],
)
def test_an_error_names_the_invalid_word(text, expected):
    with pytest.raises(InputError) as raised:
        parse(text)
    assert expected in str(raised.value)


def test_shuffled_words_give_a_finite_trade_or_an_input_error():
    rng, words, parsed_count = random.Random(0), " ".join(EXAMPLES).split(), 0
    for _ in range(1500):
        parts = rng.choice(list(EXAMPLES)).split()
        parts[rng.randrange(len(parts))] = rng.choice([*words, "", "1e999", "9" * 400, "²", "-0"])
        try:
            trade = parse(" ".join(parts))
        except InputError:
            continue
        parsed_count += 1
        assert 0 < trade.risk < 1e16
    assert parsed_count > 100
