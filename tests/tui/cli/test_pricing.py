import os
import re
import subprocess

import pytest
from scipy.stats import skellam

from matchvol.fixtures.everton import TABLE_1
from tests.tui.cli.runner import SUBPROCESS_COMMAND, read_json_output, run_command


def read_record(line):
    return read_json_output(*line.split())


def read_report(line):
    """Return the output of the command `line`, with each run of whitespace replaced by one space."""
    result = run_command(*line.split())
    assert result.exit_code == 0, result.output
    return re.sub(r"\s+", " ", result.stdout)


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [",".join([str(home), *row.split()]) for home, row in enumerate(TABLE_1.strip().splitlines())]
    texts = {
        "matrix.csv": "\n".join([",0,1,2,3,4,5", *rows]),
        "result.csv": "market,selection,odds\n1X2,home,1.3\n1X2,draw,5.2\n1X2,away,15\n",
        "nfl.csv": "sport,market,selection,line,odds\n"
        "nfl,moneyline,home,,+155\nnfl,moneyline,away,,-175\nnfl,spread,home,4,-110\nnfl,spread,away,-4,-110\n",
        "lead.csv": "sport,score,market,selection,odds\nnfl,7-0,ML,home,-300\nnfl,7-0,ML,away,+250\n",
        "season.csv": "Date,HomeTeam,AwayTeam,FTHG,FTAG\n"
        "1/8/25,Man City,Leeds,3,1\n8/8/25,Leeds,Man United,2,0\n15/8/25,Man United,Man City,1,1\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)


def test_means_reproduce_the_blog_posts_margin_probabilities():
    margins = read_record("price --means 1.5 1.2")["margins"]
    expected = [0.08480, 0.17858, 0.25482, 0.22323, 0.13250]
    assert [margins[str(n)] for n in range(-2, 3)] == pytest.approx(expected, abs=5e-6)


def test_rates_are_for_the_remaining_time():
    record = read_record("price --rates 0.5 0.4 --score 1:0 --minute 60")
    assert (record["rates"], record["score"], record["minute"]) == ([0.5, 0.4], [1, 0], 60)
    assert record["model"]["draw"] == pytest.approx(skellam.pmf(-1, 0.5, 0.4), abs=1e-5)


def test_means_are_scaled_to_the_remaining_time():
    assert read_record("price --means 3 2.7 --sport hockey --minute 40")["rates"] == pytest.approx([1, 0.9])


def test_a_lead_at_full_time_wins_with_probability_1():
    record = read_record("price --rates 0 0 --score 1-0 --minute 90")
    assert (record["model"]["home"], record["sigma_iv"]) == (1, 0)


def test_a_season_gives_each_teams_mean_goals():
    assert read_record("price --season season.csv --teams city leeds")["rates"] == [2, 1.5]


@pytest.mark.parametrize(
    ("flags", "sigma", "win_probability"),
    [
        ("--spread -4 --win-probability 0.353", 10.60, 0.353),
        ("--spread -4 --sigma 10.6 --score 21-6 --minute 30 --shape normal", 10.6, 0.9586),
        ("--spread -4 --win-probability 0.9 --score 21-6 --minute 30", 14.35, 0.9),
        ("--spread -4 --moneylines +155 -175", 12.86, 0.3779),
        ("--spread 4 --moneylines -175 155", 12.86, 0.6221),
        ("--spread 7 --sigma 13.5 --sport nba", 13.5, 0.6980),
    ],
)
def test_a_spread_reproduces_polson_and_sterns_figures(flags, sigma, win_probability):
    record = read_record(f"price {flags}")
    assert record["sigma_iv"] == pytest.approx(sigma, abs=0.005)
    assert (record["model"]["home"], record["rates"]) == (pytest.approx(win_probability, abs=5e-5), None)


@pytest.mark.parametrize(
    ("spread", "win_probability", "expected"),
    [(0, 0.5, "not defined"), (3, 0.4, "opposite sides"), (1, 0.52, "19.9"), (1, 0.54, "10.0")],
)
def test_an_undefined_or_unstable_sigma_is_null_and_explained(spread, win_probability, expected):
    line = f"price --spread {spread} --win-probability {win_probability}"
    assert read_record(line)["sigma_iv"] is None
    assert expected in run_command(*line.split(), "--json").stderr
    assert expected in read_report(line)


def test_the_json_lists_fair_odds():
    odds = {row["selection"]: row["odds"] for row in read_record("price --rates 1.5 1.1")["fair"]}
    actual = [odds[selection] for selection in ("over 2.25", "home -0.25", "home -0.5")]
    assert actual == pytest.approx([1.81589, 1.87653, 2.15404], abs=6e-6)


def test_the_report_has_every_market():
    text = read_report("price --rates 1.5 1.1")
    for row in (
        "Draw 3.88 25.8%",
        "2.25 1.82 2.23",
        "-0.25 1.88 2.14",
        "Both score: yes 1.93",
        "Supremacy +0.40",
        "Half time",
        "█",
    ):
        assert row in text


def test_a_handicap_in_play_is_priced_on_both_bases():
    text = read_report("price --rates 0.5 0.4 --score 1-0 --minute 60")
    assert "-0.5 1.28" in text
    assert "-0.5 3.46" in text


@pytest.mark.parametrize(("sport", "overtime"), [("hockey", "overtime"), ("baseball", "extra innings")])
def test_overtime_is_priced_at_evens_with_a_note(sport, overtime):
    text = read_report(f"price --rates 3.2 2.6 --sport {sport}")
    assert f"include {overtime}, between equal sides" in text
    assert f"Home (with OT) {1 / (skellam.sf(0, 3.2, 2.6) + skellam.pmf(0, 3.2, 2.6) / 2):.2f}" in text


@pytest.mark.parametrize("columns", [40, 80, 200])
@pytest.mark.parametrize(
    "line",
    [
        "price --rates 0 0",
        "price --rates 20 20 --score 50-0 --minute 120",
        "price --spread 80 --sigma 30 --shape jumps",
        "price --spread -3 --sigma 12 --sport nba --score 99-99 --minute 48",
        "price --spread -3 --sigma 12 --score 20-3 --minute 60",
        "fit matrix.csv",
        "fit nfl.csv",
    ],
)
def test_the_report_fits_the_terminal_with_extreme_inputs(line, columns):
    result = run_command(*line.split(), columns=columns)
    assert result.exit_code == 0
    assert max(map(len, result.stdout.splitlines())) <= columns
    assert not re.search(r"\b(nan|inf)\b", result.stdout)


@pytest.mark.parametrize(
    ("line", "exit_status", "expected"),
    [
        ("price", 2, "one of --rates"),
        ("price --rates 1 1 --spread 3 --sigma 9", 2, "got --rates and --spread"),
        ("price --spread 3", 2, "--win-probability"),
        ("price --rates 1 1 --sigma 9", 2, "--sigma needs --spread"),
        ("price --rates 1 1 --teams a b", 2, "--teams needs --season"),
        ("price --means 1 1 --score 1-0", 1, "1-0 needs --minute"),
        ("price --season season.csv --teams city leeds --score 1-0", 1, "1-0 needs --minute"),
        ("price --rates 1 1 --fit-on corners", 2, "'corners' is not one of 'match-odds'"),
        ("price --rates nan 1", 2, "expected a number, got 'nan'"),
        ("price --rates -1 1", 2, "not in the range"),
        ("price --rates 1 1e9", 2, "not in the range"),
        ("price --rates 1 1 --minute inf", 1, "past the end"),
        ("price --rates 1 1 --score 1", 2, "like 1-0"),
        ("price --rates 1 1 --score 99-0", 1, "goals"),
        ("price --rates 1 1 --sport nfl", 2, "from --spread"),
        ("price --spread 3 --win-probability 1", 2, "not in the range"),
        ("price --spread 3 --sigma 9 --score 7-0", 1, "needs --minute"),
        ("fit lead.csv", 1, "needs --minute"),
        ("price --spread 3 --moneylines +50 -175", 1, "'+50'"),
        ("price --spread 3 --moneylines +155 +175", 1, "check their signs"),
        ("price --season season.csv --teams man leeds", 1, "Man City or Man United"),
        ("price --season season.csv --teams leeds Leeds", 1, "both names match Leeds"),
        ("price --season absent.csv --teams a b", 1, "absent.csv"),
        ("fit absent.csv", 1, "no such file"),
        ("fit simulated", 1, "matchvol export simulated"),
        ("fit result.csv --method moments", 1, "needs correct-score"),
    ],
)
def test_invalid_input_is_reported(line, exit_status, expected):
    result = run_command(*line.split())
    assert (result.exit_code, result.stdout) == (exit_status, "")
    assert expected in result.stderr


def test_moments_on_table_1_prints_table_2():
    assert read_record("fit matrix.csv --method moments")["rates"] == pytest.approx(
        [2.3339, 1.4416], abs=5e-5
    )
    text = read_report("fit matrix.csv --method moments")
    for model_and_market in ("0.78% 1.70%", "13.02% 12.33%", "21.08% 22.06%", "2.27% 2.23%"):
        assert model_and_market in text


def test_fit_takes_the_score_and_minute():
    record = read_record("fit result.csv --score 1-0 --minute 60")
    assert (record["score"], record["minute"], record["period"]) == ([1, 0], 60, 2)
    assert skellam.pmf(-1, *record["rates"]) == pytest.approx(record["market"]["draw"], abs=0.002)


def test_fit_reads_an_nfl_table():
    assert read_record("fit nfl.csv --method moments")["sigma_iv"] == pytest.approx(12.86, abs=0.005)


def test_without_a_fit_the_status_gives_the_reason():
    record = read_record("fit result.csv --method moments")
    assert (record["status"], record["rates"]) == ("no-correct-score", None)


def test_a_report_is_utf8_whatever_the_code_page():
    command = [*SUBPROCESS_COMMAND, "fit", "result.csv"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "σ_IV" in output.decode()
