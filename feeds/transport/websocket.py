"""WebSocket connections. Every failure is raised as a FeedError."""

import logging
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx
lazy from websockets.asyncio.client import ClientConnection, connect
lazy from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from ..validation import MAX_REPLY_BYTES
from .errors import FeedError
from .http import USER_AGENT, HttpClient, get_base_url, is_loopback_url
from .retry import retry_until_success

MIN_STABLE_SECONDS = 60.0  # a connection that lasts this long resets the backoff
CLOSE_TIMEOUT_SECONDS = 0.5

_LOGGER = logging.Logger(__name__)  # outside the hierarchy: the library's log would write over the screen
_LOGGER.disabled = True


def get_socket_url(default_url: str, name: str, *service_names: str) -> str:
    """Return MATCHVOL_<name>_URL, or else the path of `default_url` under the first service variable set."""
    service_url = get_base_url("", *service_names)
    url = get_base_url("", name) or (service_url and service_url + urlsplit(default_url).path)
    return re.sub("^http", "ws", url, flags=re.IGNORECASE) or default_url


@asynccontextmanager
async def open_socket(http: HttpClient, url: str) -> AsyncGenerator[ClientConnection]:
    """Also convert the exception of a connection that closes inside the block."""
    try:
        connection = await connect(
            url,
            proxy=None if is_loopback_url(httpx.URL(url)) else True,
            user_agent_header=USER_AGENT,
            open_timeout=http.timing.read_timeout,
            close_timeout=CLOSE_TIMEOUT_SECONDS,
            max_size=MAX_REPLY_BYTES,  # the first books may all be in one frame
            logger=_LOGGER,
        )
    except InvalidStatus as error:
        raise FeedError(f"upgrade refused with status {error.response.status_code}") from None
    except TimeoutError:
        raise FeedError("connection timed out") from None
    except (WebSocketException, OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        # The exception's text may contain a proxy's password. A SOCKS proxy raises ImportError.
        raise FeedError(f"connection failed ({type(error).__name__})") from None
    try:
        yield connection
    except ConnectionClosed:
        raise FeedError("connection closed") from None
    finally:
        await connection.close()


async def maintain_connection(
    http: HttpClient,
    url: str,
    handle_connection: Callable[[ClientConnection], Awaitable[None]],
    on_failure: Callable[[FeedError, float], None],
) -> None:
    """Call `handle_connection`, which ends only by raising, on each new connection until cancelled."""

    async def run_connection() -> None:
        start_time = time.monotonic()
        try:
            async with open_socket(http, url) as connection:
                await handle_connection(connection)
        except FeedError as error:
            if time.monotonic() - start_time < http.timing.scale_interval(MIN_STABLE_SECONDS):
                raise
            on_failure(error, time.time())

    while True:
        await retry_until_success(http, run_connection, on_failure)
