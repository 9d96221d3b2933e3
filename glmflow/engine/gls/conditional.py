"""One fit's random effects, given the data."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from glmflow.arrays import Array, slices
from glmflow.engine.gls.effects import BlockColumns, EffectColumns, EffectsFactor
from glmflow.engine.gls.rows import marginal_residuals, residual_sds
from glmflow.engine.problem import Problem

SOLVED_CELLS = 2**22  # effects times columns of H's inverse that are held at once


class EffectsGivenRows:
    """Of a problem with random effects, at the coefficients `x`. Vectors over the rows are in their order."""

    def __init__(self, problem: Problem, x: Array) -> None:
        assert problem.correlation is not None
        self.correlation = correlation = problem.correlation
        self.t = correlation.t_of(x)
        self.sds = residual_sds(problem, x)
        rows = correlation.rows
        self.columns = EffectColumns(problem.random, rows, 1 / self.sds[rows])
        self._root = correlation.root(self.t)
        side_by_side = BlockColumns(self.columns.transposed, correlation.structure.blocks)
        entries = side_by_side.gram_entries(self._root.precision_times(side_by_side.values))
        factors = self.columns.factors([x[None, slots] for slots in problem.random_slots])
        self.factor = EffectsFactor(side_by_side.pattern.stacked(entries[None]), factors)

    def modes(self, residuals: Array) -> Array:
        """b (effects, any), for (any, rows) of what the fixed effects leave."""
        standard = (residuals / self.sds)[:, self.correlation.rows]
        return self.factor.covariance_times(self.columns.transposed @ self._root.precision_times(standard).T)

    def contribution(self, b: Array) -> Array:
        """Zb (any, rows)."""
        return np.asarray((self.columns.transposed.T @ b).T[:, self.correlation.codes] * self.sds)

    def errors(self, rng: np.random.Generator) -> Array:
        """One draw of how far the true effects lie from their modes: H^-1 times noise of covariance H."""
        factors = self.factor.factors
        noise = self._root.solve(rng.standard_normal((1, len(self.sds))), transposed=True)
        total = factors.T @ (self.columns.transposed @ noise.T) + rng.standard_normal((self.columns.size, 1))
        return np.asarray(factors @ self.factor.solve(total))[:, 0]

    def variances(self, combinations: sparse.csr_array) -> Array:
        """Of each column of (effects, any) times b."""
        loaded = (self.factor.factors.T @ combinations).tocsc()
        variances = np.zeros(loaded.shape[1])
        for run in slices(len(variances), SOLVED_CELLS // self.columns.size):
            own = loaded[:, run].toarray()
            variances[run] = np.sum(own * self.factor.solve(own), axis=0)
        return variances

    @cached_property
    def level_sds(self) -> list[Array]:
        """Each term's (levels, effects). Sets of effects that H does not join share each solve."""
        columns = self.columns
        back = sparse.block_diag(
            [
                sparse.kron(sparse.eye_array(columns.random[t].levels), columns.whitenings[t].T)
                for t in columns.order
            ]
        )
        loaded = sparse.csr_array(back @ self.factor.factors)
        sets = connected_components(abs(self.factor.precision) + abs(loaded), directed=False)[1]
        order = np.argsort(sets, kind="stable")
        places = np.empty(len(sets), np.intp)
        places[order] = np.arange(len(sets)) - np.searchsorted(sets[order], sets[order])
        variances = np.zeros(len(sets))
        for run in slices(int(places.max()) + 1, SOLVED_CELLS // len(sets)):
            units = (places[:, None] == np.arange(run.start, run.stop)).astype(float)
            variances += np.vecdot(loaded @ self.factor.solve(loaded.T @ units), units)
        sds = np.sqrt(np.maximum(variances, 0))
        return [sds[columns.spans[t]].reshape(own.levels, -1) for t, own in enumerate(columns.random)]


def modes_and_sds(problem: Problem, x: Array) -> list[tuple[Array, Array]]:
    """For each random effect, the modes of b (levels, effects) and their standard deviations."""
    given = EffectsGivenRows(problem, x)
    modes = given.columns.by_term(given.modes(marginal_residuals(problem, x)[None])[:, 0])
    return list(zip(modes, given.level_sds, strict=True))
