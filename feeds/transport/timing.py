"""The timeouts of the live feeds, and the scale of their intervals."""

from msgspec import Struct


class Timing(Struct, frozen=True, kw_only=True):
    """Timeouts are in seconds. `time_scale` does not change them, nor a service's Retry-After."""

    time_scale: float = 1.0  # divides poll intervals, backoffs, rate-limit periods and cache lifetimes
    read_timeout: float = 8.0  # without a byte from the server
    response_timeout: float = 30.0  # for a whole response
    heartbeat_timeout: float = 30.0  # without a frame on a socket that is sent heartbeats
    retry_timeout: float = 20.0  # for the retries of a request on which the user waits
    short_retry_timeout: float = 2.0  # the same, if the host is unreachable or only some leagues fail
    score_lookup_timeout: float = 3.0  # for the scores in a list of matches
    first_update_timeout: float = 3.0  # for the other feeds, before the first tick of a watch
    price_refresh_timeout: float = 1.0  # for new prices, before the tick of a score change
    history_timeout: float = 6.0  # for the history that fills a gap in a watch

    def scale_interval(self, seconds: float) -> float:
        return seconds / self.time_scale


DEFAULT_TIMING = Timing()
