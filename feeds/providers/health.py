"""The status of a watch and its feeds, for a screen to read at any time. Times are Unix timestamps."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from ..transport.errors import FeedError, RefusedError

MAX_FRESH_AGE_SECONDS = 30.0


class EndReason(StrEnum):
    FULL_TIME = "full time"
    POSTPONED = "postponed"
    MARKETS_CLOSED = "the markets have closed"
    PRICES_STOPPED = "the prices have stopped"
    SOURCE_FINISHED = "the feed has finished"
    STOPPED = "stopped"  # by `Watch.close`
    FAILED = "failed"  # no price feed can continue


@dataclass
class FeedHealth:
    name: str  # for display
    has_prices: bool = True  # otherwise it is a score feed, which a watch does not require
    updated_at: float | None = None  # when it last had data for this match
    interval: float | None = None  # seconds between polls
    error: str = ""  # the latest failure, until a request succeeds
    retry_at: float | None = None
    is_stopped: bool = False  # `error` is a refusal, and says what to do
    quota: int | None = None  # requests or credits left
    is_delayed: bool = False  # the service delays its prices
    is_score_inferred: bool = False  # it is a score feed, and no feed of the watch has a score now
    note: str = ""  # why a successful request gave no usable data
    is_pushed: bool | None = None  # whether its socket is in use, and not polling; None: it has no choice
    socket_error: str = ""  # why it is polled
    is_fallback: bool = False  # its failure is no warning: that of the feed that it backs up says the same
    is_standby: bool = False  # it is a fallback that is not needed now, so its status is not shown
    lag: float = 0.0  # seconds by which the timestamps of its ticks were behind when they arrived
    drops: Counter[str] = field(default_factory=Counter)  # by what was dropped, as a singular noun

    def get_age(self, now: float) -> float | None:
        return None if self.updated_at is None else max(now - self.updated_at, 0.0) + self.lag

    def record_success(self) -> None:
        self.error, self.retry_at = "", None

    def record_failure(self, error: FeedError, retry_at: float | None = None) -> None:
        self.error, self.retry_at, self.is_stopped = str(error), retry_at, isinstance(error, RefusedError)

    @property
    def is_lagging(self) -> bool:
        return self.lag > MAX_FRESH_AGE_SECONDS

    @property
    def transport(self) -> str:
        if self.is_pushed is None:
            return ""
        return "socket" if self.is_pushed else "polling"

    @property
    def warning(self) -> str:
        note = self.note or ("its ticks arrive late" if self.is_lagging else "")
        problem = self.error or (note and f"{self.name}: {note}")
        return problem + (
            "; the score is inferred from the prices" if problem and self.is_score_inferred else ""
        )

    def describe(self, now: float) -> str:
        """Return one line, such as `ESPN: 41 s old · retry in 7 s · timed out`; the longest part is last."""
        age = self.get_age(now)
        problem = self.error.removeprefix(f"{self.name} ").removeprefix(f"{self.name}: ") or self.note
        parts = (
            "score inferred" if problem and self.is_score_inferred else "",
            self.transport,
            "" if age is None else f"{format_duration(age)} old",
            f"running {format_duration(self.lag)} behind" if self.is_lagging else "",
            "delayed" if self.is_delayed else "",
            "" if self.quota is None else f"quota {self.quota:,} left",
            "stopped" if self.is_stopped else "",
            "" if self.retry_at is None else f"retry in {format_duration(max(self.retry_at - now, 1))}",
            problem or self.socket_error,
        )
        return f"{self.name}: {' · '.join(filter(None, parts)) or 'connecting'}"


@dataclass
class WatchHealth:
    feeds: list[FeedHealth] = field(default_factory=list)
    activity: str = ""  # what delays the live ticks, such as fetching the price history
    recording_path: Path | None = None
    recording_error: str = ""  # why ticks are not being recorded; the watch continues
    losses: dict[str, str] = field(default_factory=dict)  # messages about missing ticks, by cause
    drops: Counter[str] = field(default_factory=Counter)  # as in FeedHealth, but by the watch itself
    unrecorded_count: int = 0  # ticks that are not in the recording because a write failed
    end_reason: EndReason | None = None

    @property
    def active_feeds(self) -> list[FeedHealth]:
        return [feed for feed in self.feeds if not feed.is_standby]

    @property
    def drop_summary(self) -> str:
        """Such as `dropped 2 malformed messages, 1 invalid tick`; empty if nothing was dropped."""
        drops = sum((feed.drops for feed in self.feeds), self.drops)
        drops += Counter({"unrecorded tick": self.unrecorded_count})
        counts = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in drops.items()]
        return f"dropped {', '.join(counts)}" if counts else ""

    @property
    def has_failed(self) -> bool:
        return self.end_reason is EndReason.FAILED

    @property
    def end_message(self) -> str:
        """The end reason or, for a failure, the errors that caused it. Empty while the watch runs."""
        if self.has_failed:
            return "; ".join(feed.error for feed in self.feeds if feed.has_prices and feed.is_stopped)
        return str(self.end_reason or "")

    @property
    def warnings(self) -> list[str]:
        feed_warnings = (feed.warning for feed in self.feeds if not feed.is_fallback)
        messages = (*feed_warnings, self.recording_error, *self.losses.values(), self.drop_summary)
        return list(dict.fromkeys(filter(None, messages)))

    def get_age(self, now: float) -> float | None:
        """Return the age of the newest prices in seconds."""
        ages = (feed.get_age(now) for feed in self.feeds if feed.has_prices)
        return min((age for age in ages if age is not None), default=None)

    def is_fresh(self, now: float) -> bool:
        """Whether the latest prices may still be available: some price feed has missed at most one poll."""
        if self.end_reason or self.activity:
            return False
        return any(
            age <= max(MAX_FRESH_AGE_SECONDS, 2 * (feed.interval or 0.0))
            for feed in self.feeds
            if feed.has_prices and (age := feed.get_age(now)) is not None
        )

    def describe(self, now: float) -> str:
        """Return one status line, with the failing feeds before the others."""
        feeds = [feed.describe(now) for feed in sorted(self.active_feeds, key=lambda feed: not feed.warning)]
        # A narrow screen truncates the end of the line.
        feeds.insert(len(feeds) if self.recording_error else 0, self.drop_summary)
        parts = (self.end_message, self.activity, self.recording_error, *feeds, *self.losses.values())
        return "   ".join(filter(None, parts))


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.0f} h"
