"""A model with correlated residuals as the checks see it: each row given the rows before it.

Those distributions leave innovations, which are independent if the model is true. They are the normalised
residuals of Pinheiro & Bates (2000), Mixed-Effects Models in S and S-PLUS, section 5.3.3.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.checks.fit import Tested
from glmflow.checks.leverage import mean_columns, mean_df, orthonormal
from glmflow.checks.mixed import MixedFit
from glmflow.checks.residuals import Residuals
from glmflow.engine.gls.rows import marginal_residuals, residual_sds
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

if TYPE_CHECKING:
    from glmflow.engine.gls.conditional import EffectsGivenRows

WHITENED_CELLS = 2**22  # rows times columns at once


class CorrelatedFit(MixedFit):
    def __init__(self, study: Study, model: FittedModel) -> None:
        super().__init__(study, model)
        assert model.problem.correlation is not None
        self.correlation = model.problem.correlation
        self.draws_effects = bool(model.problem.random)
        self._sds = residual_sds(model.problem, model.x)

    def _innovations(self, values: Array) -> tuple[Array, Array]:
        """Of (any, rows) in the response's units; and each row's sd given those before, over its own."""
        root = self.correlation.root(self.correlation.t_of(self.model.x))
        found = root.innovations((values / self._sds)[:, self.correlation.rows])
        return found[0][:, self.correlation.codes], found[1][self.correlation.codes]

    def _given_earlier_rows(self, effects: list[Array]) -> Residuals:
        problem = self.model.problem
        residuals = marginal_residuals(problem, self.model.x) - self._contribution(effects)
        (innovations,), shares = self._innovations(residuals[None])
        values, (_, log_sigma) = self.population.normal_values, self.population.etas
        assert values is not None
        return replace(
            self.population, etas=[values - innovations * shares * self._sds, log_sigma + np.log(shares)]
        )

    @cached_property
    def conditional(self) -> Residuals:
        return self._given_earlier_rows([b for b, _ in self.model.group_effects])

    @cached_property
    def independent(self) -> Residuals:
        return self._given_earlier_rows(self.drawn_effects) if self.draws_effects else self.conditional

    @cached_property
    def _given(self) -> "EffectsGivenRows":
        from glmflow.engine.gls.conditional import EffectsGivenRows

        return EffectsGivenRows(self.model.problem, self.model.x)

    @cached_property
    def _errors(self) -> list[Array]:
        return self._given.columns.by_term(self._given.errors(self.rng("effects")))

    @cached_property
    def marginal_quantiles(self) -> Array:
        return self.quantiles if self.rounding is None else self.independent.quantiles(self.rng("quantiles"))

    @cached_property
    def fitted(self) -> Array:
        """With each group's effects, but nothing from the neighbours' residuals."""
        mean = self.family.row_mean(self.model.problem.y, *self.model.scales)
        transform = self.model.block.outcome.transform
        return mean if transform is None else transform.inverse(mean)

    @cached_property
    def whitened_columns(self) -> Array:
        return self._innovations(self.model.block.design.columns.values[mean_columns(self.model)])[0]

    def score_test_of_steps(self, cells: Index, heights: Array, rows: Index) -> tuple[float, int]:
        """Rao's chi-square and df for a further column in each cell, judged in the innovations of `rows`.

        Unwhitened, residuals that come in runs would pass for a pattern along their time or place.
        """
        numbers = np.arange(cells.max() + 1)
        runs = slices(len(numbers), WHITENED_CELLS // self.n)
        steps = [self._innovations((cells == numbers[run, None]) * heights)[0][:, rows] for run in runs]
        fitted = orthonormal(self.whitened_columns[:, rows])
        extended = orthonormal(np.vstack([fitted, *steps]))
        residuals = self.conditional.standardised[rows]
        residuals = residuals - fitted @ residuals @ fitted
        if len(extended) >= len(rows) or not residuals.any():
            return 0, 0
        variance = residuals @ residuals / (len(rows) - len(fitted))
        return float(np.sum((extended @ residuals) ** 2) / variance), len(extended) - len(fitted)

    @cached_property
    def leverage(self) -> Array:
        return self.coefficient_leverage

    @cached_property
    def coefficient_leverage(self) -> Array:
        """That of each innovation, on what the random effects leave of the mean's columns."""
        used = mean_columns(self.model)
        columns = self.model.root[used].T @ self.model.block.design.columns.values[used]
        columns = columns[columns.any(axis=1)]
        if not len(columns):
            return np.zeros(self.n)
        if self.draws_effects:
            columns = columns - self._given.contribution(self._given.modes(columns))
        hat = np.sum(self._innovations(columns)[0] ** 2, axis=0)
        return np.asarray(np.minimum(hat * min(1, mean_df(self.model) / hat.sum()), 1))

    @cached_property
    def tested(self) -> Tested:
        return _WhitenedRows(self, super().tested.rows)


class _WhitenedRows(Tested):
    fit: CorrelatedFit

    @cached_property
    def basis(self) -> Array:
        return orthonormal(self.fit.whitened_columns[:, self.rows])
