from msgspec.structs import replace

from matchvol.model.bets import HOME
from matchvol.model.edges.alerts import AlertDetector
from matchvol.model.snapshot import Edge
from matchvol.model.ticks import Tick
from tests.model.exact_prices import (
    KICKOFF,
    build_exchange_books,
    build_first_half_ticks,
    compute_remaining_rates,
    track_ticks,
)


def test_a_lasting_edge_gives_one_alert():
    detector, snapshots = (
        AlertDetector(min_ev=0.05),
        track_ticks(build_first_half_ticks(lambda s: (0, 0), seconds=[0, 10, 20])),
    )
    edges = [Edge("", HOME, "back", 2.0, 0.53, ev, 0.01, 1.0, None) for ev in (0.02, 0.06, 0.06)]
    batches = [
        detector.detect_alerts(replace(s, edges=(edge,))) for s, edge in zip(snapshots, edges, strict=True)
    ]
    assert [len(batch) for batch in batches] == [0, 1, 0]


def test_a_goal_gives_one_alert_even_when_seen_again():
    detector, snapshots = AlertDetector(), track_ticks(build_first_half_ticks(lambda s: (int(s > 600), 0)))
    assert [alert.subject.kind for s in snapshots * 2 for alert in detector.detect_alerts(s)] == ["goal"]


def test_a_jump_in_volatility_gives_one_alert():
    def build_books(s):
        return build_exchange_books(compute_remaining_rates(s / 60, (1.5, 1.1) if s < 600 else (2.0, 1.5)))

    detector = AlertDetector()
    alerts = [
        a
        for s in track_ticks(Tick(KICKOFF + s, build_books(s)) for s in range(0, 1800, 10))
        for a in detector.detect_alerts(s)
    ]
    assert [alert.kind for alert in alerts] == ["volatility"]
