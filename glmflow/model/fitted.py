"""One fitted candidate, with all that checks, effects and predictions ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.candidate import Candidate
from glmflow.data.sample import Sample
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.estimators.bayes.draws import posterior_of
from glmflow.families.base import Family
from glmflow.language.evaluator import Evaluator
from glmflow.model.expectation import Linked, Quantity, linked
from glmflow.selection.ranking import Ranking
from glmflow.terms.design import Layout


@dataclass(frozen=True, eq=False)
class FittedModel:
    """`fit` has one row, over the whole pool of its block. Its `roots` allow for a given c_hat."""

    name: str
    number: int
    block: Block
    member: int
    fit: Fits
    sample: Sample

    @cached_property
    def candidate(self) -> Candidate:
        return self.block.members.candidate(self.member)

    @property
    def problem(self) -> Problem:
        return self.block.problem

    @property
    def family(self) -> Family:
        return self.block.family

    @property
    def layout(self) -> Layout:
        return self.block.layout(self.member)

    @property
    def x(self) -> Array:
        return np.asarray(self.fit.coefficients[0])

    @property
    def mask(self) -> Mask:
        return np.asarray(self.fit.masks[0])

    @property
    def root(self) -> Array:
        assert self.fit.roots is not None
        return np.asarray(self.fit.roots[0])

    @property
    def draws(self) -> Array | None:
        return None if self.fit.posterior is None else self.fit.posterior.draws[0]

    @cached_property
    def group_effects(self) -> list[tuple[Array, Array]]:
        """For each random effect, the (levels, effects) conditional modes and their standard deviations."""
        if not self.problem.random:
            return []
        if self.draws is not None:
            from glmflow.estimators.bayes.draws import group_draws

            effects = group_draws(self.problem, posterior_of(self.fit).effect_draws[0])
            return [(draws.mean(axis=0), draws.std(axis=0, ddof=1)) for draws in effects]
        from glmflow.engine.mixed.modes import conditional_modes

        return conditional_modes(self.problem, self.fit)

    @cached_property
    def etas(self) -> list[Array]:
        """The linear predictors in the rows fitted, with each group's estimated effects."""
        mean, *others = self.problem.etas(self.x)
        for effect, (modes, _) in zip(self.problem.random, self.group_effects, strict=True):
            mean = mean + effect.contribution(modes)
        return [mean, *others]

    @cached_property
    def scales(self) -> list[Array]:
        """The same as the family takes them."""
        with np.errstate(all="ignore"):
            return self.problem.likelihood.scales(*self.etas)

    def simulate(self, rng: np.random.Generator, count: int, x: Array | None = None) -> Array:
        """(count, rows) new responses, with new random effects. `x` may give each its own coefficients."""
        problem = self.problem
        x = np.broadcast_to(self.x if x is None else x, (count, problem.size))
        mean, *others = problem.etas(x)
        for effect, slots in zip(problem.random, problem.random_slots, strict=True):
            effects = (
                rng.standard_normal((count, effect.levels, len(effect.columns)))
                @ effect.factor(x[:, slots]).mT
            )
            mean += effect.contribution(effects)
        mean = problem.likelihood.inside(mean, problem.y)
        return self.family.draw(rng, problem.y, *problem.likelihood.scales(mean, *others))

    def predictors_on(self, evaluator: Evaluator) -> tuple[Predictor, ...]:
        return self.block.predictors_on(evaluator, np.array([self.member]))

    def linked(
        self,
        predictors: Sequence[Predictor],
        quantity: Quantity | None = None,
        evaluator: Evaluator | None = None,
    ) -> Linked:
        """The expected response at these rows, or another `quantity`, with random effects at zero."""
        return linked(self.block, np.array([self.member]), self.fit, predictors, quantity, evaluator).first()


def with_roots(ranking: Ranking, index: int, members: Index) -> Fits:
    """The fits of some members of a block, with covariances that allow for a given c_hat."""
    fits = ranking.fits[index].take(members)
    if fits.roots is None:
        start = np.where(fits.usable[:, None], fits.coefficients, 0)
        fits = ranking.comparison.blocks[index].solve(Batch(fits.masks, start=start), roots=True)
    assert fits.roots is not None
    factor = ranking.variance_factor
    return replace(fits, roots=fits.roots * np.sqrt(factor), variances=fits.variances * factor)


def fitted_model(ranking: Ranking, number: int) -> FittedModel:
    comparison = ranking.comparison
    index, member = comparison.locate(number)
    fit = with_roots(ranking, index, np.array([member]))
    return FittedModel(
        comparison.name_of(number), number, comparison.blocks[index], member, fit, comparison.sample
    )
