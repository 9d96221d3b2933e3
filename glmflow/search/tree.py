"""The tree that keeps or drops one term at each level, walked for many nodes at once.

A node's largest model has every term that is not `barred`. The node carries that model's maximum under a
quadratic, which the sweep operator updates as terms go (Furnival & Wilson 1974, Technometrics 16, 499-511).
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.search.quadratic import Quadratic
from glmflow.search.space import SubsetSpace, holding

LEAST_PIVOT = 1e-14


class Nodes(NamedTuple):
    """Of one level. Coordinates are in the tree's order, with those of the undecided terms first.

    A node's covariance is V[parent] - U' U. It is formed only when the node branches, as most never do.
    """

    kept: Mask  # (nodes, terms): in every subset below
    barred: Mask  # (nodes, terms): in none
    df: Array  # of the smallest model below
    q: Array  # what the largest has lost
    carried: Array  # a number that a walk hands down, such as a bound or a weight
    b: Array  # (nodes, coordinates)
    U: Array  # (nodes, sweeps, coordinates)
    parent: Index
    V: Array  # (parents, coordinates, undecided coordinates)

    @property
    def size(self) -> int:
        return len(self.q)

    def take(self, chosen: Index | Mask | slice) -> "Nodes":
        at = np.arange(self.size)[chosen]
        return Nodes._make([*(own.take(at, axis=0) for own in self[:-1]), self.V])

    def variances(self, left: int) -> Array:
        """Of the first `left` coordinates."""
        diagonals = np.einsum("nii->ni", self.V[:, :left, :left])
        swept = np.einsum("nki,nki->ni", self.U[..., :left], self.U[..., :left])
        variances = np.ascontiguousarray(diagonals).take(self.parent, axis=0) - swept
        return np.asarray(np.maximum(variances, LEAST_PIVOT))


class SubsetTree:
    """Strong terms come first, since dropping one ends a branch at once.

    Unless it `tracks_all`, a node forgets the coordinates of the terms that are decided.
    """

    def __init__(
        self, space: SubsetSpace, quadratic: Quadratic, *, tracks_all: bool = False, dtype: type = np.float64
    ) -> None:
        self.dtype = dtype
        self.space = space
        self.quadratic = quadratic
        self.tracks_all = tracks_all
        self.rules = rules = space.rules
        itself = np.eye(len(rules.fixed), dtype=bool)
        self._with_margins = rules.needs | itself
        self._with_holders = self._with_margins.T
        self._shut_out_by = holding(holding(self._with_margins, rules.clashes), self._with_holders)
        self.widths = np.bincount(quadratic.owners, minlength=len(itself))
        # The terms whose fate decides no other's, and cannot break a rule.
        is_tied = (rules.needs | rules.needs.T)[:, ~rules.fixed].any(axis=1)
        is_tied |= rules.clashes.any(axis=1) | (self.widths == 0)
        is_tied[rules.rule.terms if rules.rule else []] = True
        self.is_loose = ~is_tied & (rules.fewest == 0 and rules.most >= len(itself))

        # A margin is as strong as all that it would take along, and goes before those terms.
        strengths = quadratic.strengths(self._with_holders)
        strengths = np.where(self._with_holders, strengths, 0).max(axis=1, initial=0)
        # A rule's effect shows only once its terms are decided, and so those go before all others.
        is_ruled = np.asarray(self._with_margins[rules.rule.terms if rules.rule else []].any(axis=0))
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
        V: Array = self.quadratic.V[np.ix_(at, at)][None].astype(self.dtype)
        b: Array = self.quadratic.b[at][None].astype(self.dtype)
        q = np.zeros(1)
        parent = np.zeros(1, np.intp)
        U = self._sweep(V, parent, b, q, barred)
        root = Nodes(kept.copy(), barred, self.space.whole.df - len(at), q, np.zeros(1), b, U, parent, V)
        return root.take(self._is_feasible(kept, barred))

    def branch(self, nodes: Nodes, level: int) -> tuple[Nodes, Mask]:
        """The children, with siblings side by side, and which have a smaller largest model than before."""
        left = self.undecided[level]
        rows = slice(None if self.tracks_all else left)
        V = nodes.V[nodes.parent, rows, :left]
        V -= np.einsum("nki,nkj->nij", nodes.U[..., rows], nodes.U[..., :left])
        parents, kept, barred, df, lost = self._decided(nodes, self.order[level])
        b, q = nodes.b[parents, rows], nodes.q[parents]
        U = self._sweep(V, parents, b, q, lost)
        return Nodes(kept, barred, df, q, nodes.carried[parents], b, U, parents, V), np.asarray(
            lost.any(axis=1)
        )

    def _decided(self, nodes: Nodes, term: int) -> tuple[Index, Mask, Mask, Array, Mask]:
        """Each child's parent, its terms kept and barred, its df, and the terms that it has just lost."""
        either = np.stack([~nodes.barred[:, term], ~nodes.kept[:, term]], axis=1)
        parents, drops = np.divmod(np.flatnonzero(either), 2)
        was_kept, was_barred = nodes.kept.take(parents, axis=0), nodes.barred.take(parents, axis=0)
        ways = np.zeros((2, 2, len(self.widths)), bool)  # what keeping and dropping each keep, and bar
        ways[0, 0] = self._with_margins[term]
        ways[1] = self._shut_out_by[term], self._with_holders[term]
        kept = was_kept | ways[0].take(drops, axis=0)
        barred = was_barred | ways[1].take(drops, axis=0)
        if self.is_loose[term]:
            df = nodes.df[parents] + self.widths[term] * (1 - drops)
            return parents, kept, barred, df, barred ^ was_barred
        barred |= (kept.sum(axis=1, keepdims=True) == self.rules.most) & ~kept
        df = nodes.df[parents] + (kept ^ was_kept) @ self.widths.astype(float)
        at = np.flatnonzero(self._is_feasible(kept, barred))
        return parents[at], kept[at], barred[at], df[at], (barred ^ was_barred)[at]

    def is_open(self, nodes: Nodes, level: int) -> Mask:
        """(nodes, undecided coordinates): those whose terms may still go either way."""
        return np.asarray(~(nodes.kept | nodes.barred)[:, self.owners[: self.undecided[level]]])

    def in_own_order(self, b: Array) -> Array:
        """Tracked coordinates, in the order of the quadratic."""
        return b[:, np.argsort(self.coordinates)]

    def _is_feasible(self, kept: Mask, barred: Mask) -> Mask:
        return np.asarray(~(kept & barred).any(axis=1) & self.rules.may_allow(kept, ~barred))

    def _sweep(self, V: Array, parents: Index, b: Array, q: Array, lost: Mask) -> Array:
        """Sets the coordinates of the `lost` terms to zero, in `b` and `q` themselves. Returns U."""
        coordinates = np.flatnonzero(np.take(lost.any(axis=0), self.owners))
        U: Array = np.zeros((len(b), len(coordinates), b.shape[1]), self.dtype)
        for k, coordinate in enumerate(coordinates):
            column = np.ascontiguousarray(V[:, :, coordinate]).take(parents, axis=0)
            if k:
                column -= np.einsum("nk,nki->ni", U[:, :k, coordinate], U[:, :k])
            is_lost = lost[:, self.owners[coordinate]]
            scale = is_lost / np.sqrt(np.maximum(column[:, coordinate], LEAST_PIVOT))
            z = b[:, coordinate] * scale
            np.multiply(column, scale[:, None], out=U[:, k])
            b -= U[:, k] * z[:, None]
            q += z**2
        return U
