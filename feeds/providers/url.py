"""A URL that serves matchvol's tick JSON."""

from http import HTTPStatus

import httpx
from msgspec import Raw, Struct

from ...model.errors import InputError
from ...model.ticks import Match, Tick
from ..names.text import clean_text
from ..storage import schema
from ..transport.decoding import decode_json
from ..transport.endpoint import Endpoint
from ..transport.errors import FeedError, RefusedError
from ..transport.http import HttpClient, Response
from ..validation import LimitExceededError
from .credentials import FeedSettings
from .tick_source import TickBatch, TickSource

_INVALID_URL = "invalid URL: check its host and port, and percent-encode any / ? # or @ in its password"


class _Envelope(Struct):
    matchvol: int = schema.VERSION
    match: schema.WireMatch | None = None
    ticks: list[Raw] | None = None
    more: bool = False
    finished: bool | None = None
    replay: bool = False


class UrlSource(TickSource):
    kind = "url"

    def __init__(self, http: HttpClient, location: str, settings: FeedSettings | None = None) -> None:
        try:
            self._url = httpx.URL(location)
        except httpx.InvalidURL, ValueError:  # its text quotes a part of the URL
            raise InputError(_INVALID_URL) from None
        # The rest may contain a key. Before an @ in the path, the "host" may be a part of a password.
        has_at_sign_in_path = b"@" in self._url.raw_path + self._url.fragment.encode()
        self.title = ("" if has_at_sign_in_path else clean_text(self._url.netloc.decode())) or "the URL"
        super().__init__(http, location, settings)
        self._endpoint = Endpoint(
            http, self.title, "", requests_per_second=50, inspect_response=self._raise_if_unauthorized
        )

    async def read_batch(self, since: float | None) -> TickBatch:
        url = self._url if since is None else self._url.copy_set_param("since", repr(since))
        body = (await self._endpoint.fetch_response("GET", str(url))).body
        envelope = decode_json(self.title, body, _Envelope)
        try:
            schema.validate_version(envelope.matchvol)
        except LimitExceededError as error:
            raise RefusedError(f"{self.title}: {error}") from None
        self.is_replay = envelope.replay
        try:
            if envelope.match:
                self._set_match(schema.read_match(envelope.match))
            if envelope.ticks is None:
                ticks = schema.decode_reply(body, self.match)[1]
            else:
                ticks = [tick for raw in envelope.ticks if (tick := self._try_decode_tick(raw))]
        except FeedError:
            raise
        except InputError as error:
            raise FeedError(f"{self.title}: {error}") from None
        return TickBatch(ticks, envelope.more, envelope.finished)

    def _set_match(self, match: Match) -> None:
        self.match = self.match or match
        if (match.home, match.away) != (self.match.home, self.match.away):
            raise RefusedError(f"{self.title} now serves another match, {match.home} v {match.away}; restart")

    def _try_decode_tick(self, raw: Raw) -> Tick | None:
        try:
            return schema.decode_tick(bytes(raw), self.match or Match())
        except InputError as error:
            self.report_skip("invalid tick", f"a tick was skipped: {error}", hash(bytes(raw)))
            return None

    def _raise_if_unauthorized(self, response: Response) -> None:
        if response.status == HTTPStatus.UNAUTHORIZED:
            raise RefusedError(f"{self.title} requires a key or a password: put it in the URL")
