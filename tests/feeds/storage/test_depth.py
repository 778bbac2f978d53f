import json
import random

import pytest

from matchvol.feeds.storage.recording import RecordingDecoder, RecordingEncoder
from matchvol.feeds.storage.sanitization import sanitize_tick
from matchvol.feeds.storage.schema import decode_reply, decode_tick, encode_reply
from matchvol.model.bets import DRAW, HOME, Market
from matchvol.model.ticks import Book, Match, Quote, Tick

ODDS = [1 / (price / 100) for price in range(40, 48)] + [1.5, 3.3333]


def build_quote(rng, bet):
    def sample_levels():
        return tuple(
            (odds, rng.choice([1.5, 1.5, 20.25])) for odds in rng.sample(ODDS, rng.choice([0, 2, 9, 10]))
        )

    back, lay = (rng.choice([None, *ODDS]) for _ in range(2))
    sizes = (rng.choice([None, 0.0, 1.5]) for _ in range(2))
    return Quote(bet, back, lay, None, *sizes, None, sample_levels(), sample_levels())


@pytest.mark.parametrize("seed", range(5))
def test_any_depth_round_trips(seed):
    rng, encoder, decoder = random.Random(seed), RecordingEncoder(), RecordingDecoder(pytest.fail)
    for second in range(1, 400):
        quotes = tuple(build_quote(rng, bet) for bet in (HOME, DRAW)[: 1 + second // 50 % 2])
        tick = sanitize_tick(Tick(second / 4, (Book("a", Market.MATCH_ODDS, quotes),)), Match())
        assert (
            decoder.decode_ticks(encoder.encode_line(tick))
            == [tick]
            == decode_reply(encode_reply(Match(), [tick]))[1]
        )


def test_depth_is_sorted_bounded_and_behind_the_best_price():
    levels = [[odds, 5] for odds in (1.5, 2.5, 2, 1.9, 1.8, 1.7, 1.6)]
    book = {"market": "match-odds", "quotes": [{"selection": "home", "back": 2, "back_depth": levels}]}
    [quote] = decode_tick(json.dumps({"books": [book]}), Match()).books[0].quotes
    assert quote.back_depth == ((1.9, 5), (1.8, 5), (1.7, 5), (1.6, 5))
