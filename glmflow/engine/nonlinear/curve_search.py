"""The least-squares minima of any mean function, found without a start.

Random values of the nonlinear parameters are drawn on every scale that the data suggest. The linear ones are
solved for, and the best draws are carried to their least-squares minima. Later rounds redraw some parameters
of the best minimum so far, until it no longer improves. This is iterated local search: Lourenço, Martin &
Stützle (2003), Handbook of Metaheuristics, chapter 11.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import finite_or_zero, inverse_root, solve
from glmflow.engine.nonlinear.marquardt import levenberg_marquardt
from glmflow.engine.nonlinear.objective import mean_of
from glmflow.engine.objective import SecondOrder
from glmflow.engine.problem import Problem
from glmflow.language.mean_function import Role

SEED = 0  # a fit follows from its data alone
DRAWS = 400  # in a round
DRAWS_FOR_A_CELL = 120
FOLLOWING_ROLE = 0.6  # the share of draws that take the formula's hint, which may mislead
POLISHED = 10  # of a round's draws
POLISHED_IN_A_CELL = 3
POLISHING_STEPS = 25
MOST_ROUNDS = 40
TOLERANCE = 1e-5
SAME_MINIMUM = 1e-3  # in log-likelihood
EXACT = 1e-27  # of the target's sum of squares: what rounding leaves of residuals that are zero


class Points(NamedTuple):
    """What stands for the rows of each cell. A cell with fewer points repeats some, with no weight."""

    inputs: Array  # (inputs, cells, points)
    target: Array  # (cells, points)
    weights: Array


class Minima(NamedTuple):
    """Each cell's best so far, from the best down."""

    phi: Array  # (cells, minima, parameters)
    value: Array  # (cells, minima): the normal log-likelihood, up to a constant


