from itertools import islice

import pytest

from matchvol.feeds.source import open_source
from matchvol.model.errors import InputError
from matchvol.model.records import build_snapshot_record
from matchvol.model.tracker import BATCH_SIZE, Tracker, track_ticks


@pytest.mark.parametrize("name", ["simulated", "everton-west-ham", "super-bowl-xlvii"])
def test_batches_give_the_snapshots_of_single_ticks(name):
    source = open_source(name, warn=pytest.fail)
    ticks = list(source.ticks)
    expected = list(map(build_snapshot_record, map(Tracker(source.match).update, ticks)))
    assert list(map(build_snapshot_record, track_ticks(source.match, ticks))) == expected


@pytest.mark.parametrize("valid_count", [0, 1, BATCH_SIZE, BATCH_SIZE + 3])
def test_the_ticks_before_an_error_have_their_snapshots(valid_count):
    source = open_source("simulated", warn=pytest.fail)

    def iter_ticks():
        yield from islice(source.ticks, valid_count)
        raise InputError("invalid row")

    snapshots = track_ticks(source.match, iter_ticks())
    assert len(list(islice(snapshots, valid_count))) == valid_count
    with pytest.raises(InputError, match="invalid row"):
        next(snapshots)
