"""The user's alert rules, their triggers on each open match, and the log of alerts."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...model.errors import InputError
from ...model.odds import OddsStyle, format_odds
from ...model.ticks import Match
from ..formatting import format_signed
from .playback import Playback
lazy from ...feeds.names.teams import parse_team
lazy from ...feeds.names.trades import parse_bet
lazy from ...feeds.storage.alert_log import AlertLog
lazy from ...feeds.storage.typed_rules import add_typed_rule, load_typed_rules, remove_typed_rule
lazy from ...model.edges.alert_rules import AlertRule, Quantity, parse_alert_rule
lazy from ...model.edges.alert_triggers import AlertTrigger, Measurement


class ScopedRule(NamedTuple):
    rule: AlertRule
    match: Match | None = None  # None: every match that has the rule's team and selection


class AlertRegistry:
    """There is one for each app. `rule_texts` are the rules in the settings; typed ones are stored."""

    def __init__(self, rule_texts: Iterable[str] = ()) -> None:
        self._configured_rules = [ScopedRule(parse_alert_rule(text)) for text in rule_texts]
        # A string is the reason why the rule does not apply to that match.
        self._triggers = WeakKeyDictionary[Playback, dict[ScopedRule, "AlertTrigger | str"]]()

    @cached_property
    def rules(self) -> list[ScopedRule]:
        typed_rules = []
        with self._report_storage_error():
            typed_rules = [ScopedRule(parse_alert_rule(text), match) for text, match in load_typed_rules()]
        return list(dict.fromkeys([*self._configured_rules, *typed_rules]))

    @cached_property
    def log(self) -> AlertLog:
        return AlertLog()

    def add_rule(self, text: str, playbacks: Sequence[Playback], match: Match | None) -> ScopedRule:
        """Raise an `InputError` unless `text` is a new rule that applies to one of `playbacks`."""
        scoped = ScopedRule(parse_alert_rule(text), match)
        if scoped in self.rules:
            raise InputError(f"{scoped.rule.text!r} is already a rule")
        if reason := self.explain_unused_rule(scoped, playbacks):
            raise InputError(reason)
        snapshots = (p.timeline[p.last_seen_index] for p in playbacks if p.timeline)
        venues = sorted({entry.book.venue for snapshot in snapshots for entry in snapshot.quotes.entries})
        if venues and not any(map(scoped.rule.accepts_venue, venues)):
            raise InputError(f"unknown venue {scoped.rule.venue!r}; expected one of {', '.join(venues)}")
        self.rules.append(scoped)
        with self._report_storage_error():
            add_typed_rule(scoped.rule.text, match)
        return scoped

    def remove_rule(self, scoped: ScopedRule) -> None:
        self.rules.remove(scoped)
        with self._report_storage_error():
            remove_typed_rule(scoped.rule.text, scoped.match)
        for triggers in self._triggers.values():
            triggers.pop(scoped, None)

    def get_trigger(self, scoped: ScopedRule, playback: Playback) -> AlertTrigger | None:
        trigger = self._resolve_rule(scoped, playback)
        return None if isinstance(trigger, str) else trigger

    def iter_triggers(self, playback: Playback) -> Iterator[AlertTrigger]:
        return filter(None, (self.get_trigger(scoped, playback) for scoped in self.rules))

    def explain_unused_rule(self, scoped: ScopedRule, playbacks: Sequence[Playback]) -> str:
        """Return why `scoped` applies to none of `playbacks`, or an empty string if it applies to one."""
        results = [self._resolve_rule(scoped, playback) for playback in playbacks]
        reasons = [result for result in results if isinstance(result, str)]
        return reasons[0] if reasons and len(reasons) == len(results) else ""

    @contextmanager
    def _report_storage_error(self) -> Generator[None]:
        """The rules still work for this run, and the alerts screen shows the error."""
        try:
            yield
        except InputError as error:
            self.log.error = str(error)

    def _resolve_rule(self, scoped: ScopedRule, playback: Playback) -> AlertTrigger | str:
        triggers = self._triggers.setdefault(playback, {})
        if scoped not in triggers:
            try:
                triggers[scoped] = _build_trigger(scoped, playback.timeline.match)
            except InputError as error:
                triggers[scoped] = str(error)
        return triggers[scoped]


def _build_trigger(scoped: ScopedRule, match: Match) -> AlertTrigger:
    rule = scoped.rule
    if scoped.match and scoped.match != match:
        raise InputError("the rule is for another match")
    if rule.team and not parse_team(rule.team, match):
        raise InputError(f"no open match has the team {rule.team!r}")
    return AlertTrigger(rule, parse_bet(rule.selection, match) if rule.selection else None)


def format_measurement(rule: AlertRule, measurement: Measurement, odds_style: OddsStyle) -> str:
    """Odds are shown in cents if the rule's level is a contract price."""
    value, venue = measurement
    match rule.quantity:
        case Quantity.ODDS:
            text = format_odds(value, "cents" if rule.is_contract_price else odds_style)
        case Quantity.POSITION:
            text = format_signed(value, 2)
        case Quantity.EDGE:
            text = f"{format_signed(100 * value)}%" if value else "none"
        case Quantity.MINUTE:
            text = f"{int(value)}'"
        case Quantity.SIGMA:
            text = f"{value:.2f}"
    return f"{text} at {venue}" if venue else text
