import json
import math

import pytest
from scipy.stats import skellam

from tests.tui.cli.runner import read_json_output, run_command


@pytest.fixture
def table_path(tmp_path):
    """Exact match odds each minute, at rates that a one-goal lead lowers by 0.1 in the log."""
    rows = ["time,minute,home_score,away_score,market,selection,odds"]
    for minute in range(44):
        lead, remaining = int(minute >= 20), 1 - minute / 96
        margin = skellam(1.6 * remaining * math.exp(-0.1 * lead), 1.1 * remaining * math.exp(0.1 * lead))
        probabilities = {"home": margin.sf(-lead), "draw": margin.pmf(-lead), "away": margin.cdf(-lead - 1)}
        rows += [
            f"{1.7e9 + 60 * minute:.0f},{minute},{lead},0,1X2,{pick},{1 / p}"
            for pick, p in probabilities.items()
        ]
    (tmp_path / "match.csv").write_text("\n".join(rows))
    return tmp_path / "match.csv"


def test_json_has_each_sides_coefficients(table_path):
    regression = read_json_output("regress", table_path)
    for side, rate in (("home", 1.6), ("away", 1.1)):
        estimates = [regression[side][term]["estimate"] for term in ("intercept", "lead", "time")]
        assert estimates == pytest.approx([math.log(rate), -0.1, 0], abs=0.01)
        assert regression[side]["corners"]["estimate"] is None


def test_the_report_marks_terms_without_variation(table_path):
    lines = run_command("regress", table_path, columns=80).stdout.splitlines()
    assert [line.split()[0] for line in lines if "no variation" in line][:2] == ["red", "opponent's"]


def test_a_single_tick_is_rejected(tmp_path):
    (tmp_path / "odds.csv").write_text("market,selection,odds\n1X2,home,2\n1X2,draw,3.4\n1X2,away,4\n")
    result = run_command("regress", tmp_path / "odds.csv")
    assert (result.exit_code, "too few fitted ticks" in result.stderr) == (1, True)


def test_a_directory_counts_each_match_once_and_skips_other_files(table_path):
    (table_path.parent / "notes.txt").write_text("a fine match")
    result = run_command("regress", table_path.parent, table_path, "--json")
    assert (json.loads(result.stdout)["matches"], "notes.txt" in result.stderr) == (1, True)
