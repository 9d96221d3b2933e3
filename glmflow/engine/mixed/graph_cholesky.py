"""The factorisation of H = P + A'WA on a `GraphPattern`, for each member.

The rounds give an LDL' form, and the core a dense Cholesky factor for each part. The columns that all rows
share are eliminated last, by solving for them. As in `cholesky`, H's inverse is found by Takahashi's
recurrence, and only at the entries that H or its factor has.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.linalg import diagonals
from glmflow.engine.mixed.cholesky import DenseCholesky, Factorisation
from glmflow.engine.mixed.elimination import subtract_at
from glmflow.engine.mixed.graph import CoreStack, GraphPattern
from glmflow.engine.mixed.precisions import DensePrecision, MarkovPrecision, Precision

Cells = tuple[int, slice, slice]  # a part of a stack, and a square of it


class GraphCholesky(Factorisation):
    """As `BlockCholesky`. `precisions` has P for the correlated terms, by their positions."""

    def __init__(
        self,
        structure: GraphPattern,
        loadings: Sequence[Array],
        weights: Array,
        prior: Array,
        precisions: Mapping[int, Precision],
    ) -> None:
        self.structure = structure
        self.loadings = loadings
        self.precisions = precisions
        self._sparse = range(len(structure.order))
        self._entries = entries = self._assembled(weights)
        self._multipliers = []
        self.log_determinant = np.zeros(len(entries))
        for one in structure.elimination.rounds:
            pivots, links = entries.take(one.pivots, axis=1), entries.take(one.links, axis=1)
            multipliers = links / pivots.take(one.owners, axis=1)
            subtract_at(entries, one.neighbours, multipliers * links)
            subtract_at(entries, one.across, multipliers.take(one.firsts, 1) * links.take(one.seconds, 1))
            self.log_determinant += np.log(pivots).sum(axis=1)
            self._multipliers.append(multipliers)
        self._core = self._factorised_core()
        self.definite = np.ones(len(entries), bool)
        for factor in self._core:
            self.log_determinant += factor.log_determinant.reshape(len(entries), -1).sum(axis=1)
            self.definite &= factor.definite.reshape(len(entries), -1).all(axis=1)
        self.schur = DenseCholesky(self._dense_complement(weights, prior))
        self.log_determinant += self.schur.log_determinant
        self.definite &= self.schur.definite & np.isfinite(self.log_determinant)

    def _assembled(self, weights: Array) -> Array:
        """H's entries, but for the dense blocks of P."""
        structure = self.structure
        entries = np.zeros((len(self.loadings[0]), structure.elimination.size))
        for (s, t), meeting in structure.meetings.items():
            entries[:, meeting.entries] = meeting.cells.cross(self.loadings[s], self.loadings[t], weights)
        for t in self._sparse:
            if (precision := self.precisions.get(t)) is None:
                entries[:, structure.spans[t]] += 1
            elif isinstance(precision, MarkovPrecision):
                entries[:, structure.spans[t]] += precision.entries[0]
                entries[:, structure.branches[t]] = precision.entries[1]
        return entries

    def _core_matrices(self, stack: CoreStack) -> Array:
        """The lower triangles (members, parts, size, size) of what the rounds leave of those entries."""
        matrices = np.zeros((len(self._entries), *stack.nodes.shape, stack.nodes.shape[1]))
        diagonals(_flat(matrices))[...] = self._entries[:, stack.nodes].reshape(-1, stack.nodes.shape[1])
        matrices[:, *stack.cells] = self._entries[:, stack.entries]
        return matrices

    def _dense_blocks(
        self, position: int, precision: DensePrecision
    ) -> Iterator[tuple[int, int, int, Cells]]:
        """Each block's stack in P and its number there, and its stack in the core and its cells there."""
        for k, stack in enumerate(precision.stacks):
            places = self.structure.place[:, self.structure.spans[position].start + stack[:, 0]]
            for block, (in_core, part, first) in enumerate(places.T.tolist()):
                rows = slice(first, first + stack.shape[1])
                yield k, block, in_core, (part, rows, rows)

    def _factorised_core(self) -> list[DenseCholesky]:
        stacks = [self._core_matrices(stack) for stack in self.structure.stacks]
        for position, precision in self.precisions.items():
            if isinstance(precision, DensePrecision):
                for k, block, in_core, cells in self._dense_blocks(position, precision):
                    for matrices, own in zip(stacks[in_core], precision.members, strict=True):
                        matrices[cells] += own.factors[k].inverse[block]
        return [DenseCholesky(_flat(matrices)) for matrices in stacks]

    def _dense_complement(self, weights: Array, prior: Array) -> Array:
        """Also sets `_through` (members, dense, nodes): the sparse part's inverse times the coupling."""
        members, structure = len(self._entries), self.structure
        if not prior.shape[1]:
            self._through = np.zeros((members, 0, structure.size))
            return np.zeros((members, 0, 0))
        dense = self.loadings[-1]
        by_term = (structure.groupings[t].cross(dense, self.loadings[t], weights) for t in self._sparse)
        coupling = np.concatenate([own.reshape(members, prior.shape[1], -1) for own in by_term], axis=2)
        self._through = self._solved(coupling.copy())
        complement = (
            structure.groupings[-1].cross(dense, dense, weights)[..., 0] - coupling @ self._through.mT
        )
        diagonals(complement)[...] += prior
        return np.asarray(complement)

    def _solved(self, vectors: Array) -> Array:
        """By the sparse part alone, in place."""
        steps = list(zip(self.structure.elimination.rounds, self._multipliers, strict=True))
        for one, multipliers in steps:
            own = vectors.take(one.pivots, axis=2)
            subtract_at(vectors, one.neighbours, multipliers[:, None] * own.take(one.owners, axis=2))
        for stack, factor in zip(self.structure.stacks, self._core, strict=True):
            own = vectors[:, :, stack.nodes].swapaxes(1, 2)
            vectors[:, :, stack.nodes] = factor.solve(_flat(own)).reshape(own.shape).swapaxes(1, 2)
        for one, multipliers in reversed(steps):
            own = vectors.take(one.pivots, axis=2) / self._entries.take(one.pivots, axis=1)[:, None]
            subtract_at(own, one.owners, multipliers[:, None] * vectors.take(one.neighbours, axis=2))
            vectors[:, :, one.pivots] = own
        return vectors

    def solve(self, vectors: Array) -> Array:
        border = self.structure.border
        sparse = vectors[..., : border.start]
        solved = self._solved(sparse.copy())
        if border.start == border.stop:
            return solved
        dense = self.schur.solve(vectors[..., border] - sparse @ self._through.mT)
        return np.concatenate([solved - dense @ self._through, dense], axis=2)

    @cached_property
    def _inverse(self) -> Array:
        """Of the sparse part alone, at its entries."""
        inverse = np.zeros(self._entries.shape)
        for stack, factor in zip(self.structure.stacks, self._core, strict=True):
            inverse[:, stack.nodes] = diagonals(factor.inverse).reshape(-1, *stack.nodes.shape)
            inverse[:, stack.entries] = self._by_member(factor.inverse)[:, *stack.cells]
        for one, multipliers in zip(
            self.structure.elimination.rounds[::-1], self._multipliers[::-1], strict=True
        ):
            links = -multipliers * inverse.take(one.neighbours, axis=1)
            across = inverse.take(one.across, axis=1)
            subtract_at(links, one.firsts, multipliers.take(one.seconds, axis=1) * across)
            subtract_at(links, one.seconds, multipliers.take(one.firsts, axis=1) * across)
            own = 1 / self._entries.take(one.pivots, axis=1)
            subtract_at(own, one.owners, multipliers * links)
            inverse[:, one.links], inverse[:, one.pivots] = links, own
        return inverse

    def _by_member(self, matrices: Array) -> Array:
        return matrices.reshape(len(self._entries), -1, *matrices.shape[1:])

    def _through_term(self, t: int) -> Array:
        """(members, dense, effects, levels)."""
        own = self._through[..., self.structure.spans[t]]
        return own.reshape(*own.shape[:2], self.structure.widths[t], self.structure.groupings[t].count)

    def inverse_times_rows(self) -> list[Array]:
        structure, loadings = self.structure, self.loadings
        products = [np.zeros((*loadings[t].shape[:2], len(structure.rows))) for t in self._sparse]
        for (s, t), meeting in structure.meetings.items():
            blocks = self._inverse[:, meeting.entries]
            products[s] += meeting.cells.apply(blocks, loadings[t])
            if s != t:
                products[t] += meeting.cells.apply(blocks.swapaxes(1, 2), loadings[s])
        if len(loadings) == len(products):
            return products
        left = loadings[-1] - sum(
            structure.groupings[t].apply(self._through_term(t), loadings[t]) for t in self._sparse
        )
        dense = _symmetric(self.schur.inverse) @ left
        for t, product in enumerate(products):
            product -= structure.groupings[t].apply(self._through_term(t).swapaxes(1, 2), dense)
        return [*products, dense]

    def level_covariances(self) -> list[Array]:
        """Without columns that all rows share."""
        return [self._inverse[:, self.structure.meetings[t, t].entries] for t in self._sparse]

    def determinant_slope(self, position: int) -> Array:
        precision, span = self.precisions[position], self.structure.spans[position]
        if isinstance(precision, MarkovPrecision):
            diagonal, branches = precision.entry_slopes
            trace = np.vecdot(self._inverse[:, span], diagonal)
            trace += 2 * np.vecdot(self._inverse[:, self.structure.branches[position]], branches)
            slope = precision.log_determinant_slope - trace
        else:
            assert isinstance(precision, DensePrecision)
            slope = self._dense_slope(position, precision)
        if (through := self._through[..., span]).size:
            spread = _symmetric(self.schur.inverse) @ through
            slope -= np.vecdot(spread, precision.slope_times(through)).sum(axis=1)
        return np.asarray(slope)

    def _dense_slope(self, position: int, precision: DensePrecision) -> Array:
        """-tr(K dR), where K = P - PCP and C is H's inverse.

        With E for the rest of the core, K is also E - ECE. That needs no product of matrices where E is
        diagonal, and no P, which is huge under a smooth kernel.
        """
        slope = np.zeros(len(self._entries))
        minus_k = cache(self._minus_k)
        for k, block, in_core, cells in self._dense_blocks(position, precision):
            stack = self.structure.stacks[in_core]
            for member, own in enumerate(precision.members):
                # dR is zero on its diagonal, so the lower triangles hold half of the sum.
                if len(stack.entries):
                    slope[member] += 2 * np.vdot(minus_k(in_core)[member][cells], own.slopes[k][block])
                else:
                    e = self._entries[member, stack.nodes[cells[:2]]]
                    inverse = self._by_member(self._core[in_core].inverse)[member][cells]
                    slope[member] += 2 * e @ (inverse * own.slopes[k][block]) @ e
        return slope

    def _minus_k(self, number: int) -> Array:
        rest = _symmetric(self._core_matrices(self.structure.stacks[number]))
        return np.tril(rest @ _symmetric(self._by_member(self._core[number].inverse)) @ rest - rest)


def _flat(matrices: Array) -> Array:
    return matrices.reshape(-1, *matrices.shape[2:])


def _symmetric(lower: Array) -> Array:
    return lower + np.tril(lower, -1).mT
