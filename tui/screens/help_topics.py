"""The text of the help screens. Each panel has its own `description`."""

PICKER_HELP = (
    "Replay lists the bundled fixtures and every match that you have watched or downloaded. Live and "
    "Finished query the feeds; no network request is made until you open one of them. Times are local.\n"
    "Marked matches from any list open together on the board. While you type a search, the arrow keys "
    "return to the list and keep the search."
)
DASHBOARD_HELP = (
    "The percentages are the model's probabilities of a home win, a draw and an away win. The odds are the "
    "best at any venue. Position is the expected profit of your bets. σ_IV is the standard deviation of the "
    "margin still to come, traced from kick-off. The edge is the best one that exceeds the model's error; "
    "stale prices give none. Age is the time since the prices were read.\n"
    "A ▮ is a red card, a ~ marks what was inferred from the prices, and a † marks simulated or rebuilt "
    "prices. A dim row has no fit at this tick. Every live match is recorded, whichever is on screen."
)
PRICES_HELP = (
    "Each row is one selection at one venue. A size is the backer's stake on offer. Price is a midpoint or a "
    "last trade, which cannot be taken. Fair is the model's price. A market that no venue quotes has only "
    "that. Dim odds are suspended, over a minute old, one-sided or very wide.\n"
    "A move is the change in the market's probability, in percentage points: positive when the odds have "
    "shortened.\n"
    "The chart rises with the probability. Its dotted line is the fair price if nobody scores."
)
ALERTS_HELP = (
    "A rule is a quantity, then above, below or crosses, then a level. The quantity is a selection (draw, "
    "over 2.5, 2-1, home -0.5), position, edge or sigma; a minute needs only its number. Before a selection, "
    "back, lay or fair chooses the price. After the level, 'at VENUE' and 'in TEAM' limit the rule.\n"
    "A rule alerts each time it becomes true, at most once a minute, and obeys the delay setting. A typed "
    "rule is kept until you remove it. Rules under [alerts] in the settings apply to every match."
)
HEADER_HELP = (
    "λ is the number of goals that each side is still expected to score; in the NFL and NBA, μ is the home "
    "side's expected margin over a full game. A ~ marks a score, clock or event that was inferred from the "
    "prices. A ? after the score means that it is only the likeliest one.\n"
    "◌ goal pending: the prices have moved as for a penalty or a goal under review, which the score does not "
    "include yet. ▮ probable red card: they have moved as for a dismissal that no feed has reported.\n"
    "When a tick cannot be fitted the header says why, and the last good fit stays on screen, dimmed and "
    "with its age. After 150 s, current match odds replace it."
)
TIMELINE_HELP = (
    "● goal, ○ cancelled goal, ▮ red card, ▾ bookmark, ⊙ pin, ┄ before kick-off. Click or drag to move. "
    "Bookmarks are saved for the next time that you open the match."
)
PAGE_HELP = {  # a title and text, by the id of the action that opens the page
    "value": (
        "Views of value",
        "Market, the default, values each price against all the other prices.\n"
        "Pre-match projects the kick-off fit to the current score and clock. It is an opinion, and uses "
        "nothing else about how the match is being played.\n"
        "Mine does the same with rates that you type or adjust. A banner marks an opinion.",
    ),
    "what-if": (
        "What if",
        "Every panel as it would be after a goal, a red card or some scoreless minutes. A hypothetical match "
        "has no quotes, so the edges are replaced by the odds until full time if nobody scores.",
    ),
    "inspect": (
        "Inspect",
        "The fitted rates, each book's overround, and every quote with its age. A residual is the "
        "probability that a quote implies, minus the model's.",
    ),
    "compare": ("Compare", "The differences between the pinned snapshot and the one at the cursor."),
    "position": (
        "Position",
        "Your bets' worth, which is their expected profit, now and until full time. At risk is the worst "
        "case. Cash out is the least profit after the hedge, at prices that can be taken.\n"
        "Type a bet as back draw 3.4 50, or buy 100 over 2.5 at 40c on polymarket. matchvol places no bet.",
    ),
    "ledger": ("Ledger", "The open and settled bets of every match. Live and replay totals are separate."),
    "scorecard": (
        "Scorecard",
        "The expected value of each view's edges, beside their value 1 and 5 minutes later and at the end. "
        "Values are per unit at risk, after costs. One match proves nothing either way.",
    ),
    "summary": ("Summary", "How exciting the match was, its biggest swings, and how the edges did."),
    "diagnostics": (
        "Diagnostics",
        "The model's probabilities against the market's. In a good fit the points lie on the diagonal.",
    ),
    "paths": (
        "Paths",
        "Simulated paths of the margin to full time, beside the probability of each final margin. Up and "
        "down change the seed.",
    ),
    "events": (
        "Events",
        "How each goal, red card and corner moved the rates, σ_IV and the probabilities. Pred is the change, "
        "in percentage points, that the fit before the event predicted for it. A large gap between the two "
        "means that the market learned more than the event itself.",
    ),
}
