import asyncio
import json
import re
import threading
import time
from contextlib import contextmanager
from itertools import batched
from pathlib import Path

import pytest
from msgspec.structs import replace

from matchvol.feeds.live.server import ReplayFeed, ReplayServer
from matchvol.feeds.providers.file_tail import FileTailSource
from matchvol.feeds.providers.health import EndReason
from matchvol.feeds.source import open_source
from matchvol.feeds.storage.recorder import Recorder
from matchvol.feeds.storage.schema import encode_match, encode_reply
from matchvol.feeds.transport.http import HttpClient
from matchvol.feeds.transport.timing import Timing
from matchvol.model.bets import AWAY, DRAW, HOME, Market
from matchvol.model.errors import InputError
from matchvol.model.ticks import Book, Event, Match, Phase, Quote, Tick
from tests.feeds.fakes import FAULTS, Game
from tests.feeds.fakes.watching import WatchReader, index_quotes, wait_until

KICKOFF = 1_400_000_000.0
MATCH = Match("Rovers", "Wanderers", kickoff=KICKOFF)


def build_tick(number, **fields):
    prices = Quote(HOME, 2 + number / 10_000), Quote(DRAW, 3.5), Quote(AWAY, 4.0)
    return Tick(KICKOFF + 5 * number, (Book("shop", Market.MATCH_ODDS, prices),), **fields)


