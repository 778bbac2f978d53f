"""Selects the listings that the user's search text names."""

from collections.abc import Sequence
from enum import IntEnum

from ...model.errors import InputError
from ...model.ticks import Match
from ..names.leagues import LEAGUES, League
from ..names.teams import compute_relevance
from ..names.text import clean_text, normalize_name
from ..providers.listing import STAGES, Listing

MAX_LISTED_COUNT = 12  # in an AmbiguousMatchError's message


class Rank(IntEnum):
    """The values of `compute_relevance`, and one above them."""

    NONE = 0
    PARTIAL = 1  # a prefix or a misspelling
    WHOLE_WORDS = 2
    FULL_NAME = 3
    ID = 4  # the listing's id, or a link that contains it


class AmbiguousMatchError(InputError):
    """`text` names several matches, which are `listings`."""

    def __init__(self, text: str, listings: Sequence[Listing]) -> None:
        lines = [f"'{clean_text(text)}' fits several matches; name both teams:"]
        lines += [f"  {x.local_kickoff}  {x.title} ({x.match.league})" for x in listings[:MAX_LISTED_COUNT]]
        if len(listings) > MAX_LISTED_COUNT:
            lines.append(f"  and {len(listings) - MAX_LISTED_COUNT} more")
        super().__init__("\n".join(lines))
        self.text, self.listings = text, list(listings)


def find_league(name: str) -> League | None:
    for league in LEAGUES:
        if normalize_name(name) in (league.code, normalize_name(league.name), normalize_name(league.betfair)):
            return league
    return None


def rank_listing(text: str, listing: Listing) -> Rank:
    if listing.id in text.replace("?", "/").split("/"):
        return Rank.ID
    return Rank(compute_relevance(text, listing.match, listing.league))


def select_best_listings(text: str, listings: Sequence[Listing]) -> list[Listing]:
    ranks = [rank_listing(text, listing) for listing in listings]
    best_rank = max(ranks, default=Rank.NONE)
    return [listing for listing, rank in zip(listings, ranks, strict=True) if rank == best_rank > Rank.NONE]


def choose_listing(text: str, candidates: Sequence[Listing], now: float) -> Listing:
    """Return one team's live match, or else its next, or else its last. Raise if `text` is ambiguous."""

    def get_sort_key(listing: Listing) -> tuple[int, float]:
        return STAGES.index(listing.get_stage(now)), abs((listing.match.kickoff or now) - now)

    ordered = sorted(candidates, key=get_sort_key)
    common_teams = set.intersection(*({listing.match.home, listing.match.away} for listing in ordered))
    # The common team may be the opponent of two teams with similar names.
    is_one_team = len(common_teams) == 2 or any(compute_relevance(text, Match(t, t)) for t in common_teams)
    if len(ordered) > 1 and (not is_one_team or ordered[1].get_stage(now) == "live"):
        raise AmbiguousMatchError(text, ordered)
    return ordered[0]
