"""The tree that keeps or drops one term at each level, walked for many nodes at once.

A node's largest model has every term that is not `barred`. The node carries that model's maximum under a
quadratic, which the sweep operator updates as terms go (Furnival & Wilson 1974, Technometrics 16, 499-511).
"""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.member_arrays import MemberArrays
from glmflow.search.quadratic import Quadratic
from glmflow.search.space import SubsetSpace, holding

LEAST_PIVOT = 1e-14


@dataclass(frozen=True, eq=False)
class Nodes(MemberArrays):
    """Of one level. Coordinates are in the tree's order, with those of the undecided terms first."""

    kept: Mask  # (nodes, terms): in every subset below
    barred: Mask  # (nodes, terms): in none
    df: Array  # of the smallest model below
    q: Array  # what the largest has lost
    b: Array  # (nodes, coordinates)
    V: Array  # (nodes, coordinates, undecided coordinates)
    carried: Array  # a number that a walk hands down, such as a bound or a weight

    def __len__(self) -> int:
        return len(self.q)


class Tree:
    """Strong terms come first, since dropping one ends a branch at once.

    Unless it `tracks_all`, a node forgets the coordinates of the terms that are decided.
    """

    def __init__(self, space: SubsetSpace, quadratic: Quadratic, *, tracks_all: bool = False) -> None:
        self.space = space
        self.quadratic = quadratic
        self.tracks_all = tracks_all
        self.rules = rules = space.rules
        itself = np.eye(len(rules.fixed), dtype=bool)
        self._with_margins = rules.needs | itself
        self._with_holders = self._with_margins.T
        self._shut_out_by = holding(holding(self._with_margins, rules.clashes), self._with_holders)
        self.widths = np.bincount(quadratic.owners, minlength=len(itself))

        # A margin is as strong as all that it would take along, and goes before those terms.
        strengths = quadratic.strengths(self._with_holders)
        strengths = np.where(self._with_holders, strengths, 0).max(axis=1, initial=0)
        # A rule's effect shows only once its terms are decided, and so those go before all others.
        is_ruled = self._with_margins[rules.rule.terms if rules.rule else []].any(axis=0)
        order = np.lexsort((rules.needs.sum(axis=1), -strengths.round(6), ~is_ruled))
        self.order = order[~rules.fixed[order]]
        self.ruled_levels = int(is_ruled[self.order].sum())

        level_of = np.zeros(len(itself), np.intp)
        level_of[self.order] = np.arange(len(self.order))
        self.coordinates = np.argsort(-level_of[quadratic.owners], kind="stable")
        self.owners = quadratic.owners[self.coordinates]
        self.undecided = np.r_[np.cumsum(self.widths[self.order][::-1])[::-1], 0]  # coordinates, by level

    @property
    def depth(self) -> int:
        return len(self.order)

    def root(self) -> Nodes:
        """No node at all if the rules allow no subset. A term that adds no column is barred."""
        rules = self.rules
        kept = rules.fixed[None]
        idle = ((self.widths == 0) & ~rules.fixed)[None]
        barred = holding(kept, self._shut_out_by) | holding(idle, self._with_holders)
        at = self.coordinates
        root = Nodes(
            kept=kept.copy(),
            barred=barred,
            df=self.space.whole.df - len(at),
            q=np.zeros(1),
            b=self.quadratic.b[at][None],
            V=self.quadratic.V[np.ix_(at, at)][None],
            carried=np.zeros(1),
        )
        self._sweep(root, barred)
        return root.take(self._is_feasible(kept, barred))

    def branch(self, nodes: Nodes, level: int) -> tuple[Nodes, Mask]:
        """The children, with siblings side by side, and which have a smaller largest model than before."""
        term = self.order[level]
        parents, drops = np.nonzero(np.c_[~nodes.barred[:, term], ~nodes.kept[:, term]])
        is_dropped = drops.astype(bool)[:, None]
        kept = nodes.kept[parents] | (self._with_margins[term] & ~is_dropped)
        shut_out = np.where(is_dropped, self._with_holders[term], self._shut_out_by[term])
        barred = nodes.barred[parents] | shut_out
        if self.rules.most < kept.shape[1]:
            barred |= (kept.sum(axis=1, keepdims=True) == self.rules.most) & ~kept
        is_feasible = self._is_feasible(kept, barred)
        parents, kept, barred = parents[is_feasible], kept[is_feasible], barred[is_feasible]
        df = nodes.df[parents] + (kept & ~nodes.kept[parents]) @ self.widths
        lost = barred & ~nodes.barred[parents]
        children = Nodes(
            kept, barred, df, nodes.q[parents], nodes.b[parents], nodes.V[parents], nodes.carried[parents]
        )
        self._sweep(children, lost)
        left = self.undecided[level + 1]
        rows = slice(None if self.tracks_all else left)
        b, V = children.b[:, rows], children.V[:, rows, :left]
        return Nodes(kept, barred, df, children.q, b, V, children.carried), np.asarray(lost.any(axis=1))

    def is_open(self, nodes: Nodes, level: int) -> Mask:
        """(nodes, undecided coordinates): those whose terms may still go either way."""
        return np.asarray(~(nodes.kept | nodes.barred)[:, self.owners[: self.undecided[level]]])

    def in_own_order(self, b: Array) -> Array:
        """Tracked coordinates, in the order of the quadratic."""
        return b[:, np.argsort(self.coordinates)]

    def _is_feasible(self, kept: Mask, barred: Mask) -> Mask:
        return np.asarray(~(kept & barred).any(axis=1) & self.rules.may_allow(kept, ~barred))

    def _sweep(self, nodes: Nodes, lost: Mask) -> None:
        """Sets the coordinates of the `lost` terms to zero, in place."""
        for coordinate in np.flatnonzero(lost.any(axis=0)[self.owners]):
            at: Index = np.flatnonzero(lost[:, self.owners[coordinate]])
            V = nodes.V[at]
            value = nodes.b[at, coordinate]
            pivot = np.maximum(V[:, coordinate, coordinate], LEAST_PIVOT)
            ratios = V[:, :, coordinate] / pivot[:, None]
            nodes.q[at] += value**2 / pivot
            nodes.b[at] -= ratios * value[:, None]
            V -= np.einsum("ni,nj->nij", ratios, V[:, coordinate])
            nodes.V[at] = V
