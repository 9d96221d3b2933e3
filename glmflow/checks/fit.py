"""One model as the checks see it: its residuals in all rows, and those that the tests use."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtri

from glmflow.arrays import Array, Index, some_rows
from glmflow.checks.censored import residuals_of
from glmflow.checks.leverage import cooks_distance, leverage, mean_columns, mean_df, orthonormal
from glmflow.checks.residuals import Residuals, between
from glmflow.checks.rounding import Rounding, rounding_of
from glmflow.language.factors import cell_label
from glmflow.language.interpreter import row_names
from glmflow.language.syntax import Expression
from glmflow.language.values import Column, Frame
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

MOST_TESTED = 20_000  # enough to find any departure that is large enough to matter
TESTED_CELLS = 4_000_000
SIMULATED_CELLS = 6_000
EXTREME = 1e-15  # a tail smaller than this is lost in 1 - F

Owner = TypeVar("Owner")
Shared = TypeVar("Shared")


def shared(make: Callable[[Owner], Shared]) -> Callable[[Owner], Shared]:
    """For what several checks and figures need: it is made once for each fit or study, and goes with it."""
    made: WeakKeyDictionary[Owner, Shared] = WeakKeyDictionary()

    @wraps(make)
    def once(owner: Owner) -> Shared:
        if owner not in made:
            made[owner] = make(owner)
        return made[owner]

    return once


def normal_scores(quantiles: Array) -> Array:
    return np.asarray(ndtri(np.clip(quantiles, EXTREME, 1 - EXTREME)))


def is_constant(residuals: Array) -> bool:
    """Whether they differ by no more than rounding."""
    return not residuals.std() > 1e-9 * np.abs(residuals).max()


def columns_in(expressions: list[Expression], frame: Frame) -> dict[str, Column]:
    names = (name.name for expression in expressions for name in row_names(expression))
    return {name: frame.columns[name] for name in names if name in frame.columns}


class Fit:
    """What a check is given. Its arrays have an entry for each row that was fitted."""

    draws_effects = False  # whether `independent` rests on a random draw

    def __init__(self, study: Study, model: FittedModel) -> None:
        self.study = study
        self.model = model
        self.family = model.family
        self.frame = model.sample.frame
        self.n = len(self.frame)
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
        return residuals_of(self.model.problem, self.model.x)

    @property
    def conditional(self) -> Residuals:
        """With each group's estimated effects."""
        return self.population

    @cached_property
    def residuals(self) -> Residuals:
        """The same, with the factor by which a model that has no likelihood inflates its variance."""
        own = self.conditional
        c_hat = self.study.ranking.variance_factor
        has_likelihood = self.family.has_likelihood
        if c_hat != 1 and (self.family.support.measure == "probability" or not has_likelihood):
            return replace(own, inflation=c_hat)
        if has_likelihood:
            return own
        chisq = float(np.sum(self.weights * own.standardised**2))
        return replace(own, inflation=max(chisq / max(self.df_residual, 1), 1e-12))

    @property
    def has_distribution(self) -> bool:
        """A quasi family, or a given `c_hat`, states only a mean and a variance."""
        return self.residuals.inflation is None

    @cached_property
    def independent(self) -> Residuals:
        """Residuals whose rows are independent if the model is true."""
        return self.residuals

    @cached_property
    def quantiles(self) -> Array:
        """Randomised quantile residuals: independent, and uniform from 0 to 1, if the model is true."""
        if self.rounding is None:
            return self.independent.quantiles(self.rng("quantiles"))
        return between(self.rounding.lower, self.rounding.upper, self.rng("quantiles"))

    @cached_property
    def rounding(self) -> Rounding | None:
        return rounding_of(self.independent, self.model.block.outcome, self.frame)

    @cached_property
    def marginal_quantiles(self) -> Array:
        """Quantile residuals for rows of new groups, with each value taken as it was recorded."""
        if self.rounding is None:
            return self.quantiles
        return self.residuals.quantiles(self.rng("quantiles"))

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
        """Pearson's, or normal scores under censoring, or a distribution that has no variance."""
        has_variance = (
            self.residuals.has_even_variance and self.pearson.any() and np.isfinite(self.pearson).all()
        )
        return self.pearson if has_variance else normal_scores(self.quantiles)

    @cached_property
    def pearson_ratio(self) -> float:
        return float(self.pearson @ self.pearson / self.df_residual) if self.df_residual > 0 else np.nan

    @cached_property
    def deviance_residuals(self) -> Array:
        deviance = self.family.unit_deviance(self.residuals.y, *self.residuals.scales) * self.weights
        return np.copysign(np.sqrt(np.maximum(deviance, 0)), self.pearson)

    @cached_property
    def fitted(self) -> Array:
        transform = self.model.block.outcome.transform
        mean = self.family.reported_mean(self.residuals.y, *self.residuals.scales)
        return mean if transform is None else transform.inverse(mean)

    @cached_property
    def leverage(self) -> Array:
        return leverage(self.model, self.residuals.working_weights * self.weights)

    @cached_property
    def cooks_distance(self) -> Array:
        if self.model.problem.estimates_dispersion:
            scaled = self.pearson / np.sqrt(self.pearson_ratio)
        else:
            scaled = self.residuals.standardised * np.sqrt(self.weights / (self.residuals.inflation or 1))
        return cooks_distance(scaled, self.leverage, self.coefficient_leverage, mean_df(self.model))

    @cached_property
    def coefficient_leverage(self) -> Array:
        """The part of the leverage that acts through the coefficients, and not through random effects."""
        return self.leverage

    @cached_property
    def countable_rows(self) -> Index:
        """Rows that weights multiply are kept in proportion to them, so that each then counts once."""
        weights = self.model.problem.weights
        rows = np.arange(self.n)
        if weights is None:
            return rows
        return np.flatnonzero(self.rng("weights").random(self.n) < weights / weights.max())

    @cached_property
    def tested(self) -> "Tested":
        rows = self.countable_rows
        width = len(mean_columns(self.model))
        most = min(MOST_TESTED, max(TESTED_CELLS // max(width, 1), 5 * width))
        return Tested(self, rows[some_rows(len(rows), most, self.rng("rows"))])

    def is_date(self, column: str) -> bool:
        return self.study.comparison.sample.dataset.is_date(column)

    @property
    def is_dredged(self) -> bool:
        return self.model.number >= len(self.study.comparison.named)

    def labels(self, rows: Index) -> list[str]:
        """Rows as the user knows them: by `data.id`, or else as their spreadsheet numbers them."""
        column = self.frame.columns.get(self.study.spec.data.id or "")
        names = ["NA" if column is None else cell_label(column, row) for row in rows]
        sheet = self.model.sample.dataset.table.sheet_rows
        return [
            sheet.name(self.frame.rows[row]) if name == "NA" else name.removeprefix("`").removesuffix("`")
            for name, row in zip(names, rows, strict=True)
        ]


class Tested:
    """Rows that are independent under the model, and few enough to simulate."""

    def __init__(self, fit: Fit, rows: Index) -> None:
        self.fit = fit
        self.rows = rows
        self.n = len(rows)
        self.residuals = fit.independent if self.n == fit.n else fit.independent.take(rows)
        self.quantiles = fit.quantiles[rows]

    @cached_property
    def scores(self) -> Array:
        return normal_scores(self.quantiles)

    @cached_property
    def columns(self) -> Array:
        model = self.fit.model
        return model.problem.mean.columns.block(mean_columns(model), self.rows)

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
    def restored_scores(self) -> Array:
        """`scores` with noise in the directions that fitting has emptied: independent and standard again."""
        scores = self.scores
        if self.fit.family.parameters:  # an estimated dispersion has stretched them to fill the gap
            scores = scores / np.sqrt(np.maximum(scores @ scores / max(self.df_residual, 1), 1))
        return np.asarray(scores + self.fit.rng("restored").standard_normal(len(self.basis)) @ self.basis)

    @cached_property
    def simulated(self) -> Array:
        """(replicates, rows): new responses from the fitted distributions."""
        own = self.residuals
        shape = (max(2, SIMULATED_CELLS // self.n), self.n)
        mean = np.broadcast_to(own.scales[0], shape)
        return own.family.draw(self.fit.rng("simulated"), own.y, mean, *own.scales[1:])
