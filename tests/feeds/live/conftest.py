from tests.feeds.fakes.watching import create_live, services  # noqa: F401
