import numpy as np
import pytest
from scipy.stats import binomtest, norm, skellam

from matchvol.model.skellam.inflation import PARAMETER_PRIORS
from tests.tui.cli.runner import read_json_output, run_command

HEADER = "Date,HomeTeam,AwayTeam,FTHG,FTAG,B365H,B365D,B365A\n"


def read_study(*arguments):
    return read_json_output("study", *arguments)


@pytest.fixture
def write_season(tmp_path):
    def write_file(text):
        (tmp_path / "season.csv").write_text(text)
        return tmp_path / "season.csv"

    return write_file


def build_season_csv(extra_draw):
    """Mean goals of exactly 1.5 and 1.2, and a bookmaker that fixes the rates' product at 1.8."""
    rows = []
    for index, home in enumerate(np.geomspace(0.6, 3, 100)):
        margin = skellam(home, 1.8 / home)
        draw = margin.pmf(0) + extra_draw(margin.pmf(0))
        win, lose = (p * (1 - draw) / (1 - margin.pmf(0)) for p in (margin.sf(0), margin.cdf(-1)))
        odds = ",".join(f"{1 / (1.05 * p):.6f}" for p in (win, draw, lose))
        rows.append(f"{index},A,B,{index % 4},{(0, 1, 1, 1, 3)[index % 5]},{odds}\n")
    return HEADER + "".join(rows)


@pytest.mark.parametrize(
    ("kind", "other_kind", "extra_draw"),
    [("zero", "scaled", lambda d: 0.06 * (1 - d)), ("scaled", "zero", lambda d: 0.06 * d)],
)
def test_a_bookmakers_inflation_is_recovered_and_distinguished_from_the_other_kind(
    write_season, kind, other_kind, extra_draw
):
    study = read_study(write_season(build_season_csv(extra_draw)))["calibration"]
    assert study["mean_margin"] == pytest.approx(0.05, abs=1e-5)
    assert study["inflations"][kind]["parameter"]["value"] == pytest.approx(0.06, abs=2e-4)
    assert study["scores"][kind]["draw_error"] < 1e-4 < 1e-3 < study["scores"][other_kind]["draw_error"]


def test_scores_and_bins_match_a_direct_calculation(write_season):
    study = read_study(
        write_season(HEADER + "1,A,B,2,0,2,4,4\n2,A,B,1,1,2,4,4\n3,A,B,0,1,2,4,4\n4,A,B,3,0,,,\n")
    )
    assert (study["games"], study["mean_goals"]) == (4, [1.5, 0.5])
    market, (win_bin,) = study["calibration"]["scores"]["market"], study["calibration"]["home_win_bins"]
    assert market["log_loss"] == pytest.approx(np.log(2 * 4 * 4) / 3)
    assert market["rps"] == pytest.approx((0.3125 + 0.3125 + 0.8125) / 6)
    assert (win_bin["low"], win_bin["high"], win_bin["games"]) == (0.45, 0.5, 3)
    assert win_bin["interval"] == pytest.approx(binomtest(1, 3).proportion_ci(method="wilson"))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "1,A,B,0,0,2,3.4,4\n",
        HEADER + "1,A,B,50,50,1.001,500,1000\n",
        HEADER + "1,A,B,1,0,,,\n",
        "home_team,away_team,home_score,away_score,spread_line\nA,B,7,3,2\n",
        "home_team,away_team,home_score,away_score,spread_line,home_moneyline,away_moneyline\nA,B,7,3,0,-110,-110\n",
    ],
)
@pytest.mark.parametrize("columns", [20, 150])
def test_a_single_game_gives_a_valid_report(write_season, text, columns):
    result = run_command("study", write_season(text), columns=columns)
    assert (result.exit_code, "nan" in result.stdout) == (0, False)
    assert read_study(write_season(text))["games"] == 1


def test_the_nfl_study_recovers_implied_and_realised_sigma(write_season):
    rows = ["home_team,away_team,home_score,away_score,spread_line,home_moneyline,away_moneyline"]
    for spread, residual in [(7, 10), (7, -10), (4, 10), (4, -10), (1, 0)]:
        line = 100 / norm.sf(spread / 12) - 100
        rows.append(f"A,B,{20 + spread + residual},20,{spread},-{line:.4f},+{line:.4f}")
    priced = read_study(write_season("\n".join(rows)))["priced"]
    assert (priced["implied_sigma"], priced["realised_sigma"]) == pytest.approx((12, 10), rel=1e-4)


def test_a_bookmaker_is_chosen_by_its_code(write_season):
    path = write_season(HEADER + "1,A,B,0,0,2,3.4,4\n")
    assert read_study(path, "--bookmaker", "b365")["calibration"]["bookmakers"] == {"B365": 1}
    result = run_command("study", path, "--bookmaker", "WH")
    assert (result.exit_code, "the files have B365" in result.stderr) == (1, True)


def test_the_papers_1520_games_reproduce_its_figures(shared):
    files = sorted((shared / "data" / "seasons").glob("E0_1*.csv"))
    study = read_study(*files)
    assert study["games"] == 1520
    figures = *study["mean_goals"], study["covariance"], study["results"]["home"], study["results"]["draw"]
    assert figures == pytest.approx((1.524, 1.184, -0.047, 0.443, 0.254), abs=5e-4)
    scores, inflations = study["calibration"]["scores"], study["calibration"]["inflations"]
    assert scores["scaled"]["draw_error"] < scores["zero"]["draw_error"] < scores["skellam"]["draw_error"]
    for kind, prior in PARAMETER_PRIORS.items():
        assert (inflations[kind]["parameter"]["value"], inflations[kind]["spread"]) == pytest.approx(
            prior, abs=5e-4
        )
    assert max(map(len, run_command("study", *files, columns=80).stdout.splitlines())) <= 80


def test_the_real_nfl_games_reproduce_the_documented_figures(shared):
    study = read_study(shared / "data" / "nfl" / "games.csv.gz")
    priced = study["priced"]
    assert (priced["games"], round(study["key_margins"]["3"], 3)) == (5203, 0.146)
    assert (priced["implied_sigma"], priced["realised_sigma"]) == pytest.approx((11.40, 13.21), abs=0.005)


def test_a_directory_of_seasons_is_read_as_seasons(tmp_path):
    (tmp_path / "E0.csv").write_text("HomeTeam,AwayTeam,FTHG,FTAG\nRovers,United,2,1\n")
    assert read_json_output("study", tmp_path)["mean_goals"] == [2, 1]


def test_a_url_is_refused_without_its_password():
    result = run_command("study", "http://user:secret@127.0.0.1/a", "http://user:secret@127.0.0.1/b")
    assert (result.exit_code, "secret" in result.output) == (1, False)
