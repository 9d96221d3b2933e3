"""Whether the groups' effects scatter as a mixed model says: about no curve, and with none far out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from glmflow.arrays import Array, Index
from glmflow.checks import mends
from glmflow.checks.check import check
from glmflow.checks.f_tests import f_test
from glmflow.checks.finding import FEWEST_DF, Finding, Verdict, judge, passed, untested
from glmflow.checks.fit import Fit, is_constant
from glmflow.checks.leverage import mean_columns, orthonormal
from glmflow.checks.mixed import MixedFit, has_groups
from glmflow.checks.pattern import ranks
from glmflow.checks.spread import HIGHEST_LEVERAGE
from glmflow.language.values import Factor
from glmflow.terms.random_effects import RandomPart, same_groups

NOTABLE_SHARE, GRAVE_SHARE = 0.02, 0.1  # of the variance among the groups
DF_FOR_CUBIC = 12  # with fewer, a second column costs a parabola's test too much of its power


class Oddity(NamedTuple):
    p_value: float
    share: float
    meaning: str
    mend: str = ""


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """One drawn effect for each level of a factor, as the response of a regression on the groups."""

    fit: Fit
    part: RandomPart
    effects: Array

    @cached_property
    def _rows(self) -> Index:
        """One of each level."""
        rows = np.zeros(len(self.effects), np.intp)
        rows[self.part.effect.codes] = np.arange(self.fit.n)
        return rows

    def _by_level(self, column: Array) -> Array | None:
        """None if it varies within a level."""
        values = column[self._rows]
        gaps = np.abs(values[self.part.effect.codes] - column)
        return values if gaps.max() <= 1e-9 * np.abs(values).max() else None

    @cached_property
    def _basis(self) -> Array:
        """The directions in which the fixed terms have already emptied the effects."""
        model = self.fit.model
        columns = (self._by_level(model.block.problem.mean.columns.values[j]) for j in mean_columns(model))
        return orthonormal(np.array([np.ones(len(self.effects)), *(c for c in columns if c is not None)]))

    def _unexplained(self, values: Array) -> Array:
        return values - values @ self._basis.T @ self._basis

    @property
    def df(self) -> int:
        return len(self.effects) - len(self._basis)

    def curves(self) -> Iterator[Oddity]:
        group = self.part.group
        for name, column in self.fit.predictors.items():
            if isinstance(column, Factor) or (values := self._by_level(column)) is None:
                continue
            distinct = ranks(values)[1]
            if distinct < 3:
                continue
            # Powers of the values, not of their ranks, which would bend even a straight line.
            line = (values - values.mean()) / values.std()
            bends = np.array([line**2, line**3] if self.df >= DF_FOR_CUBIC else [line**2])
            p_value, share = f_test(self._unexplained(self.effects), self._unexplained(bends), self.df)
            meaning = (
                f"The effects of `{group}` curve with `{name}`, so that relation may need another shape."
            )
            if np.isfinite(p_value):
                yield Oddity(p_value, share, meaning, mends.curved(self.fit, name, distinct))

    def outlier(self) -> Oddity:
        """Bonferroni's test of the largest studentised residual."""
        left = self._unexplained(self.effects)
        leverage = np.einsum("ji,ji->i", self._basis, self._basis)
        shares = np.where(leverage < HIGHEST_LEVERAGE, left**2 / (1 - leverage), 0) / (left @ left)
        level = int(np.argmax(shares))
        share = float(shares[level])
        t = np.sqrt(share * (self.df - 1) / max(1 - share, 1e-15))
        meaning = (
            f"The level `{self.part.levels[level]}` of `{self.part.group}` lies far "
            f"{'above' if left[level] > 0 else 'below'} the others, and makes up {share:.0%} of the variance "
            "among them. Look it up for a slip in the data, or for a predictor that the model lacks."
        )
        return Oddity(float(2 * stdtr(self.df - 1, -t) * len(left)), share, meaning)


@check(title="groups' effects", applies=has_groups, symbol="R²")
def group_effects(fit: Fit) -> Finding:
    """The share of the variance among groups that the clearest curve, or the furthest group, explains.

    The tests are those of a linear model, on one draw of the effects given the data. Unlike the estimated
    effects, these are independent and alike in variance, however unequal or nested the groups:
    Waagepetersen (2006), Scandinavian Journal of Statistics 33, 721-731.
    """
    assert isinstance(fit, MixedFit)
    groupings = [own for own in _groupings(fit) if own.df >= FEWEST_DF and not is_constant(own.effects)]
    oddities = [oddity for own in groupings for oddity in (*own.curves(), own.outlier())]
    if not oddities:
        return untested("the groups are too few, or do not differ")
    found = min(oddities, key=lambda oddity: oddity.p_value)
    p_value = min(1.0, found.p_value * len(oddities))
    if (verdict := judge(p_value, found.share, NOTABLE_SHARE, GRAVE_SHARE)) == Verdict.OK:
        return passed(found.share, p_value, "No sign of a curve or an outlier among them.")
    return Finding(found.share, p_value, verdict, found.meaning, found.mend)


def _adds_to(part: RandomPart, other: RandomPart) -> bool:
    return part.predictor == other.predictor and same_groups(part, other)


def _groupings(fit: MixedFit) -> Iterator[GroupEffects]:
    """What each level adds to an average row. An effect for each row is left to the checks of rows."""
    parts = fit.model.block.random
    for position, part in enumerate(parts):
        is_first = not any(_adds_to(part, earlier) for earlier in parts[:position])
        if not is_first or part.placed or part.effect.levels == fit.n:
            continue
        totals = np.zeros(fit.n)
        for other, b in zip(parts, fit.drawn_effects, strict=True):
            if _adds_to(part, other):
                totals += (b @ other.effect.columns.mean(axis=1))[other.effect.codes]
        effects = np.zeros(part.effect.levels)
        effects[part.effect.codes] = totals
        yield GroupEffects(fit, part, effects)
