import subprocess
import sys

import pytest

from matchvol.feeds import snapshots
from matchvol.model.timeline import Timeline
from matchvol.tui.reports.match_chart import build_match_chart
from matchvol.tui.reports.match_figure import draw_match_figure
from tests.match_tables import write_match_table
from tests.tui.cli.runner import read_json_output, run_command
from tests.tui.driver import DEMO


def build_chart(source, last_index=None):
    timeline = Timeline((tracked := list(snapshots(source)))[0].match)
    for snapshot in tracked:
        timeline.append(snapshot)
    return build_match_chart(timeline, last_index or len(timeline) - 1)


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(tmp_path, suffix, magic):
    source = write_match_table(tmp_path / "match.csv", r"$\frac{ Rovers$")  # not valid as mathtext
    result = run_command("plot", source, "-o", tmp_path / f"match.{suffix}")
    assert (result.exit_code, result.stderr) == (0, "")
    assert (tmp_path / f"match.{suffix}").read_bytes().startswith(magic)


def test_the_chart_has_the_papers_events_and_says_what_is_simulated():
    chart = build_chart(DEMO)
    assert [event.label.split() for event in chart.events] == [
        ["1–0", "13'"], ["red", "34'"], ["2–0", "56'"], ["2–1", "78'"], ["2–2", "81'"], ["2–3", "90'"]
    ]  # fmt: skip
    assert (list(chart.forecasts), chart.final_margin) == (["Kick-off", "Half time, 1–0"], -1)
    assert "simulated" in chart.notes[0]


def test_a_chart_shows_nothing_after_its_last_tick(tmp_path):
    chart = build_chart(write_match_table(tmp_path / "match.csv", goal_minutes=((20,), (60,))), last_index=10)
    assert (chart.score, len(chart.events), chart.final_margin, chart.positions[-1]) == ("1–0", 1, None, 30)
    assert any("assumptions" in note for note in chart.notes)


def test_eight_goals_have_labels_that_do_not_overlap(tmp_path):
    path = write_match_table(tmp_path / "match.csv", goal_minutes=((3, 9, 78, 84), (6, 12, 81, 87)))
    figure = draw_match_figure(build_chart(path))
    figure.draw_without_rendering()
    [axes] = [axes for axes in figure.axes if axes.get_label() == "events"]
    boxes = [text.get_window_extent() for text in axes.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 8


def test_one_set_of_odds_gives_only_a_histogram(tmp_path):
    (tmp_path / "odds.csv").write_text("market,selection,odds\n1X2,home,2\n1X2,draw,4\n1X2,away,4\n")
    title, histogram = draw_match_figure(build_chart(tmp_path / "odds.csv")).axes
    assert sum(bar.get_height() for bar in histogram.patches if bar.get_x() > 0) == pytest.approx(
        0.5, abs=0.005
    )
    assert title.texts[0].get_text() == "v"


@pytest.mark.parametrize(
    ("output", "exit_code", "message"),
    [
        ("match.gif", 2, ".png, .svg, .pdf"),
        ("absent/match.png", 1, "there is no directory"),
        ("match.png", 1, "nothing to plot"),
    ],
)
def test_bad_input_gives_an_error_and_no_file(tmp_path, output, exit_code, message):
    (tmp_path / "odds.csv").write_text("market,selection,odds\n1X2,home,2\n")
    result = run_command("plot", tmp_path / "odds.csv", "-o", tmp_path / output)
    assert (result.exit_code, message in result.stderr, (tmp_path / output).exists()) == (
        exit_code,
        True,
        False,
    )


@pytest.mark.parametrize("command", ["plot", "study"])
def test_without_matplotlib_the_error_names_the_extra(tmp_path, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run_command(command, DEMO, "-o", tmp_path / "match.png")
    assert (result.exit_code, "pip install '.[analysis]'" in result.stderr) == (1, True)


@pytest.mark.parametrize("columns", [60, 120])
def test_a_directory_is_studied_in_play_and_its_plots_are_saved(tmp_path, columns):
    write_match_table(tmp_path / "matches" / "won.csv")
    write_match_table(tmp_path / "matches" / "cut.csv", is_finished=False)
    study = read_json_output("study", tmp_path / "matches")
    assert (study["games"], study["mean_goals"], study["unknown_results"]) == (2, [1, 0], ["cut"])
    result = run_command("study", tmp_path / "matches", "-o", tmp_path / "study.svg", columns=columns)
    assert "Assumed" in result.stdout and "nan" not in result.stdout
    assert "Reliability by probability" in (tmp_path / "study.svg").read_text("utf-8")


def test_the_monitor_saves_a_figure_without_loading_the_extra(tmp_path, request):
    script = """
import asyncio, sys
from tests.tui.driver import run_replay

async def main():
    async with run_replay(sys.argv[1]) as driver:
        await driver.press("end", "F")
        await driver.wait_for_text("Saved")

asyncio.run(main())
print(*sys.modules)
"""
    source = write_match_table(tmp_path / "match.csv")
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.path.append({str(request.config.rootpath)!r}){script}",
        source,
    ]
    loaded = set(subprocess.check_output(command, cwd=tmp_path, text=True, timeout=100).split())
    assert "textual" in loaded and not loaded & {"pandas", "matplotlib"}
    [path] = tmp_path.glob("rovers-v-united-*.png")
    assert path.read_bytes().startswith(b"\x89PNG")
