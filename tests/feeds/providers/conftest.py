import pytest

from matchvol.feeds.providers.credentials import FeedSettings
from matchvol.feeds.transport.http import HttpClient
from tests.feeds.fakes.watching import create_live, create_timing, services  # noqa: F401


@pytest.fixture
async def create_provider(services):  # noqa: F811
    """Return a factory of providers that are connected to the stand-ins."""
    http = HttpClient(timing=create_timing(1000))
    yield lambda provider_class, **settings: provider_class(
        http, FeedSettings(**settings).apply_environment()
    )
    await http.close()


@pytest.fixture
def read_sample(shared):
    """Return a reader of the responses that were captured from the real services."""
    return lambda name: (shared / "feeds" / "samples" / f"{name}.json").read_bytes()
