"""One fitted candidate, with all that checks, effects and predictions ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.reported import completed, reported_fits
from glmflow.data.sample import Sample
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.families.base import Family, Quantity
from glmflow.language.evaluator import Evaluator
from glmflow.model.expectation import Linked, linked
from glmflow.model.posterior import PosteriorUncertainty
from glmflow.model.uncertainty import Uncertainty
from glmflow.model.wald import WaldUncertainty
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
    other: Problem | None = None  # in place of its block's

    @cached_property
    def candidate(self) -> Candidate:
        return self.block.members.candidate(self.member)

    @property
    def problem(self) -> Problem:
        return self.other or self.block.problem

    def on(self, problem: Problem) -> "FittedModel":
        """With the same coefficients, in another problem: one of other rows, or its tangent."""
        return self if problem is self.problem else replace(self, other=problem)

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

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return uncertainty_of(self.block, self.fit, 0)

    @property
    def root(self) -> Array:
        """(coefficients, any): the covariance is root @ root.T."""
        return self.uncertainty.root

    @cached_property
    def group_effects(self) -> list[tuple[Array, Array]]:
        """For each random effect, the (levels, effects) conditional modes and their standard deviations."""
        return self.uncertainty.group_effects() if self.problem.random else []

    @cached_property
    def etas(self) -> list[Array]:
        """The linear predictors in the rows fitted, with each group's estimated effects."""
        mean, *others = self.problem.predictors
        pairs = zip(self.problem.random, self.group_effects, strict=True)
        effects = [effect.contribution(modes) for effect, (modes, _) in pairs]
        return [mean.with_effects(self.x, effects), *(own.at(self.x) for own in others)]

    @cached_property
    def scales(self) -> list[Array]:
        """The same as the family takes them."""
        with np.errstate(all="ignore"):
            return self.problem.likelihood.scales(*self.etas)

    def simulate(self, rng: np.random.Generator, count: int, x: Array | None = None) -> Array:
        """(count, rows) new responses, with new random effects. `x` may give each its own coefficients."""
        problem = self.problem
        x = np.broadcast_to(self.x if x is None else x, (count, problem.size))
        others = [own.at(x) for own in problem.predictors[1:]]
        added = []
        for effect, slots in zip(problem.random, problem.random_slots, strict=True):
            added.append(effect.contribution(effect.drawn(x[:, slots], rng)))
        mean = problem.mean.with_effects(x, added)
        if problem.correlation:
            from glmflow.engine.gls.rows import drawn_responses

            return drawn_responses(problem, x, mean, rng)
        mean = problem.likelihood.inside(mean, problem.y)
        return self.family.draw(rng, problem.y, *problem.likelihood.scales(mean, *others))

    def predictors_on(self, evaluator: Evaluator) -> tuple[Predictor, ...]:
        return self.block.predictors_on(evaluator, np.array([self.member]))

    def linked(self, predictors: Sequence[Predictor], quantity: Quantity | None = None) -> Linked:
        """The expected response at these rows, or another `quantity`, with random effects at zero."""
        return linked(self.uncertainty, np.array([self.member]), predictors, quantity)


def uncertainty_of(block: Block, fits: Fits, position: int | slice = slice(None)) -> Uncertainty:
    """Of one of a block's fits or, with a first axis of fits, of all."""
    kind = WaldUncertainty if fits.posterior is None else PosteriorUncertainty
    return kind(block, fits, position)


def with_roots(ranking: Ranking, index: int, members: Index, *, complete: bool = False) -> Fits:
    """The fits of some members of a block, with covariances that allow for a given c_hat.

    Those that the ranking left provisional stay so, unless they are to be `complete`.
    """
    block = ranking.comparison.blocks[index]
    ranked = fits = ranking.fits[index].take(members)
    if fits.roots is None:
        start = np.where(fits.usable[:, None], fits.coefficients, 0)
        fits = reported_fits(block, Batch(fits.masks, start=start), roots=True)
    if fits.provisional is not None and ranked.provisional is not None:
        wanted = fits.provisional & (complete | ~ranked.provisional)
        if wanted.any():
            fits.put(wanted, completed(block, fits.take(wanted)))
    assert fits.roots is not None
    factor = ranking.variance_factor
    return replace(fits, roots=fits.roots * np.sqrt(factor), variances=fits.variances * factor)


def fitted_model(ranking: Ranking, number: int) -> FittedModel:
    comparison = ranking.comparison
    index, member = comparison.locate(number)
    fit = with_roots(ranking, index, np.array([member]), complete=True)
    return FittedModel(
        comparison.name_of(number), number, comparison.blocks[index], member, fit, comparison.sample
    )