@contextmanager
def serve_ticks(ticks, speed):
    with ReplayServer(ReplayFeed(MATCH, ticks, speed), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.url
        server.shutdown()


async def test_every_served_tick_is_watched_and_recorded(create_live):
    ticks = list(map(build_tick, range(-2000, 100)))  # the first 2,000 fill several responses
    with serve_ticks(ticks, speed=2000) as url:
        reader = await WatchReader.start(create_live(), url)
        assert await reader.read_to_end() == ticks
    assert reader.watch.match == MATCH and reader.health.end_reason == EndReason.SOURCE_FINISHED
    assert list(open_source(reader.health.recording_path, warn=pytest.fail).ticks) == ticks


def test_the_server_withholds_future_ticks_and_makes_timestamps_unique():
    feed = ReplayFeed(MATCH, [build_tick(0), build_tick(0), build_tick(10)], speed=1e-9)
    response = json.loads(feed.build_response(0))
    assert (len(response["ticks"]), response["more"], response["finished"]) == (1, False, False)
    assert feed.ticks[0].time < feed.ticks[1].time < feed.ticks[2].time


async def test_a_restart_resumes_the_recording_and_a_rerun_starts_another(services, create_live):
    ticks, paths = [build_tick(number) for number in range(9)], []
    for served_count in (3, 6, 2):
        services.canned_responses["/mine"] = encode_reply(MATCH, ticks[:served_count])
        reader = await WatchReader.start(create_live(), f"{services.url}/mine")
        await reader.read_until(lambda tick, last=ticks[served_count - 1]: tick == last)
        await reader.watch.close()
        assert await reader.read_to_end() == ticks[:served_count]
        paths.append(reader.health.recording_path)
    assert paths[0] == paths[1] != paths[2]
    assert list(open_source(paths[0], warn=pytest.fail).ticks) == ticks[:6]


async def test_duplicate_late_and_invalid_ticks_are_skipped(services, create_live):
    def build_response(*numbers):
        return json.loads(encode_reply(MATCH, map(build_tick, numbers)))

    invalid = build_response(3, 4)
    invalid["ticks"][0]["books"][0]["quotes"][0]["back"] = 0.5
    responses = [
        build_response(1, 0),
        build_response(1, 1, 2) | {"unknown": 1},
        build_response(0),
        invalid,
        build_response() | {"finished": True},
    ]
    services.canned_responses["/mine"] = lambda request: responses.pop(0)
    reader = await WatchReader.start(create_live(time_scale=1000), f"{services.url}/mine?key=secret-7")
    services.inject_faults("/mine", *(fault for fault in FAULTS if fault not in ("huge", "bomb", "silence")))
    assert await reader.read_to_end() == [build_tick(number) for number in (0, 1, 2, 4)]
    assert services.requests[-1].query == {"key": "secret-7", "since": repr(build_tick(4).time)}
    assert "skipped" in reader.health.warnings[0] and "secret-7" not in repr(reader.health)


async def test_ticks_without_a_time_are_timestamped_when_read(services, create_live):
    services.canned_responses["/now"] = {
        "books": [{"market": "match-odds", "quotes": [{"selection": "home", "back": 2}]}]
    }
    reader = await WatchReader.start(create_live(), f"{services.url}/now")
    first, second = await reader.read_live_tick(), await reader.read_live_tick()
    assert KICKOFF < first.time < second.time


@pytest.mark.parametrize(
    ("body", "message"),
    [(None, "404"), (b"<html>", "a web page"), ({"a": 1}, "tick JSON"), ({"matchvol": 99}, "newer matchvol")],
)
async def test_a_url_with_other_content_is_rejected(services, create_live, body, message):
    services.canned_responses = {"/mine": body} if body else {}
    with pytest.raises(InputError, match=message):
        await create_live(time_scale=1000).resolve([f"{services.url}/mine"])


async def test_a_growing_file_is_followed_through_partial_lines(create_live, tmp_path):
    path = tmp_path / "mine.jsonl"
    lines = [
        json.dumps(json.loads(encode_reply(MATCH, [tick]))["ticks"][0]).encode() + b"\n"
        for tick in (build_tick(0), build_tick(1), build_tick(2, phase=Phase.FULL_TIME))
    ]
    with path.open("wb", buffering=0) as file:
        file.write(encode_match(MATCH) + b"\n" + lines[0] + lines[1][:20])
        reader = await WatchReader.start(create_live(), str(path))
        assert await reader.read_live_tick() == build_tick(0)
        file.write(lines[1][20:] + b"junk\n" + lines[2])
        assert [tick.time for tick in await reader.read_to_end()] == [
            build_tick(number).time for number in range(3)
        ]
    assert reader.health.end_reason == EndReason.FULL_TIME


async def test_another_process_s_recording_can_be_followed(create_live, home):
    with Recorder(home / "recordings" / "theirs.jsonl.gz", MATCH) as recorder:
        recorder.append_tick(build_tick(0))
        reader = await WatchReader.start(create_live(), str(recorder.path))
        await reader.read_live_tick()
        recorder.append_tick(build_tick(1))
        assert await reader.read_live_tick() == build_tick(1)
    assert len(list(recorder.path.parent.glob("*.gz"))) == 1


async def test_a_growing_odds_table_is_followed(create_live, tmp_path):
    def format_rows(second, back):
        return "".join(f"2024-01-01T15:00:{second}Z,1X2,{name},{back}\n" for name in "1X2")

    path, warnings = tmp_path / "odds.csv", []
    path.write_text("time,market,selection,back\n" + format_rows(10, 2.9) + format_rows(20, 2.8)[:-3])
    reader = await WatchReader.start(create_live(warn=warnings.append), str(path))
    await reader.read_live_tick()
    await wait_until(lambda: not reader.watch.backlog)
    with path.open("a") as file:
        file.write(".85\n")
    assert [quote.back for quote in (await reader.read_live_tick()).books[0].quotes] == [2.8, 2.8, 2.85]


async def test_a_custom_source_is_merged_only_into_the_match_that_it_names(services, create_live):
    services.games += [Game("Wanderers", "Rovers", history=False), Game(history=False)]
    now = time.time()
    ticks = [replace(build_tick(0), time=now - 20), Tick(now - 10, (Book("other", Market.TOTAL, ()),))]
    services.canned_responses["/mine"] = encode_reply(replace(MATCH, kickoff=None), ticks)
    live = create_live("polymarket", f"{services.url}/mine")
    reader, other = await WatchReader.start(live, "rovers"), await WatchReader.start(live, "arsenal")

    tick = await reader.read_until(
        lambda tick: index_quotes(tick, "shop") and index_quotes(tick, "polymarket")
    )
    assert index_quotes(tick, "shop")["match-odds away"].back == 2
    assert next(book.time for book in tick.books if book.venue == "shop") == now - 20
    await wait_until(lambda: any("does not list this match" in warning for warning in other.health.warnings))


async def test_the_example_in_the_manual_is_read(services, create_live):
    manual = (Path(__file__).parents[3] / "docs" / "feeds.md").read_text(encoding="utf-8")
    services.canned_responses["/mine"] = manual.partition("```json")[2].partition("```")[0].encode()
    tick = await (await WatchReader.start(create_live(), f"{services.url}/mine")).read_live_tick()
    assert (tick.score, index_quotes(tick)["match-odds draw"].back) == ((1, 0), 4.5)


async def test_a_file_with_other_content_is_rejected(create_live, tmp_path):
    for name, text in {"a.json": '{"name": 1}\n', "b.csv": "name,age\nAnn,3\n"}.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match=name):
            await create_live().resolve([str(tmp_path / name)])


