import pytest

from matchvol.feeds.names.teams import compute_name_similarity


@pytest.mark.parametrize(
    "pair",
    [
        "Manchester United FC | Man Utd",
        "Brighton & Hove Albion FC | Brighton and Hove Albion",
        "Wolverhampton Wanderers FC | Wolves",
        "Nottingham Forest FC | Nott'm Forest",
        "FC Bayern München | Bayern Munich",
        "1. FC Köln | FC Cologne",
        "Bayer 04 Leverkusen | Bayer Leverkusen",
        "FC Internazionale Milano | Internazionale",
        "Paris Saint-Germain FC | Paris St-G",
        "Olympique Lyonnais | Lyon",
        "Club Atlético de Madrid | Atlético Madrid",
        "RCD Espanyol de Barcelona | Espanyol",
        "FK Bodø/Glimt | Bodo/Glimt",
        "Los Angeles FC | LAFC",
        "New York Red Bulls | Red Bull New York",
        "D.C. United SC | DC United",
        "Olympiakos SFP | Olympiacos",
        "Chiefs | Kansas City Chiefs",
        "Clippers | LA Clippers",
        "76ers | Philadelphia 76ers",
        "Arsenal (W) | Arsenal Women",
        "FC Red Bull Salzburg | RB Salzburg",
        "Real Racing Club | Racing Santander",
        "CA Mineiro | Atlético-MG",
    ],
)
def test_spellings_of_one_team_are_similar(pair):
    assert compute_name_similarity(*pair.split(" | ")) > 0


@pytest.mark.parametrize(
    "pair",
    [
        "Manchester United | Manchester City",
        "Sheffield United | Sheffield Wednesday",
        "Real Madrid | Atlético Madrid",
        "Arsenal | Arsenal Women",
        "Barcelona | Barcelona B",
        "England | England U21",
        "Austria | Australia",
        "Slovakia | Slovenia",
        "New York Giants | New York Jets",
        "Nets | Hornets",
        "Arsenal | ",
    ],
)
def test_different_teams_have_zero_similarity(pair):
    assert compute_name_similarity(*pair.split(" | ")) == 0