class CurveSearch:
    """Weighted least squares for constant parameters, in each cell of `points` at once."""

    def __init__(self, problem: Problem, points: Points) -> None:
        mean = mean_of(problem)
        self.function = mean.function
        self.given = np.array(mean.start)
        self.range = {"identity": (-np.inf, np.inf), "log": (0, np.inf), "logit": (0, 1)}[mean.scale]
        self.points = points
        self.rng = np.random.default_rng(SEED)
        self.linear: Mask = np.isin(np.arange(len(mean.widths)), mean.function.linear)
        self.counts = np.count_nonzero(points.weights, axis=1)
        self._root_weights = np.sqrt(points.weights)
        self._floor = EXACT * np.sum(points.weights * points.target**2, axis=1) + np.finfo(float).tiny
        self._is_strict = True
        self._patience = max(2, 3 * int(np.sum(~self.linear)) - 4)  # rounds that must fail in a row

    def search(self) -> Minima:
        """For a lone cell."""
        minima = self._first_round()
        if not np.isfinite(minima.value[0, 0]):  # the data may call for a pole
            self._is_strict = False
            minima = self._first_round()
        idle = 0
        for _ in range(MOST_ROUNDS if not self.linear.all() else 0):
            found = self._polished(self._varied(minima.phi[:, 0], DRAWS), POLISHED)
            idle = 0 if found.value[0, 0] > minima.value[0, 0] + SAME_MINIMUM else idle + 1
            minima = _best_first(*(np.concatenate(both, axis=1) for both in zip(minima, found, strict=True)))
            if idle >= self._patience:
                break
        return minima

    def _first_round(self) -> Minima:
        """Where `start` gives some values, they stand in a set of draws that is polished on its own."""
        draws = self._drawn(DRAWS)
        minima = self._polished(draws, POLISHED)
        if np.isnan(self.given).all():
            return minima
        guided = self._polished(np.where(np.isnan(self.given), draws, self.given), POLISHED // 2)
        if guided.value[0, 0] > minima.value[0, 0] - SAME_MINIMUM:
            return guided
        return _best_first(*(np.concatenate(both, axis=1) for both in zip(minima, guided, strict=True)))

    def search_near(self, pooled: Array) -> Array:
        """(cells, parameters), from the `pooled` values, in rounds that go on while some cell improves."""
        best = self._polished(np.tile(pooled, (len(self.counts), 1, 1)), 1)
        phi, value = best.phi[:, 0], best.value[:, 0]
        idle, patience = 0, 1
        for _ in range(MOST_ROUNDS):
            found = self._polished(self._varied(phi, DRAWS_FOR_A_CELL), POLISHED_IN_A_CELL)
            is_better = found.value[:, 0] > value + SAME_MINIMUM
            phi[is_better], value[is_better] = found.phi[is_better, 0], found.value[is_better, 0]
            idle, patience = (0, self._patience) if is_better.any() else (idle + 1, patience)
            if idle >= patience:
                break
        for j in range(phi.shape[1]):  # a sign that makes no difference must not look like one between cells
            turned = np.where(np.arange(phi.shape[1]) == j, np.abs(phi), phi)
            is_same = self._evaluate(turned, np.arange(len(phi))).value > value - SAME_MINIMUM
            phi[is_same] = turned[is_same]
        return phi

    def _drawn(self, count: int) -> Array:
        """(cells, count, parameters): each a place, a length or a rate along an input, or a size of y."""
        rng = self.rng
        inputs, target, _ = self.points
        shape = (len(target), count, len(self.linear))
        cells = np.arange(len(target))[:, None, None]
        which = rng.integers(len(inputs), size=shape)

        def spread(low: float, high: float) -> Array:
            return np.asarray(10 ** rng.uniform(low, high, shape))

        def one_of(kinds: list[Array]) -> Array:
            return np.asarray(np.choose(rng.integers(len(kinds), size=shape), kinds))

        span = np.ptp(inputs, axis=2)[which, cells]
        some = inputs[which, cells, rng.integers(target.shape[1], size=shape)]
        place = some + span * rng.normal(0, 0.03, shape)
        length = np.where(rng.random(shape) < 0.6, span * spread(-1.7, 0.5), np.abs(some) * spread(-0.7, 0.7))
        size = np.abs(target).max(axis=1)[cells] * spread(-1, 0.7)
        sign = np.where(rng.random(shape) < 0.3, -1, 1)
        by_role: dict[Role | None, Array] = {
            "place": np.where(rng.random(shape) < 0.7, place, sign * length),
            "length": sign * length,
            "rate": sign / length,
            "base": np.exp(-sign / length),
            "exponent": sign * spread(-1, 1),
        }
        powers = [length**2, length**-2, 1 / size, length / size, 1 / (length * size)]
        others = [
            by_role["exponent"],
            -np.log(length),
            sign * size,
            sign * spread(-6, 6),
            sign * one_of(powers),
        ]
        draws = one_of([*by_role.values(), *others])
        follows_role = rng.random(shape) < FOLLOWING_ROLE
        for j, role in enumerate(self.function.roles):
            draws[..., j] = np.where(follows_role[..., j], by_role.get(role, draws)[..., j], draws[..., j])
        return draws

    def _varied(self, centres: Array, count: int) -> Array:
        """Half are fresh draws. The rest keep some of `centres` (cells, parameters), at least roughly."""
        draws = self._drawn(count)
        redrawn = self.rng.random(draws.shape) < 1.5 / max(int(np.sum(~self.linear)), 2)
        redrawn |= ~redrawn[..., ~self.linear].any(axis=2, keepdims=True)
        redrawn[:, : count // 2] = True
        return np.where(redrawn | ~np.isfinite(centres[:, None]), draws, centres[:, None])

    def _polished(self, draws: Array, count: int) -> Minima:
        """The minima from `count` of each cell's `draws`: the best, and others from among the better."""
        cells, each, size = draws.shape
        phi, value = self._projected(draws.reshape(-1, size), np.repeat(np.arange(cells), each))
        ranks = np.unique(np.geomspace(1, max(each // 6, count), count).round().astype(np.intp) - 1)
        chosen = _best_first(phi.reshape(draws.shape), value.reshape(cells, each)).phi[:, ranks]
        owners = np.repeat(np.arange(cells), len(ranks))
        found = levenberg_marquardt(
            lambda phi, members: self._evaluate(phi, owners[members]),
            chosen.reshape(-1, size),
            np.ones((len(owners), size), bool),
            linear=self.linear,
            tolerance=TOLERANCE,
            most_steps=POLISHING_STEPS,
        )
        return _best_first(found.x.reshape(chosen.shape), found.value.reshape(cells, -1))

    def _linearised(self, phi: Array, cells: Index, by: Sequence[int]) -> tuple[Array, Array, Mask]:
        """The means (members, points), their Jacobian (members, by, points), and who is regular."""
        inputs = self.points.inputs if len(self.counts) == 1 else self.points.inputs[:, cells]
        jet, regular = self.function.where_regular(list(phi.T[:, :, None]), list(inputs), by)
        jacobian = np.empty((len(phi), len(by), jet.value.shape[1]))
        for place, j in enumerate(by):
            jacobian[:, place] = jet.first[j]
        return jet.value, jacobian, regular | (not self._is_strict)

    def _squares(self, means: Array, cells: Index, regular: Mask) -> tuple[Array, Array]:
        """The weighted residuals, and their sum of squares, which is NaN for a curve that will not do."""
        residuals = (self.points.target[cells] - means) * self._root_weights[cells]
        in_range = (means.min(axis=1) >= self.range[0]) & (means.max(axis=1) <= self.range[1])
        squares = np.vecdot(residuals, residuals) + self._floor[cells]
        return residuals, np.where(regular & in_range, squares, np.nan)

    def _projected(self, phi: Array, cells: Index) -> tuple[Array, Array]:
        """`phi` with its linear parameters at their best, and its value."""
        phi = np.where(self.linear, 0, phi)
        means, jacobian, regular = self._linearised(phi, cells, self.function.linear)
        if self.linear.any():
            weighted = jacobian * self.points.weights[cells, None]
            gram = finite_or_zero(weighted @ jacobian.mT)
            roots = inverse_root(gram, np.ones(gram.shape[:2], bool))[0]
            phi[:, self.linear] = solve(roots, np.matvec(weighted, self.points.target[cells] - means))
            means = means + np.vecmat(phi[:, self.linear], jacobian)
        return phi, -np.log(self._squares(means, cells, regular)[1])

    def _evaluate(self, phi: Array, cells: Index) -> SecondOrder:
        """The normal log-likelihood with sigma at its best, and the Hessian of Gauss and Newton."""
        means, jacobian, regular = self._linearised(phi, cells, range(phi.shape[1]))
        residuals, squares = self._squares(means, cells, regular)
        jacobian *= self._root_weights[cells, None]
        precision = self.counts[cells] / squares
        return SecondOrder(
            -self.counts[cells] / 2 * np.log(squares),
            precision[:, None] * np.matvec(jacobian, residuals),
            precision[:, None, None] * (jacobian @ jacobian.mT),
        )


def _best_first(phi: Array, value: Array) -> Minima:
    value = np.where(np.isfinite(value), value, -np.inf)
    order = np.argsort(-value, axis=1, kind="stable")
    return Minima(np.take_along_axis(phi, order[..., None], 1), np.take_along_axis(value, order, 1))
