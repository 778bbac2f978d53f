from matchvol.feeds.storage.alert_log import AlertLog, LogEntry


def test_an_entry_after_a_partial_line_is_kept():
    first, second = (LogEntry(time, "Ajax v PSV", "10'", "goal", live=True) for time in (1.0, 2.0))
    log = AlertLog()
    log.append_entry(first)
    with log.path.open("ab") as file:
        file.write(b'{"time":')
    log.append_entry(second)
    assert list(AlertLog().entries) == [second, first]
