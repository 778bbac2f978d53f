from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks import edges, venues
from matchvol.model.bets import Market
from matchvol.model.edges.detection import evaluate_offers
from matchvol.model.options import Options
from matchvol.model.ticks import Book, Tick
from tests.model.exact_prices import (
    ALL_MARKETS,
    KICKOFF,
    MATCH_ODDS,
    build_exchange_books,
    compute_remaining_rates,
    track_ticks,
)

SECONDS = range(0, 300, 5)
LOG_RATE_NOISE = np.random.default_rng(1).normal(0, 0.012, (200, 2)).cumsum(axis=0)


@cache
def build_books(second, venue="first", markets=MATCH_ODDS, rate_scale=1.0, is_swapped=False):
    rates = (
        rate_scale * np.exp(LOG_RATE_NOISE[second // 5]) * compute_remaining_rates(second / 60, (1.8, 0.9))
    )
    return build_exchange_books(rates[::-1] if is_swapped else rates, markets=markets, venue=venue)


def list_faults(snapshot):
    return [fault[:3] for fault in snapshot.distrust.faults] if snapshot.distrust else []


@pytest.mark.parametrize("lag_seconds", [20, 60])
@pytest.mark.parametrize("are_ticks_separate", [False, True])
def test_a_lag_is_measured_and_the_late_venue_leaves_the_fit(lag_seconds, are_ticks_separate):
    ticks = []
    for s in SECONDS:
        first, late = build_books(s), build_books(max(s - lag_seconds, 0), "late")
        ticks += [
            Tick(KICKOFF + s, books) for books in ([first, late] if are_ticks_separate else [late + first])
        ]
    snapshot = track_ticks(ticks)[-1]
    assert list_faults(snapshot) == [("lag", "late", "first")]
    assert snapshot.distrust.faults[0].lag_seconds == pytest.approx(lag_seconds, abs=5 * are_ticks_separate)
    assert snapshot.fit.quote_count == 3
    assert any(e.is_takeable for e in evaluate_offers(snapshot, Options()) if e.venue == "late")


@pytest.mark.parametrize("poll_seconds", [5, 30])
def test_a_venue_that_is_current_whenever_it_is_polled_is_trusted(poll_seconds):
    ticks = [
        Tick(KICKOFF + s, build_books(s) + (build_books(s, "second") if s % poll_seconds == 0 else ()))
        for s in range(0, 600, 5)
    ]
    assert not any(snapshot.distrust for snapshot in track_ticks(ticks))


@pytest.mark.parametrize(
    ("change", "kind"), [({"is_swapped": True}, "swapped sides"), ({"rate_scale": 0.45}, "apart")]
)
def test_the_other_markets_decide_which_venue_is_wrong(change, kind):
    def build_tick(s):
        wrong = build_books(s, "wrong", **change) + build_books(s, "wrong", ALL_MARKETS)[1:]
        return Tick(KICKOFF + s, wrong + build_books(s))

    for snapshot in track_ticks(map(build_tick, SECONDS[:15])):
        assert (list_faults(snapshot), snapshot.edges) == ([(kind, "wrong", "first")], ())
        offers = evaluate_offers(snapshot, Options())
        disputed = {(e.venue, e.bet.market) for e in offers if e.rejection == "venues disagree"}
        assert disputed == {("wrong", Market.MATCH_ODDS)}


def test_a_majority_of_venues_overrules_the_one_listed_first():
    books = build_books(0, "wrong", is_swapped=True) + build_books(0) + build_books(0, "second")
    (snapshot,) = track_ticks([Tick(KICKOFF, books)])
    assert list_faults(snapshot) == [("swapped sides", "wrong", "first")]


@pytest.mark.parametrize("change", [{"is_swapped": True}, {"rate_scale": 0.45}])
@pytest.mark.parametrize("order", [1, -1])
def test_two_venues_that_disagree_on_equal_evidence_give_no_figures(change, order):
    ticks = [
        Tick(KICKOFF + s, (build_books(s) + build_books(s, "second", **change))[::order]) for s in SECONDS
    ]
    for snapshot in track_ticks(ticks):
        assert [set(fault.venues) for fault in snapshot.distrust.faults] == [{"first", "second"}]
        assert (snapshot.status, snapshot.market_result, snapshot.edges) == ("junk-prices", None, ())


def test_an_undecided_dispute_is_decided_when_one_venue_freezes():
    ticks = [Tick(KICKOFF + s, build_books(0, "frozen", rate_scale=0.45) + build_books(s)) for s in SECONDS]
    snapshot = track_ticks(ticks)[-1]
    assert (list_faults(snapshot), snapshot.status) == ([("apart", "frozen", "first")], "ok")


def test_a_dispute_outlasts_an_empty_book_and_ends_after_agreement():
    def build_tick(s):
        second = build_books(s, "second", rate_scale=0.45 if s < 30 else 1.0)
        return Tick(
            KICKOFF + s,
            build_books(s, markets=ALL_MARKETS)
            + ((Book("second", Market.MATCH_ODDS, ()),) if s == 30 else second),
        )

    snapshots = track_ticks(map(build_tick, SECONDS))
    assert list_faults(snapshots[8]) == [("apart", "second", "first")]
    assert list_faults(snapshots[-1]) == []


def test_one_wrong_price_is_an_edge_and_no_dispute():
    def build_tick(s):
        (book,) = build_books(s, "second")
        draw = replace(book.quotes[1], back=book.quotes[1].back * 1.3, lay=book.quotes[1].lay * 1.3)
        quotes = book.quotes[0], draw, book.quotes[2]
        return Tick(KICKOFF + s, (*build_books(s, markets=ALL_MARKETS), replace(book, quotes=quotes)))

    snapshot = track_ticks(map(build_tick, SECONDS[:30]))[-1]
    assert (list_faults(snapshot), [edge.venue for edge in snapshot.edges]) == ([], ["second"])


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("scenario", ["60 s late", "swapped match odds"])
def test_a_faulty_second_venue_gives_no_false_edge_or_goal_in_a_real_match(scenario):
    result = venues.measure_second_venue(["hull-chelsea.csv.gz"], scenario)
    assert result.first_venue_edge_share < 0.005
    assert result.large_edge_share < 0.02
    assert result.false_goal_count == 0
    assert result.diagnosed_share > 0.9


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("name", ["hull-chelsea.csv.gz", "liverpool-man-utd.csv.gz"])
def test_a_mirror_image_of_every_market_is_never_trusted_over_the_real_one(name):
    snapshots = venues.track_two_venues(name, venues.SCENARIOS["swapped everywhere"][0])
    faults = [fault for each in snapshots if each.distrust for fault in each.distrust.faults]
    assert len(faults) > 1000
    assert all(venues.SECOND_VENUE in fault.venues for fault in faults)


@pytest.mark.usefixtures("shared")
def test_stakes_on_a_real_prediction_market_are_safe():
    result = edges.measure_safety("inplay-2026/polymarket", "lmx")
    assert result.edge_count < 20
    assert result.max_ev <= 0.4
    assert result.max_unknown_size_stake <= 0.02 + 1e-9
    assert result.max_match_stake <= 0.1 + 1e-9