@pytest.mark.parametrize("start", ["", "\n", "time,market,selection,back\n"])
async def test_a_table_without_rows_is_awaited(create_live, tmp_path, start):
    path, warnings = tmp_path / "odds.csv", []
    path.write_text(start)
    task = asyncio.create_task(WatchReader.start(create_live(warn=warnings.append), str(path)))
    assert await wait_until(lambda: warnings or task.done()) == ["waiting for the first tick in odds.csv"]
    with path.open("a") as file:
        file.write("" if start.strip() else "time,market,selection,back\n")
        file.write("".join(f"2024-01-01T15:00:00Z,1X2,{name},2.9\n" for name in "1X2"))
    assert index_quotes(await (await task).read_live_tick())["match-odds draw"].back == 2.9


async def watch_growing_list(services, create_live, batches):
    """Serve one more of `batches` at each request without `since`, or that has read all; honour `since`."""
    served, batches = [], list(batches)

    def build_response(request):
        since = float(request.query.get("since", "-inf"))
        is_finished = not batches and "since" not in request.query
        served.extend(batches.pop(0) if batches else [])
        ticks = [tick for tick in served if tick.time is None or tick.time > since]
        return json.loads(encode_reply(MATCH, ticks)) | {"finished": is_finished}

    services.canned_responses["/mine"] = build_response
    reader = await WatchReader.start(create_live(time_scale=1000), f"{services.url}/mine")
    await reader.read_to_end()
    return reader


