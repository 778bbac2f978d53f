import gzip
import io
import zipfile

import pytest

from matchvol.feeds.readers.seasons import read_season, read_seasons
from matchvol.model.analysis.seasons import GameRecord
from matchvol.model.errors import InputError
from matchvol.model.sports import FOOTBALL, NFL

CLEAN = """Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,B365H,B365D,B365A,PSCH,PSCD,PSCA,BbAH,B365AHH,B365AHA
E0,18/08/12,Málaga,Köln,2,0,1.4,4.5,8.5,1.44,4.72,8.71,23,1.9,1.9
E0,19/08/12,Ayr,Bath,1,1,1.02,19,101,,,,23,1.9,1.9
"""
GAMES = (
    GameRecord("18/08/12", "Málaga", "Köln", (2, 0), {"B365": (1.4, 4.5, 8.5), "PSC": (1.44, 4.72, 8.71)}),
    GameRecord("19/08/12", "Ayr", "Bath", (1, 1), {"B365": (1.02, 19, 101)}),
)
NFL_TABLE = """gameday,away_team,away_score,home_team,home_score,away_moneyline,home_moneyline,spread_line
2020-09-10,AAA,20,BBB,34,150,-200,4.5
2020-09-13,CCC,7,DDD,3,NA,NA,-3
2031-01-04,AAA,,CCC,,,,
"""


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, warn=pytest.fail):
        path = tmp_path / "season.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_season(path, warn)

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        CLEAN.replace(",2,0,", ",2.0,0.0,"),
        CLEAN.replace("\n", ",,,\n"),
        CLEAN.replace("1.9\n", "1.9,2.05,x\n"),
        CLEAN.replace("101,,,", "101,0,0,0"),
        CLEAN.replace("HomeTeam,AwayTeam,FTHG,FTAG,B365H", "Home,Away,HG,ag,b365h"),
        "My season\n\n" + CLEAN + ",,,,,,,,\n\n",
        CLEAN + "E0,20/08/12,Bath,Ayr,,,2,3.4,4,,,,,,\n",
        CLEAN + CLEAN.splitlines()[0] + "\n",
    ],
)
def test_a_season_reads_the_same_however_it_was_saved(read_content, content):
    season = read_content(content)
    assert (season.sport, season.games) == (FOOTBALL, GAMES)


def build_zip(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def test_a_zip_of_leagues_is_read_and_a_corrupt_workbook_is_named(read_content):
    header, first, second = CLEAN.splitlines(keepends=True)
    assert (
        read_content(build_zip({"E0.csv": header + first, "E1.csv": header + second, "E2.csv": header})).games
        == GAMES
    )
    with pytest.raises(InputError, match="workbook"):
        read_content(build_zip({"xl/workbook.xml": "<workbook/>"}))


def test_the_nfl_table_has_american_odds_and_the_home_sides_spread(read_content):
    season = read_content(NFL_TABLE)
    assert season.sport is NFL
    assert season.games == (
        GameRecord("2020-09-10", "BBB", "AAA", (34, 20), {"moneyline": (1.5, 2.5)}, 4.5),
        GameRecord("2020-09-13", "DDD", "CCC", (3, 7), {}, -3),
    )


@pytest.mark.parametrize(("typo", "warning_count"), [("x", 1), ("0.4", 1), ("3.4.5", 1), ("14", 0)])
def test_a_typo_in_the_odds_drops_one_book(read_content, typo, warning_count):
    warnings = []
    season = read_content(CLEAN.replace(",1.4,", f",{typo},"), warnings.append)
    assert list(season.games[0].odds) == ["PSC"]
    assert ["line 2, column B365H" in warning for warning in warnings] == [True] * warning_count


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(",1.4,", ",01. Apr,"), "line 2, column B365H.*into a date"),
        (CLEAN.replace(",2,0,", ",2.5,0,"), "line 2, column FTHG.*non-negative integer"),
        (CLEAN.replace(",2,0,", ",2,,"), "line 2 .*one side only"),
        (CLEAN.replace(",2,0,", ",200,0,"), "line 2.*limit"),
        (CLEAN + "Div,HomeTeam,AwayTeam,Date,FTHG,FTAG\n", "line 4 starts other columns"),
        (CLEAN.splitlines()[0], "no finished games"),
        ("market,selection,odds\n1X2,home,2\n", "not a football-data.co.uk file"),
        ("", "not a football-data.co.uk file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(read_content, content, cause):
    with pytest.raises(InputError, match=f"season.dat: .*{cause}"):
        read_content(content)


def test_files_are_of_one_sport_and_a_game_counts_once(tmp_path):
    football, nfl, warnings = tmp_path / "a.csv", tmp_path / "b.csv", []
    football.write_text(CLEAN, encoding="utf-8")
    nfl.write_text(NFL_TABLE)
    assert read_seasons([football, football], warnings.append).games == GAMES
    assert "more than once" in warnings[0]
    with pytest.raises(InputError, match="mix football and the NFL"):
        read_seasons([football, nfl], pytest.fail)
    with pytest.raises(InputError, match="No such file"):
        read_seasons([tmp_path / "absent.csv"], pytest.fail)


@pytest.mark.parametrize(
    ("name", "games", "priced_count"),
    [("E0_1213", 380, 380), ("E0_1415", 380, 380), ("E0_2324", 380, 380), ("D1", 36, 36), ("EC", 124, 112)],
)
def test_real_seasons(shared, name, games, priced_count):
    season = read_season(shared / "data" / "seasons" / f"{name}.csv", pytest.fail)
    assert (len(season.games), sum("B365" in game.odds for game in season.games)) == (games, priced_count)


def test_the_real_nfl_table(shared):
    games = read_season(shared / "data" / "nfl" / "games.csv.gz", pytest.fail).games
    assert sum(bool(game.odds) and game.spread is not None for game in games) == 5203


def test_a_row_of_totals_is_no_game(read_content):
    assert read_content(CLEAN + "Total,,,,3,1,2.42,23.5,109.5,,,,,,\n") == read_content(CLEAN)
