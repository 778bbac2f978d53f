"""The payoffs of many bets as one matrix, so that one product prices them all."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from ..bets import Floats, Ints

MIN_STAKED_SHARE = 1e-100  # so that a bet that is certain to push has the probability 0, and not NaN

# A bet's winning share at each outcome, and its winning plus losing share. Bytes are hashable, unlike arrays.
type PayoffColumns = tuple[bytes, bytes]


def factorize_keys(keys: Iterable[object]) -> Ints:
    """Return an integer code for each of `keys`, numbered from 0 in order of first appearance."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(key, len(codes)) for key in keys], int)


def encode_payoff(wins: Floats, losses: Floats) -> PayoffColumns:
    return wins.tobytes(), np.maximum(wins + losses, MIN_STAKED_SHARE).tobytes()


class Payoffs(Struct, frozen=True, eq=False):
    """Equal columns are stored once. Venues quote the same bets, and most bets cannot push."""

    matrix: Floats  # outcome, distinct column
    indices: Ints  # into those columns: (winning share, winning plus losing share), row

    @classmethod
    def from_columns(cls, rows: Sequence[PayoffColumns]) -> Payoffs:
        columns = [wins for wins, _ in rows] + [staked for _, staked in rows]
        distinct = dict.fromkeys(columns)
        matrix = np.frombuffer(b"".join(distinct)).reshape(len(distinct), -1)
        return cls(matrix.T.copy(), factorize_keys(columns).reshape(2, -1))

    def compute_probabilities(self, weights: Floats) -> Floats:
        """Return each row's probability of winning, given no push. The last axis of `weights` is outcomes."""
        sums = weights.dot(self.matrix).take(self.indices, axis=-1)
        return sums[..., 0, :] / sums[..., 1, :]

    def compute_derivatives(self, distribution: Floats) -> tuple[Floats, Floats]:
        """Return those probabilities and their Jacobian, from weights (row 0) and their derivatives."""
        sums = distribution.dot(self.matrix)
        wins, staked = sums.take(self.indices[0], 1), sums.take(self.indices[1], 1)
        total_staked = staked[0]
        probabilities = wins[0] / total_staked
        return probabilities, (wins[1:] - staked[1:] * probabilities) / total_staked
