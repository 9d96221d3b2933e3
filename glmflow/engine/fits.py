"""What the engine gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum

import numpy as np

from glmflow.arrays import Array, Index, Mask


class Ending(IntEnum):
    """How a fit ended. Up to SEPARATED, its log-likelihood is the maximum or the supremum."""

    CONVERGED = 0
    BOUNDARY = 1  # a parameter outside the mean ran to the end of its range
    EDGE = 2  # a fitted mean lies at the end of the link's range
    SEPARATED = 3  # a coefficient of the mean is infinite
    NOT_CONVERGED = 4
    NO_START = 5  # no coefficients keep every mean in range
    EXACT = 6  # the residuals are zero, so the density is unbounded


@dataclass(frozen=True, eq=False)
class Fits:
    """The fits of a batch. Every array has one row for each member.

    `extras` holds what only some solvers give. The rest of the package knows of these:

    - `df`: the parameters that a criterion counts, where that is not one for each estimate
    - `mean_df`: the same for the mean alone
    - `wald_df` (members, coefficients): Satterthwaite's degrees of freedom
    - `responses` (members, rows): the values that each was fitted to, where they are not the problem's
    - `draws` (members, draws, coefficients): a sample from the posterior
    """

    masks: Mask  # what was estimated, once aliased columns were dropped
    coefficients: Array  # one that is infinite in the limit holds the large value that it reached
    variances: Array  # inf for those; 0 for a coefficient that was not estimated
    loglik: Array
    endings: Index
    roots: Array | None = None  # (members, coefficients, any): the covariance is root @ root.T
    limits: Array | None = None  # with `roots`, in that shape: the directions in which the fit ran away
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.loglik)

    @property
    def usable(self) -> Mask:
        return self.endings <= Ending.SEPARATED

    @property
    def df(self) -> Array:
        return np.asarray(self.extras["df"] if "df" in self.extras else self.masks.sum(axis=1), dtype=float)

    def mean_df(self, mean: slice) -> Array:
        """The parameters of the mean, whose coefficients are `mean`."""
        return np.asarray(self.extras.get("mean_df", self.masks[:, mean].sum(axis=1)), dtype=float)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None} | self.extras

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Fits":
        extras = {name: array for name, array in arrays.items() if name not in _ARRAYS}
        return Fits(**{name: arrays[name] for name in _ARRAYS if name in arrays}, extras=extras)

    def take(self, members: Index | Mask | slice) -> "Fits":
        return Fits.from_arrays({name: array[members] for name, array in self.arrays().items()})

    def put(self, members: Index | Mask | slice, other: "Fits") -> None:
        own = self.arrays()
        for name, array in other.arrays().items():
            if name in own:
                own[name][members] = array

    @staticmethod
    def blank(members: int, size: int, roots: bool) -> "Fits":
        return Fits(
            np.zeros((members, size), bool),
            np.zeros((members, size)),
            np.zeros((members, size)),
            np.full(members, np.nan),
            np.full(members, Ending.NO_START, np.intp),
            np.zeros((members, size, size)) if roots else None,
            np.zeros((members, size, size)) if roots else None,
        )

    @staticmethod
    def join(parts: Sequence["Fits"]) -> "Fits":
        if len(parts) == 1:
            return parts[0]
        arrays = [part.arrays() for part in parts]
        return Fits.from_arrays({name: np.concatenate([own[name] for own in arrays]) for name in arrays[0]})


_ARRAYS = [entry.name for entry in fields(Fits) if entry.name != "extras"]
