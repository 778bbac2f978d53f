"""One base URL of a service, with its rate limit. All watched matches share it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.client import responses
from typing import Any, NamedTuple

from aiolimiter import AsyncLimiter

from .decoding import decode_json
from .errors import FeedError, RefusedError
from .http import HttpClient, Response

DEFAULT_COOLDOWN_SECONDS = 10.0  # after a 403 or 429 without Retry-After
_ALL_PATHS = "*"


class _Cooldown(NamedTuple):
    deadline: float  # monotonic
    cause: FeedError


class Endpoint:
    """Sends no request after a RefusedError, or before an error's `retry_after` has passed.

    `inspect_response` receives every response first, to read a quota or to raise the service's own errors.
    """

    def __init__(
        self,
        http: HttpClient,
        feed_title: str,
        base_url: str,
        *,
        requests_per_second: float,
        max_concurrency: int = 6,
        inspect_response: Callable[[Response], None] = lambda response: None,
    ) -> None:
        self._http, self._feed_title, self._base_url = http, feed_title, base_url
        self._inspect_response = inspect_response
        self._limiter = AsyncLimiter(1, http.timing.scale_interval(1 / requests_per_second))  # no bursts
        self._semaphore = asyncio.Semaphore(max_concurrency)
        self._cooldowns: dict[str, _Cooldown] = {}  # by path
        self._refusal_message = ""

    async def get[T](self, path: str, response_type: type[T], params: Mapping[str, Any] | None = None) -> T:
        return await self.send_request("GET", path, response_type, params=params)

    async def send_request[T](self, method: str, path: str, response_type: type[T], **options: Any) -> T:
        response = await self.fetch_response(method, path, **options)
        return decode_json(self._feed_title, response.body, response_type)

    async def fetch_response(self, method: str, path: str, **options: Any) -> Response:
        """Return a 2xx response, not decoded. `options` are those of httpx's `build_request`."""
        async with self._semaphore, self._limiter:
            self._raise_if_blocked(path)
            response = await self._http.send_request(
                self._feed_title, method, self._base_url + path, **options
            )
            try:
                self._inspect_response(response)
                self._raise_for_status(response)
            except RefusedError as error:
                self._refusal_message = str(error)
                raise
            except FeedError as error:
                error.retry_after = max(error.retry_after, response.retry_after or 0.0)
                # A 403 may concern one league, so the other paths stay open.
                self._start_cooldown(path if error.status == HTTPStatus.FORBIDDEN else _ALL_PATHS, error)
                raise
        return response

    def _start_cooldown(self, path: str, cause: FeedError) -> None:
        deadline = time.monotonic() + cause.retry_after
        if path not in self._cooldowns or deadline > self._cooldowns[path].deadline:
            self._cooldowns[path] = _Cooldown(deadline, cause)

    def _raise_if_blocked(self, path: str) -> None:
        if self._refusal_message:
            raise RefusedError(self._refusal_message)
        now = time.monotonic()
        self._cooldowns = {key: value for key, value in self._cooldowns.items() if value.deadline > now}
        if cooldown := self._cooldowns.get(_ALL_PATHS) or self._cooldowns.get(path):
            deadline, cause = cooldown
            raise FeedError(str(cause), retry_after=deadline - now, status=cause.status)

    def _raise_for_status(self, response: Response) -> None:
        status = response.status
        if 200 <= status < 300:
            return
        is_blocked = status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
        cooldown = DEFAULT_COOLDOWN_SECONDS if is_blocked and response.retry_after is None else 0.0
        message = f"{self._feed_title} answered {status} {responses.get(status, '')}".strip()
        raise FeedError(message, retry_after=self._http.timing.scale_interval(cooldown), status=status)
