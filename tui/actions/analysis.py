"""Actions that open the pages about the model and its record."""

from .base import Action, ActionGroup, MonitorTarget
lazy from ..pages.backtest import BacktestPage
lazy from ..pages.diagnostics import DiagnosticsPage
lazy from ..pages.events import EventsPage
lazy from ..pages.simulation import SimulationPage
lazy from ..pages.summary import SummaryPage

ANALYSIS_ACTIONS = ActionGroup[MonitorTarget]("Analysis", (
    Action("scorecard", "r", "Scorecard: how the edges did", lambda m: m.grid.toggle_page(BacktestPage())),
    Action("summary", "u", "Summary of the match", lambda m: m.grid.toggle_page(SummaryPage()), "summary"),
    Action("diagnostics", "d", "Diagnostics of the fit", lambda m: m.grid.toggle_page(DiagnosticsPage())),
    Action("paths", "f", "Simulated paths", lambda m: m.grid.toggle_page(SimulationPage()), "paths", 9),
    Action("events", "t", "What each event moved", lambda m: m.grid.toggle_page(EventsPage()), "events", 9),
))  # fmt: skip
