"""The errors of the live feeds. No message contains a key, or a URL that could contain one."""

from collections.abc import Generator
from contextlib import contextmanager
from http import HTTPStatus

from ...model.errors import InputError

_TRANSIENT_CLIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class FeedError(InputError):
    """A request failed. A watch retries it with backoff."""

    def __init__(self, message: str, *, retry_after: float = 0.0, status: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # minimum seconds before the next attempt
        self.status = status  # the HTTP status, if that was the failure

    @property
    def is_transient(self) -> bool:
        """Whether a retry within seconds may succeed."""
        return self.status is None or self.status >= 500 or self.status in _TRANSIENT_CLIENT_STATUSES


class UnreachableError(FeedError):
    """The connection could not be established."""


class PartialResultError(FeedError):
    """Some of the requests of an operation failed, and the others gave a usable result."""


class NoUsableMarketError(FeedError):
    """A response was decoded, but none of its markets can be priced: the protocol may have changed."""

    def __init__(self, feed_title: str, match_title: str, reason: str) -> None:
        super().__init__(f"{feed_title} has no usable market for {match_title}: {reason}")

    @property
    def is_transient(self) -> bool:
        return False


class RefusedError(FeedError):
    """An invalid key or an exhausted quota. It is never retried, since retries could lock the account."""

    @property
    def is_transient(self) -> bool:
        return False


@contextmanager
def wrap_parse_errors(feed_title: str) -> Generator[None]:
    """Convert a parser's exception to a FeedError, so that one unexpected response can't end a recording."""
    try:
        yield
    except (ArithmeticError, LookupError, TypeError, AttributeError) as error:
        raise FeedError(f"{feed_title}'s response could not be parsed ({type(error).__name__})") from error