@pytest.mark.parametrize("batch_size", [1, 8])
@pytest.mark.parametrize(
    "shifts", [{3: 3e7}, {0: 3e9}, dict.fromkeys(range(4, 8), -3600)], ids=["ahead", "first", "back"]
)
async def test_a_wrong_clock_loses_no_tick(services, create_live, shifts, batch_size):
    ticks = [build_tick(number, score=(number // 6, 0)) for number in range(8)]
    ticks = [replace(tick, time=tick.time + shifts.get(number, 0)) for number, tick in enumerate(ticks)]
    reader = await watch_growing_list(services, create_live, batched(ticks, batch_size, strict=True))
    assert [(tick.books, tick.score) for tick in reader.ticks] == [(tick.books, tick.score) for tick in ticks]
    times = [tick.time for tick in reader.ticks]
    assert times == sorted(times) and times[-1] - times[0] < 300 and not reader.health.drop_summary


@pytest.mark.parametrize("batch_size", [1, 2])
async def test_ticks_with_one_timestamp_are_merged(services, create_live, batch_size):
    first = build_tick(0, score=(1, 0), events=(Event("corner", "home"),))
    second = Tick(first.time, (replace(first.books[0], venue="other"),))
    reader = await watch_growing_list(
        services, create_live, batched([first, second], batch_size, strict=True)
    )
    assert replace(reader.ticks[-1], events=()) == Tick(first.time, first.books + second.books, (1, 0))
    assert reader.events == [("corner", "home")]


async def test_an_outdated_tick_is_counted_and_keeps_its_events(services, create_live):
    outlier = build_tick(-100, events=(Event("red-card", "home"),))
    reader = await watch_growing_list(services, create_live, [[build_tick(0), outlier, build_tick(1)]])
    assert [tick.time for tick in reader.ticks] == [KICKOFF, KICKOFF + 5] and reader.events == [
        ("red-card", "home")
    ]
    assert "dropped 1 outdated tick" in reader.health.describe(0)


async def test_ticks_without_a_time_are_not_repeated(services, create_live):
    ticks = [replace(build_tick(0, score=(goals, 0)), time=None) for goals in (0, 1, 0, 1)]
    reader = await watch_growing_list(services, create_live, [ticks[:2], [], ticks[2:3], [], ticks[3:]])
    assert [tick.score for tick in reader.ticks] == [tick.score for tick in ticks]


@pytest.mark.parametrize("is_replay", [False, True])
async def test_a_source_that_runs_behind_is_not_fresh_unless_it_is_a_replay(services, create_live, is_replay):
    reply = json.loads(encode_reply(MATCH, [replace(build_tick(0), time=time.time() - 600)]))
    services.canned_responses["/mine"] = reply | {"replay": is_replay}
    health = (await WatchReader.start(create_live(), f"{services.url}/mine")).health
    assert health.is_fresh(time.time()) == is_replay != ("10 min behind" in health.describe(time.time()))


async def test_rows_appended_for_a_time_already_read_are_merged(create_live, tmp_path):
    def append_rows(second, venue, back=2.9):
        with path.open("a") as file:
            file.writelines(f"2024-01-01T15:00:{second}Z,{venue},1X2,{name},{back}\n" for name in "1X2")

    (path := tmp_path / "odds.csv").write_text("time,venue,market,selection,back\n")
    append_rows(10, "a")
    reader = await WatchReader.start(create_live(), str(path))
    await reader.read_live_tick()
    append_rows(10, "b")
    assert [book.venue for book in (await reader.read_live_tick()).books] == ["a", "b"]
    append_rows(20, "a", 2.8)
    await reader.read_live_tick()
    append_rows("99x", "a")
    append_rows(10, "c")
    tick = await reader.read_until(lambda tick: index_quotes(tick, "c"))
    assert [(book.venue, book.time) for book in tick.books] == [
        ("a", None),
        ("b", tick.time - 10),
        ("c", tick.time - 10),
    ]
    assert "line 13" in reader.health.warnings[0] and "invalid record" in reader.health.drop_summary


async def test_a_table_that_is_read_as_it_grows_gives_the_ticks_of_its_replay(tmp_path):
    rows = [
        f"{KICKOFF + 5 * number:.0f},{venue},1X2,{name},{2.8 + number % 50 / 100:.2f},"
        f"{number // 500}-0,{number / 20}\n"
        for number in range(1500) for venue in "ab" for name in "1X2"
    ]  # fmt: skip
    path = tmp_path / "odds.csv"
    ticks = await read_in_parts(
        path, "time,venue,market,selection,back,score,minute\n" + "".join(rows), 20_011
    )
    assert ticks == list(open_source(path, warn=pytest.fail).ticks)[:-1]


@pytest.mark.parametrize(
    "url", ["http://me:se/cret@127.0.0.1:1/", "http://127.0.0.1:1/cret@x", "ftp://me:secret@localhost"]
)
async def test_an_error_shows_no_part_of_a_password(create_live, url):
    with pytest.raises(InputError) as error:
        await create_live(short_retry_timeout=0).resolve([url])
    assert not re.search("cret|'se|:1", str(error.value))


async def test_a_betfair_stream_that_is_read_as_it_grows_gives_the_ticks_of_its_replay(tmp_path):
    runners = [
        {"id": key, "name": name, "sortPriority": key, "status": "ACTIVE"}
        for key, name in enumerate(("Rovers", "Town", "The Draw"), 1)
    ]
    definition = {
        "eventId": "7",
        "eventTypeId": "1",
        "eventName": "Rovers v Town",
        "marketType": "MATCH_ODDS",
    }
    changes = [
        {"marketDefinition": definition | {"status": "OPEN", "runners": runners}},
        *({"rc": [{"id": 1 + number % 3, "atb": [[2 + number / 100, 5]]}]} for number in range(200)),
    ]
    text = "".join(
        json.dumps({"op": "mcm", "pt": 1000 * (KICKOFF + number), "mc": [{"id": "1.1"} | change]}) + "\n"
        for number, change in enumerate(changes)
    )
    assert await read_in_parts(tmp_path / "stream", text, 1009) == list(
        open_source(tmp_path / "stream", warn=pytest.fail).ticks
    )


async def read_in_parts(path, text, part_size):
    source, ticks = FileTailSource(HttpClient(timing=Timing(time_scale=1e-3)), str(path)), []
    for start in range(0, len(text), part_size):
        with path.open("a") as file:
            file.write(text[start : start + part_size])
        batch = await source.read_batch(None)
        assert batch.is_appended
        ticks += batch.ticks
    return ticks


async def test_a_refused_redirect_names_its_origin_only(services, create_live):
    services.handle_request = lambda request: (302, {}, {"Location": "http://localhost:1/secret?key=secret"})
    with pytest.raises(InputError, match="302, redirecting to http://localhost:1, which is not followed"):
        await create_live().resolve([f"{services.url}/mine"])
