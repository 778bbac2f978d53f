"""The text of the banner that marks a scenario, a valuation other than the market's, or the final score."""

from ...model.bets import Bet, Score
from ...model.edges.valuation import Valuation
from ...model.pricing.scenarios import Scenario
from ...model.snapshot import Snapshot
from ...model.ticks import Match, Phase
from ..formatting import format_percent


def format_scenario_banner(scenario: Scenario, match: Match, is_applied: bool) -> str:
    events = []
    for team, points, cards in zip(
        (match.home, match.away), scenario.added_score, scenario.added_red_cards, strict=True
    ):
        if points:
            events.append(f"{team} score {points}" if points > 1 else f"{team} score")
        if cards:
            events.append(f"{team} have {cards} sent off")
    if scenario.scoreless_minutes:
        events.append(f"nobody scores for {scenario.scoreless_minutes:g} minutes")
    note = "Hypothetical figures." if is_applied else "This tick has no fit, so it is shown unchanged."
    return f"WHAT IF {', and '.join(events) or 'nothing happens'}. {note}"


def format_valuation_banner(valuation: Valuation, has_forecast: bool) -> str:
    title = "MY VIEW" if valuation is Valuation.MINE else "PRE-MATCH VIEW"
    if not has_forecast:
        return f"{title}. Not available: it needs a kick-off fit and a known score."
    return f"{title}. Probabilities and edges are {valuation.explanation}."


def format_final_banner(snapshot: Snapshot, final_score: Score) -> str:
    match, state, (home, away) = snapshot.match, snapshot.state, final_score
    result_index = 0 if home > away else 2 if home < away else 1
    result = (f"{match.home} win", "A draw,", f"{match.away} win")[result_index]
    title = "AFTER 90 MINUTES" if state.clock.phase is Phase.EXTRA_TIME else "FULL TIME"
    text = f"{title}. {result} {'~' * state.is_score_inferred}{max(final_score)}–{min(final_score)}."
    if snapshot.kickoff_fit:
        forecast = snapshot.kickoff_fit.forecast
        score_probability = forecast.price_bet(Bet.from_score(*final_score))
        text += f" At kick-off: {format_percent(forecast.compute_result()[result_index], 0)}"
        text += (
            "." if score_probability is None else f", and {format_percent(score_probability)} for the score."
        )
    return text
