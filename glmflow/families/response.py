"""The observed response, with the functions of it that every iteration would otherwise recompute."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from glmflow.arrays import Array, Index, Mask


@dataclass(frozen=True, eq=False)
class Response:
    """`values` is (rows,), or (members, rows) where each member of a batch has a response of its own.

    With `trials`, the values are successes. `precision` divides each row's variance.
    """

    values: Array
    trials: Array | None = None
    precision: Array | None = None

    def __len__(self) -> int:
        return int(self.values.shape[-1])

    def take(self, rows: slice | Index | Mask) -> "Response":
        trials, precision = (None if x is None else x[rows] for x in (self.trials, self.precision))
        return Response(self.values[..., rows], trials, precision)

    def with_values(self, values: Array) -> "Response":
        return replace(self, values=values)

    @property
    def size(self) -> Array | float:
        return 1.0 if self.trials is None else self.trials

    @cached_property
    def observed(self) -> Array:
        """What the mean predicts: the values, or the proportion of successes."""
        return self.values if self.trials is None else self.values / self.trials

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
    def zeros(self) -> "Response":
        """A zero in every row."""
        return ZERO if self.trials is None else Response(np.zeros(self.trials.shape), self.trials)

    @cached_property
    def of_trials(self) -> "Response":
        """The trials as values, for `over`."""
        return Response(np.atleast_1d(self.size))

    @cached_property
    def log_factorial(self) -> Array:
        return np.asarray(gammaln(self.values + 1))

    @cached_property
    def log_choose(self) -> Array:
        failures = self.size - self.values
        return np.asarray(gammaln(self.size + 1) - self.log_factorial - gammaln(failures + 1))

    @cached_property
    def _distinct(self) -> tuple[Array, Index]:
        distinct, position = np.unique(self.values, return_inverse=True)
        return distinct, position.reshape(self.values.shape)

    def over(self, function: Callable[..., tuple[Array, ...]], *s: Array) -> tuple[Array, ...]:
        """`function(values, *s)`, computed on the distinct values alone when no `s` varies by row."""
        if any(np.shape(x)[-1:] != (1,) for x in s):
            return function(self.values, *s)
        distinct, position = self._distinct
        results = function(distinct, *s)
        if position.ndim == 1:
            return tuple(result.take(position, axis=-1) for result in results)
        return tuple(np.take_along_axis(np.atleast_2d(result), position, axis=-1) for result in results)


ZERO = Response(np.zeros(1))  # for the probability of a zero in every row
