"""Choosing one event of a source that contains several."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.errors import InputError
from ..names.text import normalize_name

_MAX_LISTED_EVENTS = 2000


class EventChoice(NamedTuple):
    id: str
    title: str


class AmbiguousEventError(InputError):
    def __init__(self, choices: Sequence[EventChoice], problem: str = "") -> None:
        self.choices = list(choices)
        lines = [f"{problem or f'there are {len(choices):,} events'}:"]
        lines += [f"  {choice.id}  {choice.title}" for choice in choices[:_MAX_LISTED_EVENTS]]
        if len(choices) > _MAX_LISTED_EVENTS:
            lines.append(f"  and {len(choices) - _MAX_LISTED_EVENTS:,} more")
        super().__init__("\n".join([*lines, "Choose one with --event and its id or part of its name."]))


def choose_event(choices: Sequence[EventChoice], event: str | None) -> EventChoice:
    """Return the only choice, or the one whose id is `event` or whose title contains it."""
    if event is None:
        if len(choices) > 1:
            raise AmbiguousEventError(choices)
        return choices[0]
    matches = [choice for choice in choices if choice.id == event.strip()]
    matches = matches or [
        choice for choice in choices if normalize_name(event) in normalize_name(choice.title)
    ]
    if len(matches) != 1:
        raise AmbiguousEventError(matches or choices, f"{len(matches) or 'no'} events match {event!r}")
    return matches[0]


def format_skipped_event(title: str) -> str:
    return f"the file also contains {title}, which was skipped; choose it with --event"
