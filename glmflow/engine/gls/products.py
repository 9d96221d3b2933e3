"""All that any candidate needs of the rows: U'V^-1 U and log det(V), for a basis U of every column and y."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array, slices
from glmflow.engine.gls.interpolation import Interpolant
from glmflow.engine.problem import Problem

if TYPE_CHECKING:
    from glmflow.engine.gls.effects import BlockColumns, EffectColumns

POINT_CELLS = 2**20  # points times entries worked on at once: more saves calls, and leaves the cache
KEPT_CELLS = 2**22  # of exact products, which refits and other pieces of a dredge ask for again
TOLERANCE = 1e-4  # of the log-likelihood, for a panel's last coefficient; its error is some times less
PANEL_WIDTH = 1.0  # in t
LARGEST_LOG_SD = 30  # from the rows' average: beyond it their products would overflow


class Products(NamedTuple):
    gram: Array  # (points, basis, basis)
    log_determinant: Array


class CrossProducts:
    """Of one problem. Its rows are in the structure's order, and divided by their known relative sds."""

    def __init__(self, problem: Problem) -> None:
        assert problem.correlation is not None
        self.correlation = problem.correlation
        rows = self.correlation.rows
        mean, spread = problem.predictors
        y = problem.y
        target = problem.likelihood.family.least_squares_target(y)
        assert target is not None
        known = y.plus_log_precision(-2 * spread.at(np.zeros(problem.size)) + np.zeros(len(y)))[rows] / -2
        self.mean_known = float(known.mean())
        row_scale = np.exp(self.mean_known - known)
        columns = np.vstack([mean.columns.values, target - mean.at(np.zeros(problem.size))])
        basis, coordinates = np.linalg.qr((columns[:, rows] * row_scale).T)
        self.basis = np.ascontiguousarray(basis.T)
        self.coordinates = coordinates  # (basis, the mean's columns and then y)
        self.log_jacobian = -float(target.sum()) if problem.likelihood.family.models_logarithm else 0.0

        self._spread_slots, self._random_slots = spread.slots, problem.random_slots
        self._spread_means = spread.columns.means
        self._spread_columns = spread.columns.values[:, rows] - self._spread_means[:, None]
        self._varies = np.ptp(self._spread_columns, axis=1) > 0
        self._in_units = np.zeros(problem.size, bool)
        for effect, slots in zip(problem.random, problem.random_slots, strict=True):
            self._in_units[slots] = effect.in_units
        self.effects: EffectColumns | None = None
        self.side_by_side: BlockColumns | None = None
        if problem.random:
            from glmflow.engine.gls import effects

            self.effects = effects.EffectColumns(problem.random, rows, row_scale)
            self.side_by_side = effects.BlockColumns(
                self.effects.transposed, self.correlation.structure.blocks
            )
        self._kept: dict[float, Array] = {}

    @property
    def rows(self) -> int:
        return int(self.basis.shape[1])

    def log_sd(self, x: Array) -> Array:
        """The average over the rows, for coefficients `x` (..., size)."""
        return np.asarray(x[..., self._spread_slots] @ self._spread_means + self.mean_known)

    def at(self, x: Array, centres: Array | None = None) -> Products:
        """For (points, coefficients). With `centres`, a value of t beside each, they may be interpolated."""
        runs = slices(len(x), POINT_CELLS // self._entries)
        parts = [self._at(x[run], None if centres is None else centres[run]) for run in runs]
        return Products._make(map(np.concatenate, zip(*parts, strict=True)))

    def _at(self, x: Array, centres: Array | None) -> Products:
        t = x[:, -1] if self.correlation.size else np.zeros(len(x))
        slopes = x[:, self._spread_slots] * self._varies
        if centres is not None and self.correlation.size and not slopes.any():
            entries = self._interpolant.near(t, centres)
        else:
            distinct, position = np.unique(np.c_[t, slopes], axis=0, return_inverse=True)
            entries = np.array([self._exact(float(own[0]), own[1:]) for own in distinct])[position.ravel()]
        log_sd = self.log_sd(x)
        gram, log_determinant = self._with_effects(entries, x * np.exp(-log_sd[:, None] * self._in_units))
        return Products(gram * np.exp(-2 * log_sd)[:, None, None], log_determinant + 2 * self.rows * log_sd)

    @cached_property
    def _entries(self) -> int:
        width = len(self.basis)
        if self.effects is None or self.side_by_side is None:
            return 1 + width**2
        return 1 + width * (width + self.effects.size) + len(self.side_by_side.pattern.columns)

    def _exact(self, t: float, slopes: Array | None = None) -> Array:
        """log det(R), then U'PU, Z'PU and Z'PZ, where P is the residuals' precision at an average sd of 1."""
        if slopes is not None and slopes.any():
            log_sds = slopes @ self._spread_columns
            is_sound = np.abs(log_sds).max() < LARGEST_LOG_SD
            return self._from_rows(t, np.exp(-log_sds)) if is_sound else np.full(self._entries, np.nan)
        if t not in self._kept:
            if len(self._kept) * self._entries > KEPT_CELLS:
                self._kept.clear()
            self._kept[t] = self._from_rows(t, 1.0)
        return self._kept[t]

    def _from_rows(self, t: float, row_scale: Array | float) -> Array:
        root = self.correlation.root(t)
        if not np.isfinite(root.log_determinant):
            return np.full(self._entries, np.nan)
        whitened = root.solve(self.basis * row_scale)
        parts = [np.array([root.log_determinant]), (whitened @ whitened.T).ravel()]
        if self.effects is not None and self.side_by_side is not None:
            of_effects = root.solve(self.side_by_side.values * row_scale)
            solved = root.solve(np.vstack([whitened, of_effects]), transposed=True) * row_scale
            parts.append((self.effects.transposed @ solved[: len(whitened)].T).ravel())
            parts.append(self.side_by_side.gram_entries(solved[len(whitened) :]))
        return np.concatenate(parts)

    @cached_property
    def _interpolant(self) -> Interpolant:
        width, rows = len(self.basis), self.rows

        def is_accurate(values: Array, last: Array) -> bool:
            own = slice(1, 1 + width**2)
            lengths = np.sqrt(values[:, own].min(axis=0).reshape(width, width).diagonal())
            relative = last[own].reshape(width, width) / np.outer(lengths, lengths)
            return bool(abs(last[0]) + rows * np.abs(relative).max() < TOLERANCE)

        return Interpolant(self._exact, self.correlation.structure.bounds, PANEL_WIDTH, is_accurate)

    def _with_effects(self, entries: Array, relative: Array) -> Products:
        """By Woodbury's identity. `relative` holds each random effect's theta in units of the average sd."""
        count, width = len(entries), len(self.basis)
        log_determinant = entries[:, 0]
        gram = entries[:, 1 : 1 + width**2].reshape(count, width, width)
        if self.effects is None or self.side_by_side is None:
            return Products(gram, log_determinant)
        from glmflow.engine.gls.effects import absorbed_by

        is_sound = np.isfinite(log_determinant + relative.sum(axis=1))[:, None]
        rest = (
            entries[:, 1 + width**2 :]
            if is_sound.all()
            else np.where(is_sound, entries[:, 1 + width**2 :], 0)
        )
        overlap, of_effects = np.split(rest, [width * self.effects.size], axis=1)
        absorbed, of_factor = absorbed_by(
            self.effects,
            self.side_by_side.pattern,
            gram_entries=of_effects,
            overlap=overlap.reshape(count, -1, width),
            thetas=[np.where(is_sound, relative[:, slots], 0) for slots in self._random_slots],
        )
        return Products(gram - absorbed, log_determinant + of_factor)


_made: WeakKeyDictionary[Problem, CrossProducts] = WeakKeyDictionary()


def products_of(problem: Problem) -> CrossProducts:
    """The same for every batch of one problem, so that REML, tests and limits reuse its panels."""
    if problem not in _made:
        _made[problem] = CrossProducts(problem)
    return _made[problem]
