"""The seam between a set's ranking and what it is ranked by: an information criterion, or LOO."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.comparison import Comparison
from glmflow.engine.fits import Fits
from glmflow.selection.criteria import akaike_weights, criterion_values
from glmflow.selection.loo import loo_statistics, pointwise_elpd, stacking_weights

LEAST_WEIGHT = 1e-300  # stands for a stacking weight of zero, which has no log


class Scorable(Protocol):
    """What a score reads of a ranking. The arrays have an entry for each candidate, by its number."""

    @property
    def comparison(self) -> Comparison: ...

    @property
    def fits(self) -> Sequence[Fits]: ...

    @property
    def loglik(self) -> Array: ...

    @property
    def df(self) -> Array: ...


class Scoring(ABC):
    """`numbers` are candidates' numbers, and `ranked` are those of a set, from its best down."""

    name: str
    weight_word: str
    by_likelihood: bool  # so that refits can repeat the ranking, and weights follow from differences

    @abstractmethod
    def values(self, ranking: Scorable, numbers: Index, n: int, c_hat: float) -> Array:
        """On the scale of a deviance: the lowest is best. `n` is the set's sample size."""

    @abstractmethod
    def weights(self, ranking: Scorable, ranked: Index, delta: Array) -> Array:
        """They add to 1."""

    @abstractmethod
    def log_weights(self, weights: Array, delta: Array) -> Array:
        """Up to a constant, and finite where the weights underflow."""

    def columns(self, ranking: Scorable, ranked: Index) -> dict[str, Array]:
        """What it adds to the ranking table, for each of `ranked`."""
        return {}


@dataclass(frozen=True)
class InformationCriterion(Scoring):
    name: str
    weight_word = "weight"
    by_likelihood = True

    def values(self, ranking: Scorable, numbers: Index, n: int, c_hat: float) -> Array:
        return criterion_values(self.name, ranking.loglik[numbers], ranking.df[numbers], n, c_hat)

    def weights(self, ranking: Scorable, ranked: Index, delta: Array) -> Array:
        return akaike_weights(delta)

    def log_weights(self, weights: Array, delta: Array) -> Array:
        return -delta / 2


class LeaveOneOut(Scoring):
    name = "LOO"
    weight_word = "stacking weight"
    by_likelihood = False

    def values(self, ranking: Scorable, numbers: Index, n: int, c_hat: float) -> Array:
        return np.asarray(-2 * pointwise_elpd(ranking.comparison, ranking.fits, numbers).sum(axis=1))

    def weights(self, ranking: Scorable, ranked: Index, delta: Array) -> Array:
        return stacking_weights(pointwise_elpd(ranking.comparison, ranking.fits, ranked))

    def log_weights(self, weights: Array, delta: Array) -> Array:
        return np.log(np.maximum(weights, LEAST_WEIGHT))

    def columns(self, ranking: Scorable, ranked: Index) -> dict[str, Array]:
        return loo_statistics(ranking.comparison, ranking.fits, ranked)


def scoring_named(criterion: str) -> Scoring:
    return LeaveOneOut() if criterion == LeaveOneOut.name else InformationCriterion(criterion)
