"""A Betfair session: login, keep-alive and JSON-RPC calls.

betfairlightweight holds the token and builds each request. Its own transport blocks and has no limit on
the response size, so the requests go through the shared HTTP client.
"""

import asyncio
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct
lazy from betfairlightweight import APIClient

from ...transport.decoding import decode_json, try_decode_json
from ...transport.endpoint import Endpoint
from ...transport.errors import FeedError, RefusedError
from ...transport.http import HttpClient, Response, get_base_url
from ..credentials import FeedSettings, describe_setting_location

TITLE = "Betfair"
MIN_SESSION_TIMEOUT_SECONDS = 20 * 60  # in Italy and Spain, and as an account setting elsewhere
LOGIN_BAN_SECONDS = 20 * 60.0  # after more than 100 logins in a minute
_SESSION_ERRORS = ("INVALID_SESSION_INFORMATION", "NO_SESSION")
_APP_KEY_ERRORS = ("INVALID_APP_KEY", "NO_APP_KEY", "ACCESS_DENIED")
_OTHER_ERRORS = ("TOO_MANY_REQUESTS", "SERVICE_BUSY", "TOO_MUCH_DATA", "TIMEOUT_ERROR", "INVALID_INPUT_DATA")

type _ApiName = Literal["betting", "account"]


class _LoginResponse(Struct):
    status: str
    token: Annotated[str, Meta(pattern=r"^[!-~]*\Z")] | None = None  # must be valid in a header
    error: str | None = None


class _RpcResult(Struct):
    result: Raw


class _RpcFailure(Struct):
    error: dict[str, Any]


class _SessionExpiredError(FeedError):
    pass


class BetfairSession:
    def __init__(self, http: HttpClient, settings: FeedSettings) -> None:
        self._http = http
        self._client = client = APIClient(
            settings.betfair_username,
            settings.betfair_password,
            settings.betfair_app_key,
            locale=settings.betfair_locale or "",
        )
        client.session_timeout = MIN_SESSION_TIMEOUT_SECONDS  # `session_expired` is true after half of it
        url = get_base_url(client.identity_uri.rstrip("/"), "BETFAIR_LOGIN", "BETFAIR_IDENTITY", "BETFAIR")
        self._identity = Endpoint(http, TITLE, url, requests_per_second=1, max_concurrency=1)
        url = get_base_url(client.api_uri.rstrip("/"), "BETFAIR")
        self._endpoints = {  # separate, so that a refusal by one API does not stop the other
            api: Endpoint(
                http,
                TITLE,
                url,
                requests_per_second=20,
                max_concurrency=3,
                inspect_response=_raise_for_rpc_error,
            )
            for api in ("betting", "account")
        }
        self._login_lock = asyncio.Lock()
        self._login_refusal = ""

    async def call_operation[T](
        self, api: _ApiName, operation: str, result_type: type[T], **params: Any
    ) -> T:
        """Call `operation`, and once more after a new login if the session has expired."""
        try:
            result = await self._send_rpc(api, operation, params)
        except _SessionExpiredError:
            result = await self._send_rpc(api, operation, params)
        return decode_json(TITLE, result, result_type)

    async def _send_rpc(self, api: _ApiName, operation: str, params: dict[str, Any]) -> Raw:
        await self._ensure_session()
        builder, token = getattr(self._client, api), self._client.session_token
        body = builder.create_req(builder.URI + operation, params)
        headers = self._client.request_headers | {"Accept-Encoding": "gzip"}
        try:
            response = await self._endpoints[api].send_request(
                "POST", f"/{api}/json-rpc/v1", _RpcResult, content=body, headers=headers
            )
        except _SessionExpiredError:
            if self._client.session_token == token:  # a concurrent call may have logged in already
                self._client.client_logout()
            raise
        return response.result

    async def _ensure_session(self) -> None:
        client = self._client
        async with self._login_lock:
            if self._login_refusal:
                raise RefusedError(self._login_refusal)
            if not client.session_expired:
                return
            if client.session_token:
                response = await self._identity.send_request(
                    "POST", "/keepAlive", _LoginResponse, headers=client.keep_alive_headers
                )
                if response.status == "SUCCESS":
                    client.set_session_token(response.token or client.session_token)
                    return
                client.client_logout()
            client.set_session_token(await self._log_in())

    async def _log_in(self) -> str:
        form, headers = self._client.login_interactive.data, self._client.login_headers
        response = await self._identity.send_request(
            "POST", "/login", _LoginResponse, data=form, headers=headers
        )
        if response.status == "SUCCESS" and response.token:
            return response.token
        code = self._http.redact_text(response.error or response.status)
        if code == "TEMPORARY_BAN_TOO_MANY_REQUESTS":
            raise FeedError(f"{TITLE} has blocked logins temporarily ({code})", retry_after=LOGIN_BAN_SECONDS)
        if code in ("INTERNAL_ERROR", "UNEXPECTED_ERROR"):
            raise FeedError(f"{TITLE}'s login failed with {code}")
        self._login_refusal = (
            f"{TITLE} refused the login ({code}): sign in on its website, and check the user name and "
            f"{describe_setting_location('betfair_password')}"
        )
        raise RefusedError(self._login_refusal)


def _raise_for_rpc_error(response: Response) -> None:
    """A JSON-RPC error has HTTP status 200, and its code is under a key named after the exception."""
    if response.status < 400 and not try_decode_json(response.body, _RpcFailure):
        return
    known_codes = (*_SESSION_ERRORS, *_APP_KEY_ERRORS, *_OTHER_ERRORS)
    code = next((code for code in known_codes if code.encode() in response.body), None)
    if code in _SESSION_ERRORS:
        raise _SessionExpiredError(f"{TITLE}'s session has expired ({code})")
    if code in _APP_KEY_ERRORS:
        location = describe_setting_location("betfair_app_key")
        raise RefusedError(f"{TITLE} refused the application key ({code}): check {location}")
    if code or response.status < 400:
        raise FeedError(f"{TITLE} returned {code or 'an unknown JSON-RPC error'}")
