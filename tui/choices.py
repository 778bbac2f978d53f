"""Steps through a list of choices, as the keys that cycle a setting do."""

from collections.abc import Iterable


def get_next_choice[T](choices: Iterable[T], current: T, direction: int = 1) -> T:
    """Wrap around at either end. Return the first choice if `current` is not among `choices`."""
    items = list(choices)
    return items[(items.index(current) + direction) % len(items)] if current in items else items[0]
