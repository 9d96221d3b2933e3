"""The seam for a correlation R among levels: times, places or species. `terms/covariance/` has the kinds.

The same object correlates a random effect's levels, or the residuals themselves. R has at most one
parameter. It is searched as `t`, on a scale where the likelihood is nearly quadratic, and between `bounds`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from glmflow.arrays import Array, Index, Mask

# Guesses at one evaluation of a random effect's likelihood, which only cut work into shards.
LEVEL_SECONDS = 5e-7
CUBE_SECONDS = 1.5e-10
BLOCK_SECONDS = 5e-5


class Sites(NamedTuple):
    """Where some rows or levels lie."""

    blocks: Index  # each one's series or group; -1 is one that was not fitted
    coordinates: Array  # (dimensions, sites)

    def take(self, chosen: Index | slice) -> "Sites":
        return Sites(self.blocks[chosen], self.coordinates[:, chosen])


class Root(ABC):
    """A square matrix L with L L' = R. It acts on the last axis of `values`, which runs over the levels."""

    log_determinant: float  # of R; NaN where rounding leaves R singular

    @abstractmethod
    def times(self, values: Array, *, transposed: bool = False) -> Array:
        """L times `values`: independent draws become correlated ones."""

    @abstractmethod
    def solve(self, values: Array, *, transposed: bool = False) -> Array:
        """L's inverse times `values`, which whitens them."""

    @abstractmethod
    def innovations(self, values: Array) -> tuple[Array, Array]:
        """For (any, levels): what the levels before each leave of it, over the sd of that; and those sds.

        This whitens too, and each result belongs to its own level.
        """

    def precision_times(self, values: Array) -> Array:
        """R's inverse times `values`."""
        return self.solve(self.solve(values), transposed=True)


class Kriging(NamedTuple):
    """A value at each new site is `weights` times those of the levels, plus noise of this `variance`."""

    weights: Any  # (sites, levels), dense or one of SciPy's sparse arrays
    variance: Array


class PriorScale(NamedTuple):
    """The parameter as a prior is stated for it, so that the default does not depend on the data's units."""

    name: str
    low: float
    high: float
    typical: float  # where there is no upper limit
    of: Callable[[Array], Array]  # from t
    t_at: Callable[[Array], Array]


