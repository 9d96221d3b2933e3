"""A correlation among the residuals, as the engine is given it."""

from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.correlation import Correlation, Root

KEPT_CELLS = (
    2**23
)  # of the latest roots, which other candidates would factorise again; fresh memory costs too
LEAST_CELLS = 2**18  # what any root is taken to hold, so that small ones do not pile up

_latest: OrderedDict[tuple[Correlation, float], tuple[Root, int]] = OrderedDict()


@dataclass(frozen=True, eq=False)
class ResidualCorrelation:
    """Each row is one level of `structure`. Its parameter t, if it has one, is the last coefficient."""

    codes: Index
    structure: Correlation

    @property
    def size(self) -> int:
        return int(self.structure.parameter is not None)

    @cached_property
    def rows(self) -> Index:
        """The row of each level."""
        return np.argsort(self.codes)

    def take(self, rows: Index, copies: Index | int = 0) -> "ResidualCorrelation":
        """On `rows`. Those that repeat must be in different `copies`, which are independent."""
        levels, codes = np.unique(self.codes[rows] + len(self.codes) * copies, return_inverse=True)
        assert len(levels) == len(codes), "two rows at one position would have the same residual"
        return ResidualCorrelation(codes, self.structure.with_copies(levels))

    def t_of(self, x: Array) -> float:
        """Among one fit's coefficients."""
        return float(x[-1]) if self.size else 0.0

    def root(self, t: float) -> Root:
        """L, over the levels, with L L' the correlation matrix R."""
        key = self.structure, t
        if key not in _latest:
            while _latest and sum(cells for _, cells in _latest.values()) + self._cells > KEPT_CELLS:
                _latest.popitem(last=False)
            _latest[key] = self.structure.root(t), self._cells
        _latest.move_to_end(key)
        return _latest[key][0]

    @cached_property
    def _cells(self) -> int:
        """At most, since series and trees need no dense blocks."""
        return max(int(np.sum(np.bincount(self.structure.blocks) ** 2)), LEAST_CELLS)

    def whitened(self, t: float, values: Array) -> Array:
        """(..., rows) that are independent, where `values` have this correlation."""
        return self.root(t).solve(values[..., self.rows])[..., self.codes]

    def coloured(self, t: float, values: Array) -> Array:
        """The inverse of `whitened`."""
        return self.root(t).times(values[..., self.rows])[..., self.codes]
