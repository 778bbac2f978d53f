from matchvol.feeds.live.tick_queue import MAX_BATCH_COUNT, TickQueue
from matchvol.model.ticks import Event, Tick


def drain_queue(queue):
    return [queue.pop_tick() for _ in range(len(queue))]


def test_one_batch_is_never_truncated():
    queue, ticks = TickQueue(), [Tick(time) for time in range(3 * MAX_BATCH_COUNT)]
    queue.put_batch(ticks)
    assert (drain_queue(queue), queue.dropped_count) == (ticks, 0)


def test_overflow_drops_and_counts_the_oldest_ticks_but_keeps_their_events():
    queue, events = TickQueue(), [Event("corner", "home", minute) for minute in range(5)]
    for time in range(MAX_BATCH_COUNT + 3):
        queue.put_batch([Tick(time, events=tuple(events[time : time + 1]))])
    ticks = drain_queue(queue)
    assert [tick.time for tick in ticks] == list(range(3, MAX_BATCH_COUNT + 3))
    assert (queue.dropped_count, [event for tick in ticks for event in tick.events]) == (3, events)
