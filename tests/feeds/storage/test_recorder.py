import errno
import gzip
import math
import os
import random
import resource
import signal
import threading
import time

import pytest
from msgspec.structs import replace

from matchvol.feeds.source import open_source
from matchvol.feeds.storage.catalog import list_recordings
from matchvol.feeds.storage.recorder import Recorder, RecordingLockedError, get_recording_path
from matchvol.feeds.storage.recording import KEYFRAME_INTERVAL_TICKS, RecordingDecoder
from matchvol.feeds.storage.sanitization import sanitize_tick
from matchvol.feeds.storage.schema import decode_reply, decode_tick, encode_reply
from matchvol.model.bets import Bet, Market
from matchvol.model.errors import InputError
from matchvol.model.ticks import Book, Event, Match, Quote, Tick

MATCH = Match("../Ajax", "PSV", kickoff=1742659200.0)


def build_tick(number):
    rng = random.Random(number)
    bets = [Bet(Market.HANDICAP, "home", line / 4, "rest") for line in range(5 + number // 25 % 2)]
    quotes = tuple(
        Quote(bet, rng.choice([None, 1 / 0.43, 3.0]), back_size=rng.choice([0.0, 5.5])) for bet in bets
    )
    book = Book("a", Market.HANDICAP, quotes, time=number - rng.choice([0, 0.25]), fee=0.03)
    book = replace(book, fee_exponent=1.0 + number // 40, currency="USD" * (number > 7))
    return Tick(float(number), (book,), (0, number % 3), events=(Event("corner", "home"),) * (number % 2))


TICKS = [build_tick(number) for number in range(1, 151)]


def record_ticks(path, ticks):
    with Recorder(path, MATCH) as recorder:
        for tick in ticks:
            recorder.append_tick(sanitize_tick(tick, MATCH))
    return recorder


def replay_ticks(path):
    return list(open_source(path, warn=lambda message: None).ticks)


def test_a_restart_resumes_and_the_replay_is_exact(home):
    path = get_recording_path(MATCH)
    record_ticks(path, TICKS[:70])
    assert record_ticks(path, TICKS[70:]).existing_ticks == TICKS[:70]
    assert replay_ticks(path) == TICKS
    assert list_recordings() == [(home / "recordings/2025-03-22-ajax-v-psv.jsonl.gz", MATCH)]


@pytest.mark.parametrize("lost_bytes", [1, 5, 9, 40, 300, 10**6])
def test_a_truncated_tail_is_repaired(tmp_path, lost_bytes):
    path = tmp_path / "r"
    record_ticks(path, TICKS[:20])
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    record_ticks(path, TICKS[len(record_ticks(path, []).existing_ticks) :])
    assert replay_ticks(path) == TICKS
    assert gzip.decompress(path.read_bytes()).count(b"\n") == len(TICKS) + 1


def test_a_lost_line_never_gives_a_wrong_price(tmp_path):
    record_ticks(tmp_path / "r", TICKS)
    lines = gzip.decompress((tmp_path / "r").read_bytes()).splitlines(keepends=True)
    (tmp_path / "r").write_bytes(b"".join(lines[:10] + lines[11:]))
    found = replay_ticks(tmp_path / "r")
    assert set(found) < set(TICKS) and len(found) >= len(TICKS) - KEYFRAME_INTERVAL_TICKS


def test_a_growing_file_is_decoded_as_it_arrives(tmp_path):
    record_ticks(tmp_path / "r", TICKS)
    data, decoder = (tmp_path / "r").read_bytes(), RecordingDecoder(pytest.fail)
    assert [
        tick for index in range(len(data)) for tick in decoder.decode_ticks(data[index : index + 1])
    ] == TICKS


def test_a_second_recorder_is_refused(tmp_path):
    with Recorder(tmp_path / "r", MATCH), pytest.raises(RecordingLockedError):
        record_ticks(tmp_path / "r", [])


def test_another_kind_of_file_is_not_modified(tmp_path):
    (tmp_path / "r").write_text("my notes")
    with pytest.raises(InputError, match="not a recording"):
        record_ticks(tmp_path / "r", TICKS)
    assert (tmp_path / "r").read_text() == "my notes"


def test_a_full_disk_is_reported_and_nothing_is_lost(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Recorder(tmp_path / "r", MATCH) as recorder:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            for tick in TICKS[:50]:
                recorder.append_tick(tick)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert "can't record" in recorder.error
        recorder.append_tick(TICKS[50])
        assert recorder.error is None
    assert replay_ticks(tmp_path / "r") == TICKS[:51]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("MATCHVOL_KILLS", 5))))
def test_a_kill_loses_no_finished_tick(tmp_path, seed):
    read_fd, write_fd = os.pipe()
    child = os.fork()
    if not child:
        try:
            with Recorder(tmp_path / "r", MATCH) as recorder:
                for number in range(1, 10_000):
                    recorder.append_tick(build_tick(number))
                    os.write(write_fd, b".")
        finally:
            os._exit(0)
    os.close(write_fd)
    with os.fdopen(read_fd, "rb") as pipe:
        pipe.read(1)
        time.sleep(random.Random(seed).uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        finished = 1 + len(pipe.read())
    recorded = record_ticks(tmp_path / "r", []).existing_ticks
    assert len(recorded) - finished in (0, 1)
    assert recorded == [build_tick(number + 1) for number in range(len(recorded))]


def test_a_reply_round_trips():
    assert decode_reply(encode_reply(MATCH, TICKS)) == (MATCH, TICKS)


def test_a_tick_may_have_team_names_iso_times_and_unknown_fields():
    text = '{"time":"1970-01-01T00:01:00Z","x":1,"books":[{"market":"match-odds","quotes":[%s]}]}'
    read = decode_tick(text % '{"selection":"PSV","back":2}', MATCH)
    assert (read.time, read.books[0].quotes[0].bet.pick) == (60, "away")
    with pytest.raises(InputError, match="back"):
        decode_tick(text % '{"selection":"PSV","back":0.8}', MATCH)


def replace_first_quote(tick, **values):
    [book] = tick.books
    return replace(tick, books=(replace(book, quotes=(replace(book.quotes[0], **values), *book.quotes[1:])),))


@pytest.mark.parametrize("bad", [1.0, 0.0, -3.0, math.nan, math.inf])
def test_only_invalid_odds_are_dropped(tmp_path, bad):
    record_ticks(tmp_path / "r", [TICKS[0], replace_first_quote(TICKS[1], back=bad), *TICKS[2:9]])
    assert replay_ticks(tmp_path / "r") == [TICKS[0], replace_first_quote(TICKS[1], back=None), *TICKS[2:9]]


def test_a_negative_size_withdraws_its_price(tmp_path):
    record_ticks(tmp_path / "r", [replace_first_quote(TICKS[0], back=2.0, back_size=-1.0), *TICKS[1:9]])
    assert replay_ticks(tmp_path / "r") == [
        replace_first_quote(TICKS[0], back=None, back_size=None),
        *TICKS[1:9],
    ]


@pytest.mark.parametrize(
    "invalid_tick",
    [
        replace(TICKS[0], minute=-1.0, period=1000, score=(99, 0), events=(Event("goal", "home", 1e4),)),
        replace(TICKS[0], books=(replace(TICKS[0].books[0], time=-5.0, commission=5.0, fee=1.0),)),
        replace(TICKS[0], books=TICKS[0].books * 1001),
        replace_first_quote(TICKS[0], bet=Bet(Market.HANDICAP, "home", 0.3)),
    ],
    ids=["state", "terms", "too many quotes", "line"],
)
def test_an_invalid_value_does_not_lose_the_tick(tmp_path, invalid_tick):
    record_ticks(tmp_path / "r", [invalid_tick, *TICKS[1:9]])
    first, *others = replay_ticks(tmp_path / "r")
    assert (first.time, others) == (1.0, TICKS[1:9])


@pytest.mark.parametrize("digits", [2, 3])
def test_the_sizes_in_cents_round_trip(tmp_path, digits):
    rng, ticks = random.Random(1), []
    for second in range(5):
        sizes = [round(rng.uniform(0, 999), digits) for _ in range(120)] + [None, 0.0, 7.0]
        quotes = (
            Quote(Bet.from_score(*divmod(index, 12)), 5.0, back_size=size) for index, size in enumerate(sizes)
        )
        ticks.append(Tick(float(second), (Book("a", Market.CORRECT_SCORE, tuple(quotes)),)))
    record_ticks(tmp_path / "r", ticks)
    assert replay_ticks(tmp_path / "r") == ticks


def test_a_slow_sync_blocks_no_tick_and_its_failure_is_reported(tmp_path, monkeypatch):
    released, threads = threading.Event(), []

    def fsync(descriptor):
        threads.append(threading.current_thread())
        released.wait(5)
        raise OSError(errno.EIO, "the disk failed")

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr("matchvol.feeds.storage.recorder._SYNC_INTERVAL_SECONDS", 0)
    with Recorder(tmp_path / "slow.jsonl.gz", MATCH) as recorder:
        for tick in TICKS[:3]:
            recorder.append_tick(tick)
        assert recorder.error is None
        released.set()
    assert threads[0] is not threading.current_thread() and "the disk failed" in recorder.error


def test_a_book_without_currency_or_fee_exponent_has_the_defaults():
    [book] = decode_tick('{"time":1,"books":[{"market":"total","fee":0.03}]}', MATCH).books
    assert (book.fee, book.fee_exponent, book.currency) == (0.03, 1.0, "")


@pytest.mark.parametrize("content", [b"my notes\n" * 50, encode_reply(MATCH, TICKS)], ids=["text", "ticks"])
def test_a_truncated_file_of_another_program_is_not_modified(tmp_path, content):
    (tmp_path / "r").write_bytes(data := gzip.compress(content)[:-12])
    with pytest.raises(InputError, match="not a recording"):
        record_ticks(tmp_path / "r", TICKS)
    assert (tmp_path / "r").read_bytes() == data


def test_the_ticks_that_a_full_disk_loses_are_counted(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        recorder = record_ticks(tmp_path / "r", TICKS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(open_source(tmp_path / "r", warn=pytest.fail).ticks) == TICKS[: -recorder.unwritten_count]
