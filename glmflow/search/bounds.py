"""The least criterion that any subset below a node can have. No model fits better than one that holds it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.search.duality import DualBound
from glmflow.search.quadratic import Quadratic
from glmflow.search.space import SubsetSpace, upper_bounds
from glmflow.search.tree import Nodes, SubsetTree


class OverBudget(Exception):
    """A proof has done more work than it may."""


@dataclass
class Budget:
    """What a proof has done, and the most that it may do."""

    most_branches: float
    most_fits: float
    branches: int = 0
    fits: int = 0

    def add(self, branches: int = 0, fits: int = 0) -> None:
        self.branches += branches
        self.fits += fits
        if self.branches > self.most_branches or self.fits > self.most_fits:
            raise OverBudget


class BranchBounds(ABC):
    """A node carries an upper bound on the log-likelihood of its largest model."""

    def __init__(self, space: SubsetSpace, quadratic: Quadratic, *, tracks_all: bool = False) -> None:
        self.space = space
        self.tree = SubsetTree(space, quadratic, tracks_all=tracks_all)

    @abstractmethod
    def logliks(self, present: Mask, b: Array, q: Array, budget: Budget) -> Array:
        """Upper bounds for the models `present`, whose quadratic maxima are `b` and `q`."""

    def least_values(self, nodes: Nodes, level: int) -> Array:
        return self.space.criterion.values(nodes.carried + self.space.slack, nodes.df)


class FittedBounds(BranchBounds):
    """For any likelihood: the largest model is fitted."""

    def logliks(self, present: Mask, b: Array, q: Array, budget: Budget) -> Array:
        budget.add(fits=len(present))
        return upper_bounds(self.space.fit(present))


class DualBounds(FittedBounds):
    """For a canonical link. A model is fitted only where duality gives no bound."""

    def __init__(self, space: SubsetSpace, anchor: Array) -> None:
        self.dual = DualBound(space, anchor)
        super().__init__(space, self.dual.quadratic, tracks_all=True)

    def logliks(self, present: Mask, b: Array, q: Array, budget: Budget) -> Array:
        bounds = self.dual.logliks(self.tree.in_own_order(b))
        lacking = np.isnan(bounds)
        bounds[lacking] = super().logliks(present[lacking], b[lacking], q[lacking], budget)
        return bounds


class LinearBounds(BranchBounds):
    """For least squares, whose quadratic is exact, so that the undecided terms can be charged too.

    A node's V is at most the root's, whose undecided block is at most lambda I, with lambda its top
    eigenvalue. So dropping any of those coordinates adds at least the sum of their b^2 / lambda to q.
    """

    def logliks(self, present: Mask, b: Array, q: Array, budget: Budget) -> Array:
        return self.tree.quadratic.loglik(q)

    def least_values(self, nodes: Nodes, level: int) -> Array:
        tree = self.tree
        is_open = tree.is_open(nodes, level)
        costs = np.sort(
            np.where(is_open, nodes.b[:, : is_open.shape[1]] ** 2 / self._top_eigenvalues[level], np.inf),
            axis=1,
        )
        q = nodes.q[:, None] + np.pad(costs.cumsum(axis=1), ((0, 0), (1, 0)))
        dropped = np.arange(q.shape[1])
        df = (nodes.df + is_open.sum(axis=1))[:, None] - dropped
        values = self.space.criterion.values(tree.quadratic.loglik(q) + self.space.slack, df)
        excess = (~nodes.barred).sum(axis=1, keepdims=True) - tree.rules.most
        return np.asarray(np.where(dropped >= excess, values, np.inf).min(axis=1))

    @cached_property
    def _top_eigenvalues(self) -> list[float]:
        at = self.tree.coordinates
        V = self.tree.quadratic.V[np.ix_(at, at)]
        return [np.linalg.eigvalsh(V[:left, :left]).max(initial=1) for left in self.tree.undecided]
