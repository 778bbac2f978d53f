"""Short odds tables with exact prices."""

from scipy.stats import skellam


def write_match_table(path, home="Rovers", away="United", goal_minutes=((20,), ()), is_finished=True):
    """Write match odds for every third minute, with the score and clock. Return `path`."""
    rows = ["time,home,away,minute,home_score,away_score,market,selection,odds"]
    for minute in range(0, 90, 3):
        home_score, away_score = (sum(goal <= minute for goal in goals) for goals in goal_minutes)
        margin, lead = skellam(1.6 * (1 - minute / 96), 1.1 * (1 - minute / 96)), home_score - away_score
        prices = {"home": margin.sf(-lead), "draw": margin.pmf(-lead), "away": margin.cdf(-lead - 1)}
        time = 1.7e9 + 60 * (minute + 15 * (minute > 45))
        state = f"{time:.0f},{home},{away},{minute},{home_score},{away_score}"
        rows += [f"{state},1X2,{pick},{min(max(1 / p, 1.001), 1000):.3f}" for pick, p in prices.items()]
    if is_finished:
        rows.append(f"{1.7e9 + 6900:.0f},{home},{away},FT,{len(goal_minutes[0])},{len(goal_minutes[1])},,,")
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")
    return path
