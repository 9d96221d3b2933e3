"""One model as the checks see it: its residuals in all rows, and those that the tests use."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks.effects import Effects, estimated_totals, spread_of_totals
from glmflow.checks.leverage import cooks_distance, leverage, mean_columns, mean_df, orthonormal
from glmflow.checks.residuals import Residuals
from glmflow.families.base import Glm
from glmflow.language.factors import cell_label
from glmflow.language.interpreter import row_names
from glmflow.language.syntax import Expression
from glmflow.language.values import Column, Frame
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

MOST_TESTED = 20_000  # enough to find any departure that is large enough to matter
TESTED_CELLS = 4_000_000
SIMULATED_CELLS = 6_000
MARGINAL_CELLS = 24_000
EXTREME = 1e-15  # a tail smaller than this is lost in 1 - F


def normal_scores(quantiles: Array) -> Array:
    return np.asarray(ndtri(np.clip(quantiles, EXTREME, 1 - EXTREME)))


def is_constant(residuals: Array) -> bool:
    """Whether they differ by no more than rounding."""
    return not residuals.std() > 1e-9 * np.abs(residuals).max()


def columns_in(expressions: list[Expression], frame: Frame) -> dict[str, Column]:
    names = (name.name for expression in expressions for name in row_names(expression))
    return {name: frame.columns[name] for name in names if name in frame.columns}


class Fit:
    def __init__(self, study: Study, model: FittedModel) -> None:
        self.study, self.model = study, model
        self.family, self.frame = model.family, model.sample.frame
        self.n = len(self.frame)
        self.is_mixed = bool(model.problem.random)
        self.weights: Array | float = 1.0 if model.problem.weights is None else model.problem.weights

    def rng(self, purpose: str) -> np.random.Generator:
        """Models share their streams, so that their residuals differ only as their fits do."""
        return self.study.rng("checks", purpose)

    @cached_property
    def predictors(self) -> dict[str, Column]:
        return columns_in(self.model.candidate.variables, self.frame)

    @cached_property
    def population(self) -> Residuals:
        """With random effects at zero."""
        problem = self.model.problem
        return Residuals(problem.likelihood, problem.y, problem.etas(self.model.x))

    @cached_property
    def residuals(self) -> Residuals:
        """With each group's estimated effects."""
        own = self.population.shifted(estimated_totals(self.model)) if self.is_mixed else self.population
        given = self.study.ranking.variance_factor
        if self.family.quasi or (given != 1 and self.family.support.measure == "probability"):
            chisq = float(np.sum(self.weights * own.standardised**2))
            return replace(
                own, inflation=given if given != 1 else max(chisq / max(self.df_residual, 1), 1e-12)
            )
        return own

    @property
    def is_quasi(self) -> bool:
        return self.residuals.inflation is not None

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.model, self.residuals.working_weights * self.weights)

    @cached_property
    def independent(self) -> Residuals:
        """With one draw of the effects given the data, which leaves the rows independent."""
        if not self.is_mixed:
            return self.residuals
        return self.residuals.shifted(self.effects.error(self.rng("effects")))

    @cached_property
    def quantiles(self) -> Array:
        return self.independent.quantiles(self.rng("quantiles"))

    @cached_property
    def marginal_quantiles(self) -> Array:
        if not self.is_mixed:
            return self.quantiles
        draws = int(np.clip(MARGINAL_CELLS // self.n, 6, 200))
        return self.population.marginal_quantiles(spread_of_totals(self.model), draws, self.rng("marginal"))

    @cached_property
    def df_residual(self) -> float:
        """As `glm` counts it, or, for what `glm` cannot fit, the rows less all parameters."""
        return self.n - (mean_df(self.model) if self.model.problem.plain else float(self.model.fit.df[0]))

    @cached_property
    def pearson(self) -> Array:
        return np.asarray(
            self.residuals.standardised * np.sqrt(self.residuals.unit_dispersion * self.weights)
        )

    @property
    def comparable_residuals(self) -> Array:
        """Pearson's, or normal scores under a distribution that has no variance."""
        has_variance = self.pearson.any() and np.isfinite(self.pearson).all()
        return self.pearson if has_variance else normal_scores(self.quantiles)

    @cached_property
    def pearson_ratio(self) -> float:
        return float(self.pearson @ self.pearson / self.df_residual) if self.df_residual > 0 else np.nan

    @cached_property
    def deviance_residuals(self) -> Array:
        if not isinstance(self.family, Glm):
            return np.full(self.n, np.nan)
        deviance = self.family.unit_deviance(self.residuals.y, *self.residuals.scales) * self.weights
        return np.copysign(np.sqrt(np.maximum(deviance, 0)), self.pearson)

    @cached_property
    def fitted(self) -> Array:
        transform = self.model.block.outcome.transform
        return self.residuals.mean if transform is None else transform.inverse(self.residuals.mean)

    @cached_property
    def leverage(self) -> Array:
        if self.is_mixed:
            used = mean_columns(self.model)
            return self.effects.leverage(
                self.model.root[used].T @ self.model.block.design.columns.values[used]
            )
        return leverage(self.model, self.residuals.working_weights * self.weights)

    @cached_property
    def cooks_distance(self) -> Array:
        if self.model.problem.estimates_dispersion:
            scaled = self.pearson / np.sqrt(self.pearson_ratio)
        else:
            scaled = self.residuals.standardised * np.sqrt(self.weights / (self.residuals.inflation or 1))
        return cooks_distance(scaled, self.leverage, mean_df(self.model))

    @cached_property
    def tested(self) -> "Tested":
        """Rows that weights multiply are kept in proportion to them, so that each then counts once."""
        rng, weights = self.rng("rows"), self.model.problem.weights
        rows = np.arange(self.n)
        if weights is not None:
            rows = rows[rng.random(self.n) < weights / weights.max()]
        width = len(mean_columns(self.model))
        most = min(MOST_TESTED, max(TESTED_CELLS // max(width, 1), 5 * width))
        return Tested(self, rows[some_rows(len(rows), most, rng)])

    def labels(self, rows: Index) -> list[str]:
        """Rows as the user knows them: by `data.id`, or else by their number in the file."""
        column = self.frame.columns.get(self.study.spec.data.id or "")
        names = ["NA" if column is None else cell_label(column, row) for row in rows]
        return [
            f"row {self.frame.rows[row]}" if name == "NA" else name.removeprefix("`").removesuffix("`")
            for name, row in zip(names, rows, strict=True)
        ]


class Tested:
    """Rows that are independent under the model, and few enough to simulate."""

    def __init__(self, fit: Fit, rows: Index) -> None:
        self.fit, self.rows, self.n = fit, rows, len(rows)
        self.residuals = fit.independent if self.n == fit.n else fit.independent.take(rows)
        self.quantiles = fit.quantiles[rows]

    @cached_property
    def scores(self) -> Array:
        return normal_scores(self.quantiles)

    @cached_property
    def columns(self) -> Array:
        model = self.fit.model
        return np.asarray(model.block.design.columns.values[np.ix_(mean_columns(model), self.rows)])

    @cached_property
    def root_weights(self) -> Array:
        return np.sqrt(self.residuals.working_weights)

    @cached_property
    def basis(self) -> Array:
        """(rank, rows): orthonormal directions in which fitting has already emptied the residuals."""
        return orthonormal(self.columns * self.root_weights)

    @cached_property
    def leverage(self) -> Array:
        return np.asarray(np.minimum(np.einsum("ji,ji->i", self.basis, self.basis), 1))

    @property
    def df_residual(self) -> int:
        return self.n - len(self.basis)

    def unexplained(self, values: Array) -> Array:
        return values - values @ self.basis.T @ self.basis

    @cached_property
    def simulated(self) -> Array:
        """(replicates, rows): new responses from the fitted distributions."""
        own, shape = self.residuals, (max(2, SIMULATED_CELLS // self.n), self.n)
        mean = np.broadcast_to(own.scales[0], shape)
        return own.family.draw(self.fit.rng("simulated"), own.y, mean, *own.scales[1:])
