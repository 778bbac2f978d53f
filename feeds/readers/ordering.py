"""The time order of ticks, shared by odds tables, tick JSON and Betfair streams."""

from collections.abc import Callable, Iterable, Iterator


def order_by_time[T](
    items: Iterable[T], get_time: Callable[[T], float], times: Iterable[float], tolerance_seconds: float = 0.0
) -> Iterator[T]:
    """Stream `items`, unless `times`, which an earlier pass over them found, show that they need sorting."""
    latest_time = 0.0
    for time in times:
        if time < latest_time - tolerance_seconds:
            return iter(sorted(items, key=get_time))
        latest_time = max(latest_time, time)
    return iter(items)
