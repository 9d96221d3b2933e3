"""The seam for `predict.groups: known`: what the rows fitted say of the random part of other rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self, cast

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.random_effect import NewEffect
from glmflow.estimators.bayes.draws import group_draws, posterior_of
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import to_factor
from glmflow.language.interpreter import CONSTANTS
from glmflow.language.syntax import names_in
from glmflow.language.values import Column
from glmflow.terms.random_effects import RandomPart

T_BINS = 40  # of a posterior's draws, that are kriged with one value of a range or a rho


class KnownGroups(ABC):
    """For one block and some new rows: what is added to the mean's predictor, beyond the coefficients."""

    # Whether that includes the residual, so that a row has no further scatter about its predictor.
    holds_residual: ClassVar[bool] = False

    @abstractmethod
    def take(self, rows: Index) -> Self: ...

    @abstractmethod
    def conditional(self, x: Array, mask: Mask) -> tuple[Array, Array]:
        """Its mean and its variance given the data, each (points, rows), were the coefficients `x` known.

        `x` is (points, coefficients), all near one fit, whose `mask` is given.
        """

    @abstractmethod
    def drawn(self, fits: Fits, member: int) -> Array:
        """(draws, rows): its value in each draw of a posterior."""

    @abstractmethod
    def is_new(self) -> list[Mask]:
        """For each random effect, the rows that it leaves out. They are averaged over it, as if new."""


@dataclass(frozen=True, eq=False)
class KnownLevels(KnownGroups):
    """Each row has the effects of its own levels. `effects` are the block's, on the new rows.

    A row in a level that was not fitted has columns of zeros there, and `unseen` marks it.
    """

    block: Block
    effects: list[NewEffect]
    unseen: list[Mask]

    @classmethod
    def on(cls, block: Block, evaluator: Evaluator) -> Self:
        effects = [_on_rows(part, evaluator) for part in block.random]
        return cls(block, [effect for effect, _ in effects], [unseen for _, unseen in effects])

    def take(self, rows: Index) -> Self:
        return type(self)(
            self.block, [one.take(rows) for one in self.effects], [own[rows] for own in self.unseen]
        )

    def conditional(self, x: Array, mask: Mask) -> tuple[Array, Array]:
        from glmflow.engine.mixed.new_rows import conditional_on_rows

        return conditional_on_rows(self.block.problem, x, mask, self.effects)

    def drawn(self, fits: Fits, member: int) -> Array:
        problem, posterior = self.block.problem, posterior_of(fits)
        rng = np.random.default_rng(self.block.context.seed)
        total = np.zeros((posterior.draws.shape[1], len(self.unseen[0])))
        draws = group_draws(problem, posterior.effect_draws[member])
        for new, effect, slots, b in zip(
            self.effects, problem.random, problem.random_slots, draws, strict=True
        ):
            theta = posterior.draws[member, :, slots]
            bins = T_BINS if new.sites is not None and effect.covariance.size > 1 else 1
            for alike in np.array_split(np.argsort(theta[:, -1]), min(bins, len(theta))):
                mean, variance = new.contribution(effect, theta[alike], b[alike])
                total[alike] += mean if new.sites is None else rng.normal(mean, np.sqrt(variance))
        return total

    def is_new(self) -> list[Mask]:
        return self.unseen


def _on_rows(part: RandomPart, evaluator: Evaluator) -> tuple[NewEffect, Mask]:
    """The effect, and the rows that lack it."""
    rows = len(evaluator.frame)
    if part.placed:
        sites, unseen = part.placed.known_sites(evaluator)
        return NewEffect(np.zeros(rows, np.intp), (~unseen)[None].astype(float), sites), unseen
    codes, columns = level_codes(part, evaluator), part.columns_on(evaluator)
    effect = NewEffect(codes.clip(0), np.where(codes < 0, 0, np.nan_to_num(columns)))
    # A row that lacks a slope's value is left to the variance of a new group, which is NaN there.
    return effect, (codes < 0) | np.isnan(columns).any(axis=0)


def level_codes(part: RandomPart, evaluator: Evaluator) -> Index:
    """Each new row's level among those fitted. It is -1 for another, a blank, or a missing column."""
    names = (name.name for variable in part.term.group for name in names_in(variable))
    if not all(name in evaluator.frame.columns or name in CONSTANTS for name in names):
        return np.full(len(evaluator.frame), -1)
    codes = np.zeros(len(evaluator.frame), np.intp)
    labels: list[tuple[str | None, ...]] = [()]
    for variable in part.term.group:
        factor = to_factor(cast(Column, evaluator.unchecked(variable)))
        own = (None, *factor.levels)
        pairs, codes = np.unique(codes * len(own) + factor.codes + 1, return_inverse=True)
        labels = [(*labels[pair // len(own)], own[pair % len(own)]) for pair in pairs.tolist()]
    fitted = {level: code for code, level in enumerate(part.levels)}
    found = [-1 if None in label else fitted.get(":".join(map(str, label)), -1) for label in labels]
    return np.array(found, np.intp)[codes]


def known_groups(block: Block, evaluator: Evaluator) -> KnownGroups | None:
    """None for a model whose rows are independent, so that those fitted say nothing more of others."""
    if block.correlation:
        from glmflow.model.kriging import beside_correlated

        return beside_correlated(block, evaluator)
    if not block.effects_add:
        from glmflow.model.known_curves import KnownCurves

        return KnownCurves.on(block, evaluator)
    return KnownLevels.on(block, evaluator) if block.random else None
