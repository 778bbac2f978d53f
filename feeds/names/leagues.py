"""The leagues that are listed by default, with each service's identifier for them."""

from typing import NamedTuple

from ...model.sports import FOOTBALL, NBA, NFL, Sport


class League(NamedTuple):
    code: str  # Polymarket's, and the prefix of its slugs
    name: str
    espn: str
    odds_api: str
    api_football: int
    betfair: str
    sport: Sport = FOOTBALL


# fmt: off
LEAGUES = (
    League("epl", "Premier League", "soccer/eng.1", "soccer_epl", 39, "English Premier League"),
    League("lal", "La Liga", "soccer/esp.1", "soccer_spain_la_liga", 140, "Spanish La Liga"),
    League("bun", "Bundesliga", "soccer/ger.1", "soccer_germany_bundesliga", 78, "German Bundesliga"),
    League("sea", "Serie A", "soccer/ita.1", "soccer_italy_serie_a", 135, "Italian Serie A"),
    League("fl1", "Ligue 1", "soccer/fra.1", "soccer_france_ligue_one", 61, "French Ligue 1"),
    League("ucl", "Champions League", "soccer/uefa.champions", "soccer_uefa_champs_league", 2,
           "UEFA Champions League"),
    League("uel", "Europa League", "soccer/uefa.europa", "soccer_uefa_europa_league", 3,
           "UEFA Europa League"),
    League("elc", "Championship", "soccer/eng.2", "soccer_efl_champ", 40, "English Sky Bet Championship"),
    League("efa", "FA Cup", "soccer/eng.fa", "soccer_fa_cup", 45, "English FA Cup"),
    League("efl", "EFL Cup", "soccer/eng.league_cup", "soccer_england_efl_cup", 48,
           "English Football League Cup"),
    League("ere", "Eredivisie", "soccer/ned.1", "soccer_netherlands_eredivisie", 88, "Dutch Eredivisie"),
    League("por", "Primeira Liga", "soccer/por.1", "soccer_portugal_primeira_liga", 94,
           "Portuguese Primeira Liga"),
    League("tur", "Süper Lig", "soccer/tur.1", "soccer_turkey_super_league", 203, "Turkish Super League"),
    League("mls", "MLS", "soccer/usa.1", "soccer_usa_mls", 253, "US MLS"),
    League("mex", "Liga MX", "soccer/mex.1", "soccer_mexico_ligamx", 262, "Mexican Liga MX"),
    League("bra", "Brasileirão", "soccer/bra.1", "soccer_brazil_campeonato", 71, "Brazilian Serie A"),
    League("arg", "Liga Profesional", "soccer/arg.1", "soccer_argentina_primera_division", 128,
           "Argentinian Primera Division"),
    League("lib", "Copa Libertadores", "soccer/conmebol.libertadores", "soccer_conmebol_copa_libertadores",
           13, "CONMEBOL Copa Libertadores"),
    League("fifwc", "World Cup", "soccer/fifa.world", "soccer_fifa_world_cup", 1, "FIFA World Cup"),
    League("nfl", "NFL", "football/nfl", "americanfootball_nfl", 0, "NFL", NFL),
    League("nba", "NBA", "basketball/nba", "basketball_nba", 0, "NBA", NBA),
)
# fmt: on

LEAGUES_BY_CODE = {league.code: league for league in LEAGUES}
