"""Residuals where some values are censored, so that a value less its mean says nothing."""

from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.checks.residuals import TINY, Residuals
from glmflow.engine.problem import Problem


def residuals_of(problem: Problem, x: Array) -> Residuals:
    """At the coefficients `x`, with random effects at zero."""
    if not problem.likelihood.family.has_row_distribution:
        return HazardResiduals.at(problem, x)
    kind = Residuals if problem.y.limits is None else CensoredResiduals
    return kind(problem.likelihood, problem.y, problem.etas(x))


class CensoredResiduals(Residuals):
    """A row counts by its score and its observed information. Of a normal value seen, these are the usual."""

    has_even_variance = False

    @cached_property
    def _score_and_information(self) -> tuple[Array, Array]:
        _, first, second = self.likelihood.derivatives(self.y, *self.etas)
        return first[0], -second[0, 0]

    @cached_property
    def working_weights(self) -> Array:
        return np.maximum(self._score_and_information[1], TINY)

    @cached_property
    def standardised(self) -> Array:
        return np.asarray(self._score_and_information[0] / np.sqrt(self.working_weights))


class HazardResiduals(CensoredResiduals):
    """Of Cox's model. The score is the martingale residual, and the quantiles those of Cox & Snell (1968).

    `hazards` holds what each row had met before its time, through it, and as Efron's ties count that.
    """

    hazards: Array

    @staticmethod
    def at(problem: Problem, x: Array) -> "HazardResiduals":
        from glmflow.engine.partial_likelihood import at_estimates

        partial, risks = at_estimates(problem, x[None])
        through = partial.cumulative_hazards(risks)
        before = through - risks.terms.summing @ (risks.terms.weights / risks.totals)
        met = [partial.sets.of_rows(own) * np.exp(risks.log_risks) for own in (before, through)]
        residuals = HazardResiduals(problem.likelihood, problem.y, problem.etas(x))
        residuals.hazards = np.hstack([*met, partial.expected_events(risks)]).T
        return residuals

    def take(self, rows: Index) -> "HazardResiduals":
        taken = HazardResiduals(self.likelihood, self.y.take(rows), [self.etas[0][rows]])
        taken.hazards = self.hazards[:, rows]
        return taken

    @cached_property
    def _score_and_information(self) -> tuple[Array, Array]:
        return ~self.y.is_censored - self.hazards[2], self.hazards[2]

    @cached_property
    def interval(self) -> tuple[Array, Array]:
        before, through = -np.expm1(-np.maximum(self.hazards[:2], 0))
        return np.where(self.y.is_censored, through, before), np.where(self.y.is_censored, 1, through)
