"""Walks down the tree that follow a guess at each branch's weight: a beam, and a weighted sample.

The sample is the discrete particle filter of Fearnhead & Clifford (2003), Journal of the Royal Statistical
Society B 65, 887-899. A poor guess makes it less precise, but leaves its sums unbiased.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.search.tree import LEAST_PIVOT, Nodes, Tree

RIDGE = 1.0  # keeps a term's correction small where the pilot seldom holds it, or seldom lacks it
FLATTEST, STEEPEST = 0.25, 2.0

# From a level's log weights and its number: which nodes go on, and the log of each one's chance.
Thinning = Callable[[Array, int], tuple[Index, Array | float]]


@dataclass(frozen=True, eq=False)
class Guide:
    """A subset's criterion is guessed from its q times `stretch`, plus the `corrections` of its terms."""

    tree: Tree
    corrections: Array
    stretch: float = 1

    @staticmethod
    def of(tree: Tree) -> "Guide":
        return Guide(tree, np.zeros(len(tree.widths)))

    def beam(self, width: int) -> Nodes:
        """Subsets that are likely to be among the best, the likeliest first."""
        return self._walk(lambda scores, _: (np.argsort(-scores, kind="stable")[:width], 0.0))

    def sample(self, size: int, rng: np.random.Generator) -> Nodes:
        """Up to about `size` subsets. Each carries the log of the number that it stands for."""

        def thinning(scores: Array, level: int) -> tuple[Index, Array | float]:
            if level < self.tree.ruled_levels and len(scores) <= size:
                return np.arange(len(scores)), 0.0
            weights = np.exp(scores - scores.max())
            chances = size * weights / weights.sum()
            is_sure = chances >= 1
            ends = np.where(is_sure, 0, chances).cumsum()
            # One draw in each unit of chance, so that of two siblings who share one, about one goes on.
            points = np.arange(int(ends[-1]) + 1) + rng.random(int(ends[-1]) + 1)
            hits = np.bincount(np.searchsorted(ends, points, side="right"), minlength=len(ends) + 1)[:-1]
            chosen = np.flatnonzero(is_sure | (hits > 0))
            return chosen, np.where(is_sure[chosen], 0, np.log(chances[chosen] / np.maximum(hits[chosen], 1)))

        return self._walk(thinning)

    def corrected(self, pilot: Nodes, values: Array) -> "Guide":
        """By regression on the true criteria, `values`, of a pilot sample."""
        known = np.isfinite(values)
        if known.sum() < 2 * len(self.corrections) + 2:
            return self
        misfits = self.stretch * pilot.q / self.tree.space.criterion.c_hat
        columns = np.c_[misfits, pilot.kept][known]
        columns -= columns.mean(axis=0)
        errors = (values - self._values(pilot))[known]
        slopes = np.linalg.solve(columns.T @ columns + RIDGE * np.eye(columns.shape[1]), errors @ columns)
        stretch = float(np.clip(self.stretch * (1 + slopes[0]), FLATTEST, STEEPEST))
        return replace(self, corrections=self.corrections + slopes[1:], stretch=stretch)

    def _walk(self, thinning: Thinning) -> Nodes:
        nodes = self.tree.root()
        for level in range(self.tree.depth):
            nodes = self.tree.branch(nodes, level)[0]
            scores = nodes.carried + self._log_weights(nodes, level + 1)
            if not np.isfinite(scores).any():
                return nodes.take(slice(0))
            chosen, log_chances = thinning(scores, level + 1)
            nodes = nodes.take(chosen)
            nodes.carried[:] -= log_chances
        return nodes

    def _values(self, nodes: Nodes, more_q: float = 0, more_df: int = 0) -> Array:
        """The guess for each node's largest model, were it charged only for the terms that it has kept."""
        loglik = self.tree.quadratic.loglik(self.stretch * (nodes.q + more_q))
        values = self.tree.space.criterion.values(loglik, nodes.df + more_df)
        return np.asarray(values + nodes.kept @ self.corrections)

    @np.errstate(invalid="ignore")  # a node with too few rows has an infinite criterion
    def _log_weights(self, nodes: Nodes, level: int) -> Array:
        """Of all the subsets below each node, as if its open coordinates came and went independently."""
        tree = self.tree
        values = self._values(nodes)
        is_open: Mask = tree.is_open(nodes, level)
        left = is_open.shape[1]
        owners = tree.owners[:left]
        variances = np.maximum(np.einsum("nii->ni", nodes.V[:, :left]), LEAST_PIVOT)
        if_dropped = nodes.b[:, :left] ** 2 / variances * (self._values(nodes, more_q=1) - values)[:, None]
        if_kept = (self._values(nodes, more_df=1) - values)[:, None]
        if_kept = if_kept + self.corrections[owners] / tree.widths[owners]
        if left and tree.widths.max() > 1:  # a term's coordinates come and go together
            starts = np.flatnonzero(np.diff(owners, prepend=-1))
            if_dropped, if_kept = (np.add.reduceat(own, starts, axis=1) for own in (if_dropped, if_kept))
            is_open = is_open[:, starts]
        log_odds = np.where(is_open, (if_dropped - if_kept) / 2, -np.inf)
        gains = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        if tree.rules.most < len(tree.widths):
            room = tree.rules.most - nodes.kept.sum(axis=1, keepdims=True)
            gains = -np.sort(-gains, axis=1) * (np.arange(gains.shape[1]) < room)
        total = gains.sum(axis=1) - (values + np.where(is_open, if_dropped, 0).sum(axis=1)) / 2
        return np.where(np.isfinite(values), total, -np.inf)
