"""The observed response, with the functions of it that every iteration would otherwise recompute."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from glmflow.arrays import Array, Index, Mask
from glmflow.families.links import Curve
from glmflow.families.rising import Counts


@dataclass(frozen=True, eq=False)
class Response:
    """`values` is (rows,), or (members, rows) where each member of a batch has a response of its own.

    With `trials`, the values are successes. `precision` divides each row's variance.
    A value is censored if it has reached its row's entry of `limits`: from below if `side` is 1, and from
    above if it is -1. A partial likelihood compares rows only within `strata`.
    """

    values: Array
    trials: Array | None = None
    precision: Array | None = None
    limits: Array | None = None
    side: int = 1
    strata: Index | None = None

    def __len__(self) -> int:
        return int(self.values.shape[-1])

    def take(self, rows: slice | Index | Mask) -> "Response":
        trials, precision, limits = (
            None if x is None else x[rows] for x in (self.trials, self.precision, self.limits)
        )
        strata = None if self.strata is None else self.strata[rows]
        return Response(self.values[..., rows], trials, precision, limits, self.side, strata)

    def with_values(self, values: Array) -> "Response":
        return replace(self, values=values)

    @property
    def size(self) -> Array | float:
        return 1.0 if self.trials is None else self.trials

    @property
    def typical_size(self) -> float | None:
        """The median of the trials or of the precisions, as one that occurs."""
        sizes = self.precision if self.trials is None else self.trials
        return None if sizes is None else float(np.quantile(sizes, 0.5, method="lower"))

    @cached_property
    def observed(self) -> Array:
        """What the mean predicts: the values, or the proportion of successes."""
        return self.values if self.trials is None else self.values / self.trials

    @cached_property
    def is_censored(self) -> Mask:
        if self.limits is None:
            return np.zeros(self.values.shape, bool)
        return self.side * self.values >= self.side * self.limits

    @cached_property
    def log(self) -> Array:
        return np.log(self.values)

    @cached_property
    def log_complement(self) -> Array:
        return np.log1p(-self.values)

    @cached_property
    def without_zeros(self) -> "Response":
        """With a stand-in for each zero that lies in the support of every density."""
        return self.with_values(np.where(self.values == 0, 0.5, self.values))

    @cached_property
    def without_ends(self) -> "Response":
        """With that stand-in for each one too."""
        return self.with_values(np.where(self.values == 1, 0.5, self.without_zeros.values))

    @cached_property
    def zeros(self) -> "Response":
        """A zero in every row."""
        if self.trials is None and self.precision is None:
            return ZERO
        return self.with_values(np.zeros(len(self)))

    def times_precision(self, x: Array) -> Array:
        return x if self.precision is None else x * self.precision

    def plus_log_precision(self, x: Array, power: int = 1) -> Array:
        """The log of exp(x) times each row's precision to this power."""
        return x if self.precision is None else x + power * np.log(self.precision)

    @cached_property
    def of_trials(self) -> "Response":
        """The trials as values, for `rising_ratio`."""
        return Response(np.atleast_1d(self.size))

    @cached_property
    def log_factorial(self) -> Array:
        return np.asarray(gammaln(self.values + 1))

    @cached_property
    def log_choose(self) -> Array:
        failures = self.size - self.values
        return np.asarray(gammaln(self.size + 1) - self.log_factorial - gammaln(failures + 1))

    @cached_property
    def _counts(self) -> Counts:
        return Counts(self.values)

    def rising_ratio(self, log_theta: Array) -> Curve:
        """`log_rising_ratio` of the values."""
        return self._counts.rising_ratio(log_theta)


ZERO = Response(np.zeros(1))  # for the probability of a zero in every row
