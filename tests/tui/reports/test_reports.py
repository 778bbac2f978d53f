import numpy as np
import pytest
from scipy.stats import skellam

from matchvol.feeds.readers.seasons import read_seasons
from matchvol.model.analysis.football_study import run_football_study
from matchvol.model.match_state import MatchState, build_clock
from matchvol.model.options import OverroundMethod
from matchvol.model.pricing.parametric import fit_from_rates
from matchvol.model.sports import FOOTBALL
from matchvol.model.ticks import Match
from matchvol.tui.reports.document import Axis, MarginHistogram, Paragraph, Plot, PlotSeries, build_table
from matchvol.tui.reports.snapshot import build_price_report
from matchvol.tui.reports.study import build_study_report
from matchvol.tui.reports.terminal import print_report
from matchvol.tui.settings import DisplaySettings, Settings
from matchvol.tui.theme import ColorRole


@pytest.fixture
def render_report(capsys, monkeypatch):
    def render_blocks(blocks, columns=80, **display):
        monkeypatch.setenv("COLUMNS", str(columns))
        print_report(blocks, DisplaySettings(**display))
        return [line.rstrip() for line in capsys.readouterr().out.splitlines()]

    return render_blocks


def test_a_price_report_holds_the_margin_probabilities_as_numbers():
    settings, state = Settings(), MatchState(build_clock(FOOTBALL, 60), (1, 0))
    report = build_price_report(
        Match(), state, fit_from_rates((0.5, 0.4), state, settings.model), settings, []
    )
    [histogram] = (block for block in report if isinstance(block, MarginHistogram))
    expected = {margin: skellam.pmf(margin - 1, 0.5, 0.4) for margin in histogram.probabilities}
    assert histogram.probabilities == pytest.approx(expected)
    assert sum(expected.values()) > 0.996
    assert histogram.current_margin == 1


def test_a_study_plots_each_games_fair_probabilities(tmp_path):
    (tmp_path / "season.csv").write_text(
        "Date,HomeTeam,AwayTeam,FTHG,FTAG,B365H,B365D,B365A\n1,A,B,2,0,2,4,4\n2,A,B,1,1,2.5,5,2.5\n"
    )
    games = read_seasons([tmp_path / "season.csv"], pytest.fail).games
    report = build_study_report(run_football_study(games, OverroundMethod.PROPORTIONAL))
    draw_plot, _, residual_plot = (block for block in report if isinstance(block, Plot))
    points = draw_plot.series[0]
    assert np.array([points.xs, points.ys]) == pytest.approx(np.array([[0.5, 0.4], [0.25, 0.2]]))
    [plain_curve] = (series for series in residual_plot.series if series.label == "Skellam")
    assert plain_curve.ys == pytest.approx(0)


def test_tables_share_a_row_only_if_they_fit(render_report):
    blocks = [build_table(title, ("Name", "Value"), [("x" * 20, "1.5")]) for title in ("First", "Second")]
    assert render_report(blocks, columns=80)[1].replace("─", "").split() == ["First", "Second"]
    assert [line.split()[0] for line in render_report(blocks, columns=40) if "─" in line] == [
        "First",
        "Second",
    ]


def test_empty_blocks_are_omitted(render_report):
    blocks = [Paragraph("one"), build_table("Empty", ("Name",), []), Paragraph(""), Paragraph("two")]
    assert render_report(blocks) == ["one", "two"]


def test_a_histogram_wider_than_the_terminal_is_centered_on_its_median(render_report):
    histogram = MarginHistogram("Margins", "Model", dict.fromkeys(range(200), 1 / 200), "Market", {})
    labels = [int(label) for label in render_report([histogram], columns=40)[-1].split()]
    assert 80 <= min(labels) < 100 < max(labels) <= 120


@pytest.mark.parametrize("braille", [True, False])
def test_plots_follow_the_braille_setting(render_report, braille):
    line = PlotSeries("Identity", "line", ColorRole.HOME, (0, 1), (0, 1))
    text = "".join(render_report([Plot("Plot", Axis((0, 1)), Axis((0, 1)), [line])], braille=braille))
    assert any("⠁" <= char <= "⣿" for char in text) == braille
    assert "─ Identity" in text
