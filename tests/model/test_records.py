import math

import msgspec
import pytest
from msgspec.structs import replace

from matchvol.feeds import snapshots
from matchvol.model.bets import Bet, Market
from matchvol.model.records import SnapshotRecord, build_snapshot_record
from matchvol.model.tables import flatten_record
from matchvol.model.ticks import Book, Quote
from tests.model import exact_prices

RATES = (1.5, 1.1)


@pytest.mark.parametrize("name", ["simulated", "super-bowl-xlvii"])
def test_records_match_their_declared_types(name):
    records = list(map(build_snapshot_record, snapshots(name)))
    assert any(record.events for record in records)
    assert msgspec.json.decode(msgspec.json.encode(records), type=list[SnapshotRecord]) == records


def test_an_edges_probability_excludes_pushes():
    home, draw, _ = exact_prices.compute_probabilities(RATES)[Market.MATCH_ODDS].values()
    offer = Book("shop", Market.DRAW_NO_BET, (Quote(Bet(Market.DRAW_NO_BET, "home"), 1.85),))
    record = build_snapshot_record(exact_prices.fit_books([*exact_prices.build_exchange_books(RATES), offer]))
    (edge,) = record.edges
    assert (edge.probability, edge.push) == pytest.approx((home, draw), abs=0.002)
    assert edge.ev == pytest.approx(edge.probability * 1.85 + edge.push - 1, abs=1e-6)
    assert flatten_record(record).edges == f"back draw-no-bet home at 1.85 with shop, ev {edge.ev}"


def test_a_tick_without_a_fit_does_not_report_the_previous_one():
    snapshot = exact_prices.fit_books(exact_prices.build_exchange_books(RATES))
    assert snapshot.last_fit
    record = build_snapshot_record(replace(snapshot, fit=None))
    assert (record.rates, record.sigma_iv, record.model, record.margins, record.fit) == (None,) * 5
    row = flatten_record(record)
    assert (row.home_rate, row.model_home, row.fit_quality) == (None,) * 3


def test_a_non_finite_value_is_none():
    snapshot = exact_prices.fit_books(exact_prices.build_exchange_books(RATES))
    fit = replace(snapshot.fit, sigma_error=math.inf, rate_errors=(math.nan, 0.1))
    record = build_snapshot_record(replace(snapshot, fit=fit))
    assert (record.fit.sigma_error, record.fit.rate_errors) == (None, (None, 0.1))
