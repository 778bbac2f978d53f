"""Polymarket's price history: fetches each token's midpoints, and aligns them into ticks."""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec import Raw, Struct

from ....model.ticks import Match, Quote, Tick
from ...transport.decoding import decode_valid_items
from ...transport.endpoint import Endpoint
from ...transport.errors import FeedError
from ...transport.http import HttpClient, get_base_url
from ...transport.retry import gather_results, retry_with_timeout
from .clob import TITLE, build_books, get_clob_url
from .gamma import Contract
from .midpoints import find_reliable_midpoints
from .order_book import is_valid_price

WORKERS_PER_MATCH = 6  # few, so that each of many matches gets its first tokens before the timeout
MAX_PAGES = 20
SAMPLE_WINDOW_SECONDS = 30.0  # points of different tokens within this interval form one tick
MAX_POINT_AGE_SECONDS = 300.0

type PriceSeries = list[tuple[float, float]]  # (time, midpoint), in order of time


class _Point(Struct, gc=False):
    timestamp: float
    price: float
    resolution_seconds: float  # 0 marks the latest tick or the payout, which are not buckets


class _HistoryCursor(Struct, frozen=True):
    has_more: bool = True
    next_cursor: str | None = None


class _Page(Struct):
    data: list[Raw] | None
    pagination: _HistoryCursor = _HistoryCursor()


class _ClobPoint(Struct, gc=False):
    t: float
    p: float


class _ClobHistory(Struct):
    history: list[_ClobPoint] | None


class _HistoryJob:
    """Collects one match's series, so that those fetched so far survive a timeout."""

    def __init__(self, token_ids: Sequence[str], start: float, end: float) -> None:
        self._token_ids, self._start, self._end = token_ids, int(start), int(end)
        self.series: dict[str, PriceSeries] = {}

    async def fetch_all(self, fetch_one: Callable[[str, int, int], Awaitable[PriceSeries]]) -> None:
        self.series, queue = {}, iter(self._token_ids)

        async def run_worker() -> None:
            for token_id in queue:
                points = await fetch_one(token_id, self._start, self._end)
                if points := sorted(point for point in points if self._start <= point[0] <= self._end):
                    self.series[token_id] = points

        await gather_results(run_worker() for _ in range(WORKERS_PER_MATCH))


def get_data_api_url() -> str:
    return get_base_url("https://data-api.polymarket.com", "POLYMARKET_DATA", "POLYMARKET")


