from functools import partial

import pytest

from matchvol.feeds.live import client
from tests.feeds.fakes import FakeServices
from tests.feeds.fakes.watching import create_timing


@pytest.fixture(autouse=True)
def services(monkeypatch):
    monkeypatch.setattr(client, "Live", partial(client.Live, timing=create_timing(25)))
    with FakeServices() as fakes:
        yield fakes