class Correlation(ABC):
    """Levels are sorted by block, and those of different blocks are independent."""

    name: ClassVar[str]  # as in a spec
    has_sparse_kriging: ClassVar[bool] = False
    kind: str
    sites: Sites

    @property
    def levels(self) -> int:
        return len(self.sites.blocks)

    @property
    def blocks(self) -> Index:
        return self.sites.blocks

    @property
    def variances(self) -> Array:
        """R's diagonal, which does not depend on `t`. Its mean is 1."""
        return np.ones(self.levels)

    @property
    def start(self) -> float:
        """A `t` from which to search."""
        return float(self.grid(3)[1])

    @property
    def is_rough(self) -> bool:
        """Whether the likelihood often has several maxima in `t`, however many the levels."""
        return False

    @property
    @abstractmethod
    def parameter(self) -> str | None:
        """The name under which `t` is reported. Without one, every `t` gives the same R."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """Of `t`. Where a parameter has no limit of its own, R has all but stopped changing there."""

    @property
    @abstractmethod
    def independent_at(self) -> float | None:
        """The `t` at which R is the identity: one of `bounds`, unless it lies between them."""

    @abstractmethod
    def grid(self, count: int) -> Array:
        """Rising values of `t`, over those that the levels could tell apart."""

    @abstractmethod
    def reported(self, t: Array) -> Array:
        """The parameter in the data's own units. It rises with `t`."""

    @abstractmethod
    def root(self, t: float) -> Root: ...

    @abstractmethod
    def between(self, t: float, sites: Sites) -> Array:
        """(sites, levels): the covariances, on R's scale."""

    @abstractmethod
    def take(self, levels: Index) -> Self:
        """Among some `levels`, in rising order. Each `t` keeps its meaning."""

    @property
    def attains_bounds(self) -> bool:
        """Whether its `bounds` are values of the parameter, and not stand-ins for limits."""
        return False

    def in_other_terms(self, t: Array) -> dict[str, Array]:
        """What else is reported of the parameter, by name."""
        return {}

    def halves(self, levels: Index) -> Mask:
        """Cuts some `levels`, in rising order, into two sets of neighbours. One is empty if they coincide."""
        coordinates = self.sites.coordinates[:, levels]
        widest = coordinates[np.ptp(coordinates, axis=1).argmax()]
        middle = np.median(widest)
        return np.asarray(widest < middle if middle > widest.min() else widest > middle)

    def contains(self, kind: str) -> bool:
        """Whether, at one of its `bounds`, it is this other kind of the same structure."""
        return False

    def with_copies(self, levels: Index) -> Self:
        """As `take`, where level l + k * `levels` is a copy of l, in a block that is a copy of its own."""
        copies, levels = np.divmod(levels, self.levels)
        if not copies.any():
            return self.take(levels)
        sites = self.sites.take(levels)
        return self.at(sites._replace(blocks=sites.blocks + copies * (self.blocks[-1] + 1)))

    def at(self, sites: Sites) -> Self:
        """Among other sites, which are distinct and sorted. Each `t` keeps its meaning."""
        raise NotImplementedError(f"`{self.name}` has only the levels that it was made for")

    def can_add(self, sites: Sites, t: float) -> bool:
        """Whether these sites can be among those of `at`, at a cost that is linear in their number."""
        return False

    @cached_property
    def stacks(self) -> list[Index]:
        """The levels of all blocks of one size, as (blocks, size), for each size."""
        _, firsts, sizes = np.unique(self.blocks, return_index=True, return_counts=True)
        return [firsts[sizes == size][:, None] + np.arange(size) for size in np.unique(sizes)]

    def matrices(self, t: float) -> list[Array]:
        """R's blocks: for each of `stacks`, (blocks, size, size)."""
        parts = ([self.take(levels) for levels in stack] for stack in self.stacks)
        return [np.array([part.between(t, part.sites) for part in own]) for own in parts]

    @property
    def prior_scale(self) -> PriorScale:
        raise NotImplementedError(f"in a formula, `{self.name}` has no parameter")

    @property
    def seconds(self) -> float:
        return LEVEL_SECONDS * self.levels

    @property
    def cells(self) -> int:
        """Roughly what a random effect's precision and its factors hold."""
        return 10 * self.levels

    def drawing_root(self, t: float) -> Root:
        """A root of a random effect's R, which exists at every `t`."""
        return self.root(t)

    def variances_at(self, sites: Sites) -> Array:
        return np.ones(len(sites.blocks))

    def kriging(self, t: float, sites: Sites) -> Kriging:
        """The best linear predictor at new `sites`. Cressie (1993), Statistics for Spatial Data, 3.4.5."""
        covariances = self.between(t, sites)
        weights = self.drawing_root(t).precision_times(covariances)
        return Kriging(weights, np.maximum(self.variances_at(sites) - np.vecdot(weights, covariances), 0))


class Transitions(NamedTuple):
    """Each node is `a` times its parent, plus noise of variance `v`. The slopes are by `t`."""

    a: Array
    v: Array
    a_slope: Array
    v_slope: Array


class MarkovCorrelation(Correlation):
    """Levels are nodes of a forest, whose precision is as sparse as the forest itself."""

    @property
    @abstractmethod
    def parents(self) -> Index:
        """Of every node, or -1. Some nodes may be no level, as a tree's ancestors are not."""

    @property
    def nodes(self) -> Index:
        """Each level's."""
        return np.arange(self.levels)

    @abstractmethod
    def transitions(self, t: float) -> Transitions: ...


class DenseCorrelation(Correlation):
    """Each block of R is a full matrix."""

    @property
    @abstractmethod
    def jitter(self) -> float:
        """What R's diagonal needs added, as a random effect's, for its inverse to be worth computing."""

    @property
    def cells(self) -> int:
        return 2 * sum(stack.size * stack.shape[1] for stack in self.stacks)

    @property
    def seconds(self) -> float:
        return sum(len(stack) * (stack.shape[1] ** 3 * CUBE_SECONDS + BLOCK_SECONDS) for stack in self.stacks)

    @abstractmethod
    def slopes(self, t: float) -> list[Array]:
        """The derivatives of `matrices` by `t`."""