class HistoryClient:
    def __init__(self, http: HttpClient) -> None:
        self._http = http
        url = get_data_api_url()
        self._data_api = Endpoint(http, TITLE, url, requests_per_second=18, max_concurrency=8)  # limit: 20
        self._clob = Endpoint(http, TITLE, get_clob_url(), requests_per_second=80, max_concurrency=8)

    async def fetch_series(
        self,
        token_ids: Sequence[str],
        start: float,
        end: float,
        timeout: float | None,
        may_have_expired: bool,
    ) -> dict[str, PriceSeries]:
        """Return the non-empty series by token id: all of them, or those fetched within `timeout` seconds.

        Expired minute buckets come as empty pages, so with `may_have_expired` no series at all is retried
        on the other routes.
        """
        job = _HistoryJob(token_ids, start, end)
        try:
            async with asyncio.timeout(timeout):
                await job.fetch_all(partial(self._fetch_buckets, bucket_seconds=60))
                if may_have_expired and not job.series:
                    await self._fetch_expired(job)
        except TimeoutError:
            if not job.series:
                raise FeedError(f"{TITLE} sent no price history within {timeout:g} s") from None
        return job.series

    async def _fetch_expired(self, job: _HistoryJob) -> None:
        """Try the CLOB's deprecated route, which keeps minutes for longer, and then the coarser buckets."""
        clob_error = None
        try:
            await job.fetch_all(self._fetch_clob_series)
        except FeedError as error:
            clob_error = error
        if clob_error or not job.series:
            await job.fetch_all(self._fetch_buckets)
        if clob_error and not job.series:
            raise FeedError(f"{TITLE}'s Data API has no price history, and its CLOB failed: {clob_error}")

    async def _fetch_buckets(self, token_id: str, start: int, end: int, **options: int) -> PriceSeries:
        params: dict[str, str | int] = {"token_id": token_id, "start": start, "end": end, **options}
        series: PriceSeries = []
        for _ in range(MAX_PAGES):
            page = await self._get_with_retry(self._data_api, "/v2/prices-history", _Page, params)
            points = decode_valid_items(page.data, _Point)
            if page.data and not points:
                raise FeedError(f"{TITLE}'s history points lack timestamp, price or resolution_seconds")
            series += [(point.timestamp, point.price) for point in points if point.resolution_seconds]
            cursor = page.pagination.next_cursor
            if not (page.pagination.has_more and cursor) or cursor == params.get("cursor"):
                return series
            params["cursor"] = cursor
        raise FeedError(f"{TITLE}'s price history exceeds the limit of {MAX_PAGES} pages")

    async def _fetch_clob_series(self, token_id: str, start: int, end: int) -> PriceSeries:
        # With `interval` instead of these times, a settled market's history is empty.
        params = {"market": token_id, "startTs": start, "endTs": end, "fidelity": 1}
        response = await self._get_with_retry(self._clob, "/prices-history", _ClobHistory, params)
        return [(point.t, point.p) for point in response.history or ()]

    async def _get_with_retry[T](
        self, endpoint: Endpoint, path: str, response_type: type[T], params: Mapping[str, Any]
    ) -> T:
        return await retry_with_timeout(self._http, lambda: endpoint.get(path, response_type, params))


def build_history(
    match: Match, contracts: Sequence[Contract], series: Mapping[str, PriceSeries]
) -> list[Tick]:
    """Return one tick per sample time, with the reliable midpoints. No tick uses a later point."""
    times = _find_sample_times(time for points in series.values() for time, _ in points)
    if not times:
        return []
    priced_markets = {contract.bet.market for contract in contracts if contract.token_id in series}
    # A contract's current status says nothing about its past.
    contracts = [c._replace(status="open") for c in contracts if c.bet.market in priced_markets]
    points = np.array([[_find_point(series.get(c.token_id, []), time) for c in contracts] for time in times])
    is_reliable = find_reliable_midpoints(
        match.sport, [c.bet for c in contracts], points[..., 1], np.array(times) < (match.kickoff or 0.0)
    )
    ticks = []
    for time, row, flags in zip(times, points.tolist(), is_reliable.tolist(), strict=True):
        quotes = [
            Quote(contract.bet, price=1 / midpoint, time=point_time) if is_kept else Quote(contract.bet)
            for contract, (point_time, midpoint), is_kept in zip(contracts, row, flags, strict=True)
        ]
        ticks.append(Tick(time, build_books(contracts, quotes)))
    return ticks


def _find_sample_times(point_times: Iterable[float]) -> list[float]:
    """Return the last time of each group of `point_times` that lies within SAMPLE_WINDOW_SECONDS."""
    last_times: dict[float, float] = {}  # by the group's first time
    first_time = -SAMPLE_WINDOW_SECONDS
    for time in sorted(point_times):
        if time - first_time >= SAMPLE_WINDOW_SECONDS:
            first_time = time
        last_times[first_time] = time
    return list(last_times.values())


def _find_point(points: PriceSeries, time: float) -> tuple[float, float]:
    """Return the latest point up to `time`, or NaNs if it is too old or not a valid price."""
    index = bisect_right(points, time, key=lambda point: point[0]) - 1
    if index < 0 or time - points[index][0] > MAX_POINT_AGE_SECONDS or not is_valid_price(points[index][1]):
        return np.nan, np.nan
    return points[index]
