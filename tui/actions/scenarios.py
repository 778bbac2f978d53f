"""Actions that choose the valuation, the user's own forecast, and the scenario."""

import re
from functools import partial

from ...model.edges.valuation import Valuation, build_valuation_forecast
from ...model.forecast import ConditionalForecast, Forecast, MarginForecast, ScoreForecast
from ...model.pricing.parametric import build_user_forecast
from ...model.pricing.scenarios import Scenario
from ..choices import get_next_choice
from ..session.view_model import ViewModel
from .base import Action, ActionGroup, MonitorTarget
lazy from ..widgets.dialogs import MenuDialog, PromptDialog

type Parameters = tuple[float, float]  # the home and away rates, or the drift and σ

RATE_STEP, POINT_STEP = 0.05, 0.5
MAX_RED_CARDS = 4  # a match is abandoned at a side's fifth
_NUMBER = r"([+-]?\d{1,3}(?:[.,]\d+)?|\.\d+)"


def _cycle_valuation(monitor: MonitorTarget) -> None:
    monitor.valuation = get_next_choice(Valuation, monitor.valuation)
    if monitor.valuation is Valuation.MINE and not monitor.user_forecast:
        _set_user_parameters(monitor, _get_user_parameters(monitor.view))


def _get_user_parameters(view: ViewModel) -> Parameters | None:
    """Until the user has a forecast, return the last fit's parameters."""
    last_fit = view.snapshot.last_fit
    forecast = build_valuation_forecast(view.snapshot, view.options, Valuation.MINE, view.user_forecast)
    match forecast or (last_fit and last_fit.forecast):
        case ScoreForecast(rates=rates):
            return rates
        case MarginForecast(drift=drift, sigma_iv=sigma):
            return drift or 0.0, sigma or view.match.sport.usual_sigma
    return None


def _build_user_forecast(view: ViewModel, parameters: Parameters) -> Forecast | None:
    return build_user_forecast(parameters, view.snapshot.state, view.match.sport, view.options)


def _set_user_parameters(monitor: MonitorTarget, parameters: Parameters | None) -> None:
    if parameters and (forecast := _build_user_forecast(monitor.view, parameters)):
        monitor.valuation = Valuation.MINE
        monitor.user_forecast = ConditionalForecast(monitor.view.snapshot.state, forecast)
        monitor.request_redraw()


def _prompt_for_parameters(monitor: MonitorTarget) -> None:
    def parse_parameters(text: str) -> Parameters | None:
        if not (parsed := re.fullmatch(rf"{_NUMBER}[,;]?\s+{_NUMBER}", text.strip().replace("−", "-"))):
            return None
        parameters = float(parsed[1].replace(",", ".")), float(parsed[2].replace(",", "."))
        return parameters if _build_user_forecast(monitor.view, parameters) else None

    sport = monitor.view.match.sport
    if sport.has_score_grid:
        dialog = PromptDialog(f"Home and away {sport.unit}s in the time left", "1.2 0.8", parse_parameters)
    else:
        dialog = PromptDialog("Home margin and σ, over a full game", "-4 10.6", parse_parameters)
    monitor.app.push_screen(dialog, partial(_set_user_parameters, monitor))


def _step_parameter(index: int, direction: int, monitor: MonitorTarget) -> None:
    if parameters := _get_user_parameters(monitor.view):
        values = list(parameters)
        values[index] += direction * (RATE_STEP if monitor.view.match.sport.has_score_grid else POINT_STEP)
        _set_user_parameters(monitor, (round(values[0], 2), round(values[1], 2)))


def _prompt_for_scenario(monitor: MonitorTarget) -> None:
    match, current = monitor.view.match, monitor.scenario or Scenario()
    choices: list[tuple[str, Scenario | None]] = [
        (
            f"{match.get_team_name(team)} score{f' {points}' * (points > 1)} now",
            current.add_score(team, points),
        )
        for team in ("home", "away")
        for points in match.sport.score_values
    ]
    if match.sport.can_draw and max(current.added_red_cards) < MAX_RED_CARDS:
        choices.append((f"{match.home} get a red card", current.add_red_card("home")))
        choices.append((f"{match.away} get a red card", current.add_red_card("away")))
    choices += [("Nobody scores for…", current), ("Back to the real match", None)]

    def set_scoreless_minutes(minutes: float | None) -> None:
        if minutes is not None:
            monitor.set_scenario(current._replace(scoreless_minutes=minutes))

    def apply_choice(index: int | None) -> None:
        if index == len(choices) - 2:
            dialog = PromptDialog("Nobody scores for how many minutes?", "10", _parse_minutes)
            monitor.app.push_screen(dialog, set_scoreless_minutes)
        elif index is not None:
            monitor.set_scenario(choices[index][1])

    monitor.app.push_screen(MenuDialog("What if", [label for label, _ in choices]), apply_choice)


def _parse_minutes(text: str) -> float | None:
    parsed = re.fullmatch(r"\d{1,3}(?:[.,]\d+)?", text.strip())
    return float(parsed[0].replace(",", ".")) if parsed else None


SCENARIO_ACTIONS = ActionGroup[MonitorTarget]("Opinions and what-if", (
    Action("value", "v", "View of value: market, pre-match or mine", _cycle_valuation, "view", 5),
    Action("mine", "m", "Type my own rates", _prompt_for_parameters),
    Action("home-down", "(", "My home rate down (NFL, NBA: my margin)", partial(_step_parameter, 0, -1)),
    Action("home-up", ")", "My home rate up", partial(_step_parameter, 0, 1)),
    Action("away-down", "{", "My away rate down (NFL, NBA: my σ)", partial(_step_parameter, 1, -1)),
    Action("away-up", "}", "My away rate up", partial(_step_parameter, 1, 1)),
    Action("what-if", "w", "What if: a goal, a red card or no score", _prompt_for_scenario, "what if", 6),
    Action("as-it-is", "W", "Back to the real match", lambda m: m.set_scenario(None), "real match"),
))  # fmt: skip
