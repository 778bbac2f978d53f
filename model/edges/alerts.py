"""Detection of goals, red cards, new edges and jumps in σ_IV, each reported once."""

import math
from typing import Literal, NamedTuple

from ..snapshot import Edge, Snapshot
from ..ticks import Event

MIN_LOG_SIGMA_JUMP = 0.1  # of the full-match σ_IV, which excludes the decay with time
MIN_REMAINING_SHARE = 0.1  # later in the match, σ_IV is too noisy for alerts
SIGMA_WINDOW_SECONDS = 120.0  # the interval at which the reference σ_IV is resampled
EDGE_COOLDOWN_SECONDS = 120.0  # an edge must be absent this long before it is reported again


class Alert(NamedTuple):
    kind: Literal["event", "volatility", "edge"]
    subject: Event | Edge | tuple[float, float]  # for volatility, σ_IV before and after


class _SigmaSample(NamedTuple):
    time: float
    sigma_iv: float
    full_match_sigma: float


class AlertDetector:
    def __init__(self, min_ev: float = 0.0) -> None:
        self._min_ev = min_ev
        self._time = -math.inf
        self._edge_seen_at: dict[object, float] = {}
        self._reference: _SigmaSample | None = None

    def detect_alerts(self, snapshot: Snapshot) -> list[Alert]:
        """Return [] unless `snapshot` is later than all previous ones, so that seeking back is silent."""
        now = snapshot.quotes.time
        if now <= self._time or snapshot.label:
            return []
        self._time = now
        alerts = [Alert("event", event) for event in snapshot.events if event.kind != "corner"]
        if alerts:  # do not also report the jump in σ_IV that the event causes
            self._reference = None
        elif jump := self._detect_sigma_jump(snapshot, now):
            alerts.append(Alert("volatility", jump))
        for edge in snapshot.edges:
            if edge.ev >= self._min_ev:
                key = edge.venue, edge.bet, edge.side
                if now - self._edge_seen_at.get(key, -math.inf) > EDGE_COOLDOWN_SECONDS:
                    alerts.append(Alert("edge", edge))
                self._edge_seen_at[key] = now
        return alerts

    def _detect_sigma_jump(self, snapshot: Snapshot, now: float) -> tuple[float, float] | None:
        sigma = snapshot.fit.forecast.sigma_iv if snapshot.fit else None
        remaining_share, reference = snapshot.state.clock.remaining_share, self._reference
        if not sigma or remaining_share < MIN_REMAINING_SHARE:
            return None
        # The Skellam σ_IV is for the remaining time. The Brownian one is already for a full game.
        scale = math.sqrt(remaining_share) if snapshot.match.sport.has_score_grid else 1.0
        sample = _SigmaSample(now, sigma, sigma / scale)
        if reference is None:
            self._reference = None if snapshot.is_repricing else sample
            return None
        has_jumped = abs(math.log(sample.full_match_sigma / reference.full_match_sigma)) > MIN_LOG_SIGMA_JUMP
        if has_jumped or now - reference.time > SIGMA_WINDOW_SECONDS:
            self._reference = sample
        return (
            (reference.sigma_iv, sigma)
            if has_jumped and now - reference.time < 2 * SIGMA_WINDOW_SECONDS
            else None
        )
