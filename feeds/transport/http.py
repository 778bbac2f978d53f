"""The shared HTTP client. Every failure of a request is raised as a FeedError."""

import asyncio
import ipaddress
import logging
import math
import os
import time
import zlib
from collections.abc import Iterable
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlsplit

import httpx
import stamina

from ..names.text import clean_text
from ..validation import MAX_REPLY_BYTES, MB
from .errors import FeedError, RefusedError, UnreachableError
from .timing import DEFAULT_TIMING, Timing

MAX_RETRY_AFTER_SECONDS = 86_400.0
MAX_REDIRECT_COUNT = 3
# ESPN answers 403 to a bare product name, and accepts a library's default followed by one.
USER_AGENT = f"python-httpx/{httpx.__version__} matchvol/{version('matchvol')}"
# Only gzip is accepted, because `_read_body` decompresses it with a size limit.
HEADERS = frozendict({"User-Agent": USER_AGENT, "Accept": "application/json", "Accept-Encoding": "gzip"})


class Response(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes

    def get_numeric_header(self, name: str) -> float | None:
        try:
            value = float(self.headers.get(name, ""))
        except ValueError:
            return None
        return value if math.isfinite(value) else None

    @property
    def retry_after(self) -> float | None:
        """The Retry-After header, which is a duration or a date, in seconds from now."""
        seconds = self.get_numeric_header("retry-after")
        if seconds is None:
            try:
                seconds = parsedate_to_datetime(self.headers.get("retry-after", "")).timestamp() - time.time()
            except ValueError, OverflowError:
                return None
        return min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)


class HttpClient:
    def __init__(self, secrets: Iterable[str] = (), timing: Timing = DEFAULT_TIMING) -> None:
        self.timing = timing
        self._secrets = [form for secret in secrets for form in (secret, quote_plus(secret))]
        self._clients: dict[bool, httpx.AsyncClient] = {}  # by whether the host is loopback
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, which may contain a key
        stamina.instrumentation.set_on_retry_hooks([])  # its default hook writes over the screen

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(self.timing.scale_interval(seconds))

    def redact_text(self, value: object) -> str:
        """Return `value` as printable text without secrets: some services echo a key that they refuse."""
        text = str(value)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return clean_text(text)

    async def send_request(self, feed_title: str, method: str, url: str, **options: Any) -> Response:
        """`feed_title` names the service in errors. `options` are those of httpx's `build_request`."""
        try:
            async with asyncio.timeout(self.timing.response_timeout):
                client = self._get_client(url)
                return await _fetch_response(feed_title, client, client.build_request(method, url, **options))
        except FeedError:
            raise
        except TimeoutError, httpx.TimeoutException:
            raise FeedError(f"{feed_title} timed out") from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise UnreachableError(f"{feed_title} can't be reached ({self.redact_text(error)})") from None
        except httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, ValueError:
            raise RefusedError(f"{feed_title}'s URL or key is malformed") from None
        except httpx.HTTPError, zlib.error:
            raise FeedError(f"{feed_title} sent an incomplete response") from None

    def _get_client(self, url: str) -> httpx.AsyncClient:
        is_loopback = is_loopback_url(httpx.URL(url))
        if is_loopback not in self._clients:
            try:
                self._clients[is_loopback] = httpx.AsyncClient(
                    headers=HEADERS,
                    timeout=httpx.Timeout(self.timing.read_timeout, pool=None),
                    limits=httpx.Limits(max_keepalive_connections=20, keepalive_expiry=30),
                    trust_env=not is_loopback,  # a proxy can't reach this machine's loopback interface
                )
            except (ImportError, OSError, ValueError) as error:
                reason = self.redact_text(error)
                raise RefusedError(f"check the proxy and certificate variables: {reason}") from None
        return self._clients[is_loopback]


def get_base_url(default_url: str, *names: str) -> str:
    """Return the first MATCHVOL_<name>_URL that is set, or `default_url`, whose path a bare host keeps."""
    for name in names:
        if url := os.environ.get(f"MATCHVOL_{name}_URL", "").strip().rstrip("/"):
            return url if url.count("/") > 2 else url + urlsplit(default_url).path
    return default_url


def is_loopback_url(url: httpx.URL) -> bool:
    if (url.port or 0) > 65535:
        raise ValueError(f"expected a port up to 65535, got {url.port}")
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        return url.host == "localhost"
    return address.is_loopback or address.is_unspecified


async def _fetch_response(
    feed_title: str, client: httpx.AsyncClient, request: httpx.Request, redirect_count: int = 0
) -> Response:
    response = await client.send(request, stream=True)
    try:
        if not (redirect := response.next_request):
            return Response(response.status_code, response.headers, await _read_body(feed_title, response))
    finally:
        await response.aclose()
    if redirect_count >= MAX_REDIRECT_COUNT or not _is_safe_redirect(request.url, redirect.url):
        # The rest of the URL may contain a key.
        origin = clean_text(f"{redirect.url.scheme}://{redirect.url.netloc.decode()}")
        reason = "too many times" if redirect_count >= MAX_REDIRECT_COUNT else "which is not followed"
        message = f"{feed_title} answered {response.status_code}, redirecting to {origin}, {reason}"
        raise FeedError(message, status=response.status_code)
    return await _fetch_response(feed_title, client, redirect, redirect_count + 1)


def _is_safe_redirect(source: httpx.URL, target: httpx.URL) -> bool:
    """Headers contain keys, so a redirect must not change the host or downgrade to http."""
    return (target.host, target.port) == (source.host, source.port) and target.scheme in (
        source.scheme,
        "https",
    )


async def _read_body(feed_title: str, response: httpx.Response) -> bytes:
    is_gzip = response.headers.get("content-encoding", "").lower() == "gzip"
    decompressor = zlib.decompressobj(zlib.MAX_WBITS | 16)
    chunks, body_size, received_size = [], 0, 0
    async for chunk in response.aiter_raw():
        chunks.append(decompressor.decompress(chunk, MAX_REPLY_BYTES + 1 - body_size) if is_gzip else chunk)
        body_size, received_size = body_size + len(chunks[-1]), received_size + len(chunk)
        if max(body_size, received_size) > MAX_REPLY_BYTES:
            raise FeedError(f"{feed_title}'s response is over the limit of {MAX_REPLY_BYTES // MB} MB")
    return b"".join(chunks)
