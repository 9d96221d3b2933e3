"""Allowing for several contrasts, in each family of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.inference.means.largest_t import LargestT, tukey
from glmflow.model.uncertainty import Adjustment
from glmflow.model.wald import Unadjusted, critical_value, two_sided_p
from glmflow.spec.means import Adjust

ALIKE_DIGITS = 6  # of two correlations that give one adjustment


@dataclass(frozen=True)
class Bonferroni:
    """For `count` tests. The stepwise methods below define no limits, so they keep these, as in emmeans."""

    count: int

    def p_value(self, statistic: Array, df: Array) -> Array:
        p_value = two_sided_p(statistic, df)
        order = np.argsort(p_value)[: np.count_nonzero(~np.isnan(p_value))]
        p_value[order] = np.minimum(self.of_sorted(p_value[order]), 1)
        return p_value

    def of_sorted(self, p_values: Array) -> Array:
        return self.count * p_values

    def critical_value(self, confidence: float, df: Array) -> Array:
        return critical_value(1 - (1 - confidence) / self.count, df)


class Holm(Bonferroni):
    """Holm (1979)."""

    def of_sorted(self, p_values: Array) -> Array:
        return np.maximum.accumulate((self.count - np.arange(len(p_values))) * p_values)


class FalseDiscoveries(Bonferroni):
    """Benjamini & Hochberg (1995)."""

    def of_sorted(self, p_values: Array) -> Array:
        return np.minimum.accumulate((self.count / np.arange(1, len(p_values) + 1) * p_values)[::-1])[::-1]


BY_COUNT = {"bonferroni": Bonferroni, "holm": Holm, "fdr": FalseDiscoveries}


@dataclass(frozen=True)
class WithinFamilies:
    """The `Adjustment` of a table whose rows fall into equal runs, each adjusted on its own."""

    families: Sequence[Adjustment]

    def p_value(self, statistic: Array, df: Array) -> Array:
        runs = zip(self.families, self._runs(statistic), self._runs(df), strict=True)
        return np.concatenate([family.p_value(own, own_df) for family, own, own_df in runs])

    def critical_value(self, confidence: float, df: Array) -> Array:
        runs = zip(self.families, self._runs(df), strict=True)
        return np.concatenate([family.critical_value(confidence, own) for family, own in runs])

    def _runs(self, values: Array) -> Array:
        return values.reshape(len(self.families), -1)


def adjustment_of(
    method: Adjust,
    families: int,
    is_tested: Mask,
    covariance: Callable[[Index], Array],
    seed: int,
) -> Adjustment:
    """Only the rows that are tested count."""

    def of_family(rows: Index) -> Adjustment:
        if len(rows) < 2:
            return Unadjusted()
        if method == "tukey":
            return tukey(int(np.ceil((1 + np.sqrt(1 + 8 * len(rows))) / 2)))  # the means with so many pairs
        if method in BY_COUNT:
            return BY_COUNT[method](len(rows))
        matrix = covariance(rows)
        sd = np.sqrt(matrix.diagonal())
        return _dunnett(np.round(matrix / sd / sd[:, None], ALIKE_DIGITS).tobytes(), len(rows), seed)

    if method == "none":
        return Unadjusted()
    runs = np.arange(len(is_tested)).reshape(families, -1)
    return WithinFamilies([of_family(rows[is_tested[rows]]) for rows in runs])


@lru_cache(maxsize=16)  # a linear model's correlation is the same for each response, and often each family
def _dunnett(correlation: bytes, count: int, seed: int) -> LargestT:
    rng = np.random.default_rng([seed, *b"dunnett"])
    return LargestT.of_correlated(np.frombuffer(correlation).reshape(count, count), rng)
