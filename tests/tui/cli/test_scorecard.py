import json
import shutil

import pytest

from matchvol.feeds.storage.recording import write_recording
from matchvol.model.bets import HOME, Market
from matchvol.model.ticks import Match, Phase, Tick
from tests.model.exact_prices import (
    KICKOFF,
    MATCH_ODDS,
    build_bookmaker_books,
    build_exchange_books,
    compute_probabilities,
    replace_quote,
)
from tests.tui.cli.runner import read_json_output, run_command

RATES = (1.5, 1.1)
OFFER_ODDS = 1.1 / compute_probabilities(RATES)[Market.MATCH_ODDS][HOME]


@pytest.fixture
def directory(tmp_path):
    """Two matches with one standing offer each. The home side wins one and loses the other."""
    offer = replace_quote(
        build_bookmaker_books(RATES, markets=MATCH_ODDS, add_overround=lambda p: 1.06 * p),
        HOME,
        back=OFFER_ODDS,
    )
    for name, final_score in [("won", (1, 0)), ("lost", (0, 1))]:
        ticks = [
            Tick(KICKOFF + s, (*build_exchange_books(RATES), *offer), (0, 0), 0) for s in range(0, 400, 20)
        ]
        last_tick = Tick(KICKOFF + 7000, (), final_score, 94, 2, Phase.FULL_TIME)
        write_recording(
            tmp_path / "matches" / f"{name}.jsonl.gz", Match(provenance="Simulated"), [*ticks, last_tick]
        )
    (tmp_path / "matches" / "notes.txt").write_text("not a match")
    return tmp_path / "matches"


def test_a_directory_is_scored(directory):
    result = run_command("scorecard", directory, directory / "won.jsonl.gz", "--json")
    scorecard = json.loads(result.stdout)
    market = scorecard["views"]["market"]
    assert (scorecard["matches"], market["edges"], set(scorecard["views"])) == (2, 2, {"market", "pre-match"})
    assert (market["after_60s"]["value"], market["after_300s"]["value"]) == pytest.approx((0.1, 0.1))
    assert market["settled"]["value"] == pytest.approx(OFFER_ODDS / 2 - 1)
    assert "notes.txt" in result.stderr


def test_the_report_includes_the_users_rates(directory):
    result = run_command("scorecard", directory, "--rates", "1.0", "1.6")
    for expected in ("Market", "Mine", "1 min later", "+10.0%", "simulated or reconstructed in 2"):
        assert expected in result.stdout


def test_an_explicit_source_that_cannot_be_read_is_an_error(directory):
    result = run_command("scorecard", directory / "notes.txt")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "notes.txt" in result.stderr


def test_an_archive_expands_to_all_its_events(tmp_path):
    (tmp_path / "data").mkdir()
    for event in "789":
        definition = {
            "eventId": event,
            "marketType": "MATCH_ODDS",
            "runners": [{"id": 1}, {"id": 2}, {"id": 58805}],
        }
        trades = [{"id": 1, "ltp": 2}, {"id": 2, "ltp": 4}, {"id": 58805, "ltp": 4}]
        change = {"id": f"1.{event}", "marketDefinition": definition, "rc": trades}
        (tmp_path / "data" / event).write_text(json.dumps({"op": "mcm", "pt": 1000, "mc": [change]}))
    archive = shutil.make_archive(tmp_path / "all", "gztar", tmp_path / "data")
    assert read_json_output("scorecard", archive)["matches"] == 3
