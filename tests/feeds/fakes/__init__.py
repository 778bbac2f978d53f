"""Simulations of every live service, on one loopback port.

    with FakeServices() as services:          # sets every MATCHVOL_*_URL to itself, and sets the keys
        game = services.add_game(Game("Arsenal FC", "Chelsea FC", minute=30))
        async with Live(timing=Timing(time_scale=100)) as live:
            watch = await live.watch((await live.resolve(["arsenal"]))[0])
            game.add_goal("home")
            services.inject_faults("/books", 500, "html")

They follow each service's documented API. Their prices come from a Poisson or normal model, not a market.
"""

from tests.feeds.fakes.game import Game
from tests.feeds.fakes.services import FAULTS, KEYS, FakeServices

__all__ = ["FAULTS", "KEYS", "FakeServices", "Game"]
