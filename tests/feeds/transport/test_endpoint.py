import asyncio
import time
from contextlib import asynccontextmanager
from email.utils import formatdate
from importlib.metadata import version

import httpx
import pytest

from matchvol.feeds.transport.endpoint import Endpoint
from matchvol.feeds.transport.errors import FeedError
from matchvol.feeds.transport.http import HttpClient, get_base_url
from matchvol.feeds.transport.retry import MAX_ATTEMPT_COUNT, retry_with_timeout
from tests.feeds.fakes.watching import create_timing, services  # noqa: F401

# ruff: noqa: F811


@asynccontextmanager
async def open_endpoint(services, requests_per_second=1000, **timing):
    services.canned_responses |= {"/first": [1], "/second": [2]}
    http = HttpClient(timing=create_timing(**{"time_scale": 1} | timing))
    try:
        yield http, Endpoint(http, "Service", services.url, requests_per_second=requests_per_second)
    finally:
        await http.close()


async def test_user_agent_is_the_httpx_default_followed_by_the_product(services):
    async with open_endpoint(services) as (_, endpoint):
        await endpoint.get("/first", list)
    with httpx.Client() as client:
        expected = f"{client.headers['User-Agent']} matchvol/{version('matchvol')}"
    assert services.requests[0].headers["User-Agent"] == expected


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (503, "answered 503 Service Unavailable"),
        ("html", "a web page instead of JSON"),
        ("cut", "an incomplete response"),
        ("reset", "an incomplete response"),
        ("empty", "invalid JSON"),
        ("null", "not in the expected form"),
        ("silence", "timed out"),
        ("huge", "over the limit of 32 MB"),
        ("bomb", "over the limit of 32 MB"),
    ],
)
async def test_each_fault_has_its_message(services, fault, message):
    services.inject_faults("/first", fault)
    async with open_endpoint(services, read_timeout=0.1 if fault == "silence" else 20) as (_, endpoint):
        with pytest.raises(FeedError, match=f"^Service.*{message}"):
            await endpoint.get("/first", list)


@pytest.mark.parametrize("is_date", [False, True])
async def test_retry_after_blocks_every_path(services, is_date):
    services.retry_after = formatdate(time.time() + 120, usegmt=True) if is_date else "120"
    services.inject_faults("/first", 429)
    async with open_endpoint(services) as (_, endpoint):
        for path in ("/first", "/second"):
            with pytest.raises(FeedError, match="429") as raised:
                await endpoint.get(path, list)
            assert 90 < raised.value.retry_after <= 120
    assert len(services.requests) == 1


async def test_403_blocks_only_its_own_path(services):
    services.inject_faults("/first", 403)
    async with open_endpoint(services, time_scale=0.1) as (_, endpoint):
        for _ in range(2):
            with pytest.raises(FeedError, match="403"):
                await endpoint.get("/first", list)
        assert await endpoint.get("/second", list) == [2]
    assert [request.path for request in services.requests] == ["/first", "/second"]


async def test_rate_limit_allows_no_burst(services):
    async with open_endpoint(services, requests_per_second=0.001) as (_, endpoint):
        tasks = [asyncio.create_task(endpoint.get("/first", list)) for _ in range(3)]
        await tasks[0]
        await asyncio.wait(tasks[1:], timeout=0.1)
        assert len(services.requests) == 1
        for task in tasks:
            task.cancel()


@pytest.mark.parametrize(("status", "request_count"), [(500, MAX_ATTEMPT_COUNT), (403, 1), (404, 1)])
async def test_only_transient_errors_are_retried(services, caplog, status, request_count):
    services.choose_fault, warnings = lambda request: status, []
    async with open_endpoint(services, time_scale=1000) as (http, endpoint):
        with pytest.raises(FeedError, match=str(status)):
            await retry_with_timeout(http, lambda: endpoint.get("/first", list), warnings.append)
    assert (len(services.requests), len(warnings), caplog.text) == (request_count, request_count - 1, "")


async def test_retry_after_beyond_the_retry_timeout_raises_at_once(services):
    services.retry_after = "600"
    services.inject_faults("/first", 429)
    async with open_endpoint(services) as (http, endpoint):
        with pytest.raises(FeedError, match="429"):
            await retry_with_timeout(http, lambda: endpoint.get("/first", list), pytest.fail)


async def test_loopback_requests_bypass_the_proxy(services, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"{services.url}/not-a-proxy")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    async with open_endpoint(services) as (_, endpoint):
        await endpoint.get("/first", list)
    assert services.requests[0].target == "/first"


@pytest.mark.parametrize(
    ("part_url", "service_url", "expected"),
    [
        ("", "", "https://service.example/v4"),
        ("", "http://127.0.0.1:9/", "http://127.0.0.1:9/v4"),
        ("", "http://127.0.0.1:9/mirror/", "http://127.0.0.1:9/mirror"),
        ("http://127.0.0.1:8/part", "http://127.0.0.1:9", "http://127.0.0.1:8/part"),
    ],
)
def test_base_url_comes_from_the_first_variable_that_is_set(monkeypatch, part_url, service_url, expected):
    monkeypatch.setenv("MATCHVOL_SERVICE_PART_URL", part_url)
    monkeypatch.setenv("MATCHVOL_SERVICE_URL", service_url)
    assert get_base_url("https://service.example/v4", "SERVICE_PART", "SERVICE") == expected
