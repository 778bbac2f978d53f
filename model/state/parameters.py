"""The hazards and thresholds of the score filter. Hazards are per second of play."""

import math

from msgspec import Struct

from ..dynamics.strengths import StrengthNoise


class FilterParameters(Struct, frozen=True):
    noise: StrengthNoise = StrengthNoise()

    # The prior of the strengths at the first prices, as standard deviations of the log rate.
    total_prior_std: float = 0.2
    supremacy_prior_std: float = 0.45

    # Markets pause at a goal or a card. Continuous trading scales those hazards down, and a pause adds time.
    continuous_trading_factor: float = 0.3
    pause_hazard_seconds: float = 240.0
    goal_std: float = 0.08  # of each side's log rate, beyond the chain's shift

    cancellation_hazard: float = 0.02 / 60  # of a goal that is priced in, just after it
    cancellation_seconds: float = 120.0  # the time in which that hazard falls by a factor of e
    restart_seconds: float = 80.0  # after a goal, the time that the goal hazard takes to recover

    pending_hazard_factor: float = 0.15  # penalties and reviews, for each goal
    pending_goal_probability: float = 0.7
    pending_seconds: float = 100.0  # the mean wait for the outcome

    red_card_hazard: float = 0.0007 / 60  # for each side
    further_card_factor: float = 0.2  # for each card so far, since prices continue to adjust to it
    unreported_card_share: float = 0.2  # of that, where a feed reports the score
    min_red_card_exposure: float = 0.2  # with less left, the hazard decays: a card resembles any late shock
    red_card_std: float = 0.08

    # A change in the strengths from neither a goal nor a card, but from an injury or the added time.
    shock_hazard: float = 0.003 / 60
    goal_shock_probability: float = 0.15  # that a goal comes with such a move
    shock_std: float = 0.27
    shock_seconds: float = 60.0  # after which the hypothesis rejoins the one without the shock

    recovery_hazard: float = 0.0001 / 60  # of trying a neighbouring score at the pre-match supremacy

    # The mean wait for full time once it is due, with prices and without.
    end_wait_seconds: float = 180.0
    idle_end_wait_seconds: float = 40.0
    resumption_hazard: float = 0.01 / 60  # that an inferred end of the match was wrong

    # When quotes have fitted no hypothesis for this long, the prior is added again with this probability.
    reset_seconds: float = 90.0
    reset_probability: float = 0.001

    feed_lead_probability: float = 0.9  # that a new score is priced in when a feed reports it
    feed_catch_up_hazard: float = 1 / 300  # that it is priced in later
    feed_conflict_hazard: float = 1 / 60  # at which a hypothesis that contradicts a feed loses weight

    # A tick whose loss exceeds this under every hypothesis is invalid, and is ignored.
    max_loss_per_quote: float = 3.0
    max_loss_offset: float = 15.0

    certainty_probability: float = 0.75  # below which the score is uncertain
    confirmation_seconds: float = 30.0  # for which a new score or a red card must be certain to be emitted
    confirmation_probability: float = 0.9  # at which a score is emitted at once, and a final one settles

    # Cost control. Quotes that have moved by less than `max_deferred_change` are deferred.
    update_seconds: float = 58.0  # the longest deferral
    max_deferred_change: float = 0.018  # in probability
    branch_seconds: float = 115.0  # the longest interval between branchings
    branch_loss: float = 3.0  # a rise of the likeliest hypothesis's loss that forces one
    max_hypothesis_count: int = 12
    min_probability: float = 1e-6
    min_idle_move_probability: float = 3e-5  # of a move, at a branching that no change in the quotes prompted

    def compute_restart_factor(self, seconds: float) -> float:
        """Return the factor on the goal hazard, `seconds` after a goal."""
        return -math.expm1(-((seconds / self.restart_seconds) ** 3))
