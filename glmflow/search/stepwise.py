"""Stepwise selection, as `MASS::stepAIC` (Venables & Ripley 2002, Modern Applied Statistics with S, 6.8)."""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.lattice import Rules
from glmflow.search.bounds import SOLVER_SLACK
from glmflow.search.duality import DualBound, has_dual_bound
from glmflow.search.space import SubsetSpace
from glmflow.spec.subset_keys import Direction

LEAST_GAIN = 1e-7  # a step must lower the criterion by more than rounding could
FIRST_FITS = 2  # of the moves with the lowest bounds, which usually rule out the rest


def start_of(rules: Rules, direction: Direction) -> Mask:
    return rules.fixed.copy() if direction == "forward" else np.ones(len(rules.fixed), bool)


class Stepwise:
    """Takes the one step that lowers the criterion most, until none does."""

    def __init__(self, space: SubsetSpace, direction: Direction) -> None:
        self.space = space
        self.direction = direction
        self._dual = None
        is_cheap = direction != "forward" or 3 * space.problem.size < len(space.problem.y)
        if is_cheap and space.problem.plain and has_dual_bound(space):
            is_whole = (space.whole.masks[0] | ~space.columns).all()
            self._dual = DualBound(space, space.whole.coefficients[0]) if is_whole else None

    def path(self, done: Callable[[], None] = lambda: None) -> tuple[Mask, float]:
        """(steps, terms), from the start, and the criterion at the end."""
        path = [start_of(self.space.rules, self.direction)]
        value = float(self._values(np.array(path))[0])
        while step := self._next(path, value):
            path.append(step[0])
            value = step[1]
            done()
        return np.array(path), value

    def _next(self, path: list[Mask], value: float) -> tuple[Mask, float] | None:
        here = path[-1]
        moves = here ^ np.eye(len(here), dtype=bool)
        may_move = {"both": here | ~here, "backward": here, "forward": ~here}[self.direction]
        is_new = ~(moves[:, None] == np.array(path)).all(axis=2).any(axis=1)
        chosen = may_move & is_new & self.space.rules.allows(moves)
        moves, is_drop = moves[chosen], here[chosen]
        sizes = self.space.masks(np.vstack([here, moves])).sum(axis=1)
        is_idle = sizes[1:] == sizes[0]
        # A term that has no column of its own goes first, unless the rows are what is lacking.
        if (is_idle & is_drop).any() and sizes[0] < len(self.space.problem.y):
            return moves[is_idle & is_drop][-1], value
        moves, sizes = moves[~is_idle], sizes[1:][~is_idle]
        values = self._least_values(moves, sizes)
        is_fitted = np.zeros(len(moves), bool)
        quota = len(moves) if self._dual is None else FIRST_FITS
        while len(open_ := np.flatnonzero(~is_fitted & (values < values[is_fitted].min(initial=value)))):
            lowest = open_[np.argsort(values[open_], kind="stable")[:quota]]
            tried = np.union1d(lowest, open_[np.isneginf(values[open_])])
            values[tried] = self._values(moves[tried])
            is_fitted[tried] = True
            quota = len(moves)
        values[~is_fitted] = np.inf
        if not values.min(initial=np.inf) < value - LEAST_GAIN:
            return None
        return moves[np.argmin(values)], float(values.min())

    def _values(self, present: Mask) -> Array:
        return self.space.criterion.of(self.space.fit(present))

    def _least_values(self, moves: Mask, df: Array) -> Array:
        """Lower bounds on their criteria, by which most moves need no fit."""
        if self._dual is None or not len(moves):
            return np.full(len(moves), -np.inf)
        bounds = self._dual.logliks(self._dual.quadratic.restricted(moves)[0])
        return self.space.criterion.values(np.nan_to_num(bounds, nan=np.inf) + SOLVER_SLACK, df)
