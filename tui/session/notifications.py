"""Sends a match's alerts and settles its paper bets, whether or not it is on screen."""

import time
from collections.abc import Awaitable, Iterator
from typing import Protocol

from textual.worker import Worker

from ...model.edges.alerts import Alert, AlertDetector
from ...model.errors import InputError
from ...model.odds import format_odds
from ...model.snapshot import Edge, Snapshot
from ...model.ticks import Event
from ..formatting import format_bet, format_clock, format_score, format_signed, get_event_name
from ..settings import Settings
from .alert_registry import AlertRegistry, format_measurement
from .playback import Playback
lazy from ...feeds.storage.alert_log import LogEntry

MAX_ALERT_TICK_COUNT = 50  # a cursor that moves further at once has skipped the ticks
MAX_NOTIFICATION_COUNT = 3  # for one move of the cursor


class SessionHost(Protocol):
    """What an open match needs from the app."""

    settings: Settings
    alerts: AlertRegistry

    def notify(self, message: str, *, title: str, markup: bool) -> None: ...
    def bell(self) -> None: ...
    def run_worker(self, work: Awaitable[None]) -> Worker[None]: ...


class AlertNotifier:
    """Listens to `playback`. It reads only the ticks already shown, so the delay applies to alerts too."""

    def __init__(self, host: SessionHost, playback: Playback) -> None:
        self.is_muted = False
        self._host, self._playback = host, playback
        self._title = f"{playback.timeline.match.home} v {playback.timeline.match.away}"
        self._detector = AlertDetector(host.settings.alerts.least_edge)
        self._checked_index: int | None = None  # checked again, since a newer tick may have replaced it
        playback.listeners += [self._settle_bets, self._send_alerts]

    def _send_alerts(self) -> None:
        playback, host = self._playback, self._host
        if not playback.timeline or playback.is_seeking:
            return
        previous_index, index = self._checked_index, playback.current_index
        self._checked_index = index
        if self.is_muted:
            return
        if previous_index is not None and index < previous_index:
            self._reset_triggers(playback.timeline[index])
            return
        if previous_index is None or index - previous_index >= MAX_ALERT_TICK_COUNT:
            previous_index = index
        snapshots = [playback.timeline[each] for each in range(previous_index, index + 1)]
        alerts = [
            (snapshot, self._format_alert(alert, snapshot))
            for snapshot in snapshots
            if host.settings.alerts.on
            for alert in self._detector.detect_alerts(snapshot)
        ]
        alerts += [(snapshot, message) for snapshot in snapshots for message in self._check_rules(snapshot)]
        for snapshot, message in alerts:
            clock = format_clock(snapshot.match.sport, snapshot.state.clock)
            host.alerts.log.append_entry(LogEntry(time.time(), self._title, clock, message, playback.live))
        for _, message in alerts[-MAX_NOTIFICATION_COUNT:]:
            self._send_message(message)
        if alerts:
            host.bell()

    def _check_rules(self, snapshot: Snapshot) -> Iterator[str]:
        trades, odds_style = self._playback.position_store.position.trades, self._host.settings.display.odds
        for trigger in self._host.alerts.iter_triggers(self._playback):
            measurement = trigger.measure_quantity(snapshot, trades)
            if measurement and trigger.check_value(measurement.value, snapshot.quotes.time):
                yield f"{trigger.rule.text}: now {format_measurement(trigger.rule, measurement, odds_style)}"

    def _reset_triggers(self, snapshot: Snapshot) -> None:
        for trigger in self._host.alerts.iter_triggers(self._playback):
            measurement = trigger.measure_quantity(snapshot, self._playback.position_store.position.trades)
            trigger.reset_state(measurement.value if measurement else None)

    def _settle_bets(self) -> None:
        playback = self._playback
        try:
            if playback.timeline:
                playback.position_store.sync_ledger(playback.timeline[playback.last_seen_index])
        except InputError as error:
            self._send_message(f"The bets were not settled: {error}")

    def _send_message(self, message: str) -> None:
        self._host.notify(message, title=self._title, markup=False)

    def _format_alert(self, alert: Alert, snapshot: Snapshot) -> str:
        subject, match = alert.subject, snapshot.match
        if isinstance(subject, Event):
            title = get_event_name(match.sport, subject.kind).capitalize()
            team = f": {match.get_team_name(subject.team)}" if subject.team else ""
            score = f" ({format_score(snapshot.state.score)})" if snapshot.state.score else ""
            return f"{title}{team}{score}{', inferred from the prices' * subject.inferred}"
        if isinstance(subject, Edge):
            bet = f"{subject.side} {format_bet(subject.bet, match)}"
            odds = format_odds(subject.odds, self._host.settings.display.odds)
            return f"Edge: {bet} at {odds}, {format_signed(100 * subject.ev)}%"
        return "σ_IV jumped from {:.2f} to {:.2f}".format(*subject)
