"""Retry policies: with a timeout while the user waits, and without one during a watch."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable

import stamina
from stamina.exceptions import TryAgain

from .errors import FeedError, PartialResultError, RefusedError, UnreachableError
from .http import HttpClient
from .timing import Timing

MAX_ATTEMPT_COUNT = 12
MAX_BACKOFF_SECONDS = 30.0


async def retry_with_timeout[T](
    http: HttpClient,
    operation: Callable[[], Awaitable[T]],
    warn: Callable[[str], None] = lambda message: None,
) -> T:
    """Call `operation`, and retry after each transient FeedError until the retry timeout."""
    timing, start_time = http.timing, time.monotonic()

    def should_retry(error: FeedError, attempt_number: int, delay: float) -> bool:
        is_short = isinstance(error, UnreachableError | PartialResultError) and not error.retry_after
        deadline = start_time + (timing.short_retry_timeout if is_short else timing.retry_timeout)
        if (
            not error.is_transient
            or attempt_number >= MAX_ATTEMPT_COUNT
            or time.monotonic() + delay > deadline
        ):
            return False
        warn(f"{error}; retrying")
        return True

    return await _retry_operation(operation, should_retry, timing, initial_backoff=0.25, max_backoff=2.0)


async def retry_until_success[T](
    http: HttpClient,
    operation: Callable[[], Awaitable[T]],
    on_failure: Callable[[FeedError, float], None],
    max_backoff: float = MAX_BACKOFF_SECONDS,
) -> T:
    """Call `operation` until it succeeds or is refused. `on_failure` gets each error and the retry's time."""

    def should_retry(error: FeedError, attempt_number: int, delay: float) -> bool:
        if isinstance(error, RefusedError):
            return False
        on_failure(error, time.time() + delay)
        return True

    return await _retry_operation(operation, should_retry, http.timing, 1.0, max_backoff)


async def _retry_operation[T](
    operation: Callable[[], Awaitable[T]],
    should_retry: Callable[[FeedError, int, float], bool],
    timing: Timing,
    initial_backoff: float,
    max_backoff: float,
) -> T:
    async for attempt in stamina.retry_context(
        on=TryAgain,
        attempts=None,
        timeout=None,
        wait_initial=timing.scale_interval(initial_backoff),
        wait_max=timing.scale_interval(max_backoff),
        wait_jitter=timing.scale_interval(initial_backoff / 5),
    ):
        with attempt:
            try:
                return await operation()
            except FeedError as error:
                if should_retry(error, attempt.num, max(attempt.next_wait, error.retry_after)):
                    raise TryAgain(after=error.retry_after) from error
                raise
    raise AssertionError("stamina stopped without an attempt limit")


async def gather_results[T](awaitables: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but wait for all of `awaitables` before raising the first exception."""
    results: list[T] = []
    for result in await asyncio.gather(*awaitables, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results
