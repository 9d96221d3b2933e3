"""Walks down the tree that follow a guess at each branch's weight: a beam, and a weighted sample.

The sample is sequential importance sampling with rejection control (Liu, Chen & Wong 1998, Journal of the
American Statistical Association 93, 1022-1031). A poor guess costs precision, but adds no bias.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.search.tree import Nodes, SubsetTree

RIDGE = 1.0  # keeps a term's correction small where the pilot seldom holds it, or seldom lacks it
BEAM_REACH = 10  # in log weight: branches further behind are followed only if the beam would not fill
LIGHTEST, HEAVIEST = 0.5, 1.6  # of an even share of the weight: a line within these neither ends nor forks
FLATTEST, STEEPEST = 0.25, 4.0

# From a level's log weights, parents and number: which nodes go on, and the log of each one's chance.
Thinning = Callable[[Array, Index, int], tuple[Index, Array | float]]


@dataclass(frozen=True, eq=False)
class Guide:
    """A subset's criterion is guessed from its q times `stretch`, plus the `corrections` of its terms."""

    tree: SubsetTree
    corrections: Array
    stretch: float = 1

    @staticmethod
    def of(tree: SubsetTree) -> "Guide":
        return Guide(tree, np.zeros(len(tree.widths)))

    def beam(self, width: int) -> Nodes:
        """Subsets that are likely to be among the best, the likeliest first."""

        def thinning(scores: Array, reach: float) -> tuple[Index, float]:
            chosen = np.argsort(-scores)[:width]
            return chosen[scores[chosen] >= scores[chosen[0]] - reach], 0.0

        near = self._walk(lambda scores, *_: thinning(scores, BEAM_REACH))
        return near if near.size == width else self._walk(lambda scores, *_: thinning(scores, np.inf))

    def sample(self, size: int, rng: np.random.Generator) -> Nodes:
        """Up to about `size` subsets. Each carries the log of the number that it stands for."""

        def thinning(scores: Array, parents: Index, level: int) -> tuple[Index, Array | float]:
            if level < self.tree.ruled_levels and len(scores) <= size:
                return np.arange(len(scores)), 0.0
            weights = np.exp(scores - scores.max())
            return _within_window(size * weights / weights.sum(), parents, rng)

        return self._walk(thinning)

    def corrected(self, pilot: Nodes, values: Array) -> "Guide":
        """By regression on the true criteria, `values`, of a pilot sample."""
        known = np.isfinite(values)
        if known.sum() < 2 * len(self.corrections) + 2:
            return self
        misfits = self.stretch * pilot.q / self.tree.space.criterion.c_hat
        columns = np.c_[misfits, pilot.kept][known]
        columns -= columns.mean(axis=0)
        errors = self._errors(pilot, values)
        slopes = np.linalg.solve(columns.T @ columns + RIDGE * np.eye(columns.shape[1]), errors @ columns)
        stretch = float(np.clip(self.stretch * (1 + slopes[0]), FLATTEST, STEEPEST))
        return replace(self, corrections=self.corrections + slopes[1:], stretch=stretch)

    def error_variance(self, pilot: Nodes, values: Array) -> float:
        """Of the log weights that it guesses for subsets whose true criteria are `values`."""
        errors = self._errors(pilot, values)
        return float(np.var(errors / 2)) if len(errors) else 0

    def _errors(self, pilot: Nodes, values: Array) -> Array:
        known = np.isfinite(values)
        return np.asarray(values[known] - (self._values(pilot) + pilot.kept @ self.corrections)[known])

    def _walk(self, thinning: Thinning) -> Nodes:
        nodes = self.tree.root()
        for level in range(self.tree.depth):
            nodes = self.tree.branch(nodes, level)[0]
            scores = nodes.carried + self._log_weights(nodes, level + 1)
            if not np.isfinite(scores).any():
                return nodes.take(slice(0))
            chosen, log_chances = thinning(scores, nodes.parent, level + 1)
            nodes = nodes.take(chosen)
            nodes.carried[:] -= log_chances
        return nodes

    def _values(self, nodes: Nodes, more_q: Array | float = 0, more_df: Array | int = 0) -> Array:
        """The guess for each node's largest model, were it charged only for the terms that it has kept."""
        loglik = self.tree.quadratic.loglik(self.stretch * (nodes.q + more_q))
        values = self.tree.space.criterion.values(loglik, nodes.df + more_df)
        return np.asarray(values)

    @np.errstate(invalid="ignore")  # a node with too few rows has an infinite criterion
    def _log_weights(self, nodes: Nodes, level: int) -> Array:
        """Of all the subsets below each node, as if its open coordinates came and went independently."""
        tree = self.tree
        values, one_worse, one_larger = self._values(nodes, *np.eye(3)[1:, :, None])
        left = tree.undecided[level]
        owners = tree.owners[:left]
        # Half of what a coordinate adds to the criterion, either way: its loss of log weight.
        if_dropped = nodes.b[:, :left] ** 2 / nodes.variances(left)
        if_dropped *= ((one_worse - values) / 2).astype(tree.dtype)[:, None]
        if_kept = ((one_larger - values) / 2).astype(tree.dtype)[:, None]
        if self.corrections.any() or tree.widths.max() > 1:
            if_kept = if_kept + (self.corrections[owners] / tree.widths[owners] / 2).astype(tree.dtype)
            values = values + nodes.kept @ self.corrections
        if left and tree.widths.max() > 1:  # a term's coordinates come and go together
            starts = np.flatnonzero(np.diff(owners, prepend=-1))
            if_dropped, if_kept = (np.add.reduceat(own, starts, axis=1) for own in (if_dropped, if_kept))
            owners = owners[starts]
        either = np.minimum(if_dropped, if_kept) - np.log(1 + np.exp(-np.abs(if_dropped - if_kept)))
        if not tree.is_loose.all():
            is_open = ~(nodes.kept | nodes.barred)[:, owners]
            either, if_dropped = np.where(is_open, either, 0), np.where(is_open, if_dropped, 0)
        if tree.rules.most < len(tree.widths):  # only the terms that gain most have room to come in
            room = tree.rules.most - nodes.kept.sum(axis=1, keepdims=True)
            gains = np.sort(either - if_dropped, axis=1)
            either = if_dropped + gains * (np.arange(gains.shape[1]) < room)
        total = -values / 2 - either @ np.ones(either.shape[1], either.dtype)
        return np.where(np.isfinite(total), total, -np.inf)


def _within_window(shares: Array, parents: Index, rng: np.random.Generator) -> tuple[Index, Array]:
    """Which children go on, and the log of their chances. `shares` are their weights, which should be near 1.

    Most parents go on in just one child. To draw all afresh at each level would add its noise each time.
    """
    totals = np.bincount(parents, shares)
    of_parent = totals[parents]
    chances = np.where(shares >= LIGHTEST, 1, shares)
    goes_on_in_one = (of_parent >= LIGHTEST) & (of_parent < HEAVIEST)
    chances[goes_on_in_one] = shares[goes_on_in_one] / of_parent[goes_on_in_one]
    # Evenly spread draws keep a term about as often as it should be. Siblings read theirs from either end.
    draws = ((rng.permutation(len(totals)) + rng.random(len(totals))) / len(totals))[parents]
    is_second = np.diff(parents, prepend=-1) == 0
    chosen = np.flatnonzero(np.where(is_second, 1 - draws, draws) < chances)
    return chosen, np.log(chances[chosen])
