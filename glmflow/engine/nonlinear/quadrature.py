"""The marginal likelihood of a nonlinear mean whose parameters vary among the levels of one factor.

Each level's integral is found by adaptive Gauss-Hermite quadrature: Pinheiro & Bates (1995), Journal of
Computational and Graphical Statistics 4, 12-35. Its derivatives are moments over the same nodes: Louis
(1982), Journal of the Royal Statistical Society B 44, 226-233.
"""

from functools import cache
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from glmflow.arrays import Array, Index
from glmflow.engine.linalg import finite_or_zero
from glmflow.engine.newton import damped_newton
from glmflow.engine.newton_step import NewtonStep
from glmflow.engine.nonlinear.objective import (
    by_parameter,
    mean_of,
    row_derivatives,
)
from glmflow.engine.objective import SecondOrder
from glmflow.engine.problem import Problem
from glmflow.families.base import Derivatives

MODE_TOLERANCE = 1e-8
LEAST_CURVATURE = 0.3  # of a level's log density, against the prior's 1: less would scatter the nodes
CELLS_AT_ONCE = 2**15  # nodes times rows


@cache
def normal_rule(nodes: int, effects: int) -> tuple[Array, Array]:
    """Points (any, effects) and log weights, for the mean of a function of standard normals."""
    points, weights = hermegauss(nodes)
    places = np.array(list(product(range(nodes), repeat=effects)))
    return points[places], np.log(weights / weights.sum())[places].sum(axis=1)


class Levels:
    """A problem whose rows are in the order of their levels. The effects are b = theta u."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.codes = problem.random[0].codes
        self.firsts = np.flatnonzero(np.diff(self.codes, prepend=-1))
        self.predictors = by_parameter(problem).predictors
        self.varying = [1 + j for j in mean_of(problem).varying]

    def _totals(self, values: Array) -> Array:
        """Over each level's rows, along the last axis."""
        rows = np.broadcast_to(values, (*values.shape[:-1], len(self.codes)))
        return np.asarray(np.add.reduceat(rows, self.firsts, axis=-1))

    def _rows(self, x: Array, u: Array) -> Derivatives:
        """With the rows' weights."""
        loglik, first, second = row_derivatives(self.problem, True, self.problem.y, *self._etas(x, u))
        if (weights := self.problem.weights) is None:
            return Derivatives(loglik, first, second)
        second = {pair: own * weights for pair, own in second.items()}
        return Derivatives(loglik * weights, [own * weights for own in first], second)

    def _joint(self, x: Array, u: Array) -> SecondOrder:
        """Each level's log density with its effects `u` (levels, effects), and its derivatives by them."""
        theta = x[self.problem.fixed_size :]
        loglik, first, second = self._rows(x, u.T)
        scores = np.array([self._totals(first[k]) for k in self.varying]).T
        curvatures = [
            [self._totals(second[min(j, k), max(j, k)]) for j in self.varying] for k in self.varying
        ]
        return SecondOrder(
            self._totals(loglik) - np.vecdot(u, u) / 2,
            scores * theta - u,
            np.eye(len(theta)) - np.transpose(curvatures) * np.outer(theta, theta),
        )

    def modes(self, x: Array, start: Array | None = None) -> tuple[Array, Array]:
        """The conditional modes of u (levels, effects), and symmetric roots of their covariances."""
        u = np.zeros((len(self.firsts), len(self.varying)))
        if start is not None:
            is_better = self._joint(x, start).value > np.nan_to_num(self._joint(x, u).value, nan=-np.inf)
            u[is_better] = start[is_better]

        def step_at(trial: Array, levels: Index) -> NewtonStep:
            u[levels] = trial
            value, gradient, hessian = (part[levels] for part in self._joint(x, u))
            return NewtonStep.solving(_covariance_root(hessian), value, gradient, MODE_TOLERANCE**2)

        modes = damped_newton(step_at, u.copy(), MODE_TOLERANCE, exact_hessian=True, max_evaluations=50).x
        return modes, _covariance_root(self._joint(x, modes).negative_hessian)

    def _etas(self, x: Array, u: Array) -> list[Array]:
        """At `u` (effects, ..., levels)."""
        etas = [predictor.at(x) for predictor in self.predictors]
        for k, theta, own in zip(self.varying, x[self.problem.fixed_size :], u, strict=True):
            etas[k] = etas[k] + theta * own[..., self.codes]
        return etas

    def _placed(self, modes: Array, roots: Array, nodes: int) -> tuple[Array, Array]:
        """The nodes u (effects, nodes, levels), and the logs of their weights times the density of u."""
        z, log_weights = normal_rule(nodes, len(self.varying))
        u = modes.T[:, None] + np.einsum("gij,kj->ikg", roots, z)
        from_rule = log_weights + np.vecdot(z, z) / 2
        return u, from_rule[:, None] + np.linalg.slogdet(roots)[1] - np.sum(u**2, axis=0) / 2

    def _terms(self, loglik: Array, log_weights: Array) -> Array:
        terms = self._totals(loglik) + log_weights
        return np.where(np.isnan(terms), -np.inf, terms)  # a node whose mean is out of range

    def value(self, x: Array, modes: Array, roots: Array, nodes: int) -> float:
        """The marginal log-likelihood."""
        problem, mean = self.problem, mean_of(self.problem)
        u, log_weights = self._placed(modes, roots, nodes)
        inputs, *etas = self._etas(x, u)
        count = len(mean.widths)
        scales = problem.likelihood.scales(mean.of(etas[:count], inputs).value, *etas[count:])
        loglik = problem.likelihood.family.loglik(problem.y, *scales)
        weighted = loglik if problem.weights is None else loglik * problem.weights
        return float(np.logaddexp.reduce(self._terms(weighted, log_weights)).sum())

    def integral(self, x: Array, modes: Array, roots: Array, nodes: int) -> tuple[float, Array, Array]:
        """The same, with its gradient and minus its Hessian."""
        u, log_weights = self._placed(modes, roots, nodes)
        loglik, first, second = self._rows(x, u)
        terms = self._terms(loglik, log_weights)
        totals = np.logaddexp.reduce(terms)
        shares = np.exp(terms - totals)
        row_shares = shares[:, self.codes]

        # Given u, theta is one more coefficient of its parameter, whose column is u.
        blocks = [(k, one.slots, one.columns.values, None) for k, one in enumerate(self.predictors) if k]
        blocks += [
            (k, slots, np.ones((1, len(self.codes))), own[:, self.codes])
            for k, slots, own in zip(self.varying, self.problem.random_slots, u, strict=True)
        ]
        scores = np.zeros((len(x), *shares.shape))
        hessian = np.zeros((len(x), len(x)))
        for place, (k, slots, columns, effect) in enumerate(blocks):
            score = finite_or_zero(first[k] if effect is None else first[k] * effect)
            score = np.broadcast_to(score, row_shares.shape)  # a hurdle's is the same at every node
            scores[slots] = [self._totals(score * column) for column in columns]
            weights = row_shares if effect is None else row_shares * effect
            for j, other_slots, other_columns, other_effect in blocks[: place + 1]:
                if (curvature := second.get((min(j, k), max(j, k)))) is not None:
                    products = weights * (curvature if other_effect is None else curvature * other_effect)
                    block = (columns * finite_or_zero(products).sum(axis=0)) @ other_columns.T
                    hessian[slots, other_slots], hessian[other_slots, slots] = block, block.T
        scores *= shares > 0
        means = np.sum(scores * shares, axis=1)
        deviations = ((scores - means[:, None]) * np.sqrt(shares)).reshape(len(x), -1)
        return float(totals.sum()), means.sum(axis=1), -hessian - deviations @ deviations.T


def _covariance_root(negative_hessians: Array) -> Array:
    values, vectors = np.linalg.eigh(finite_or_zero(negative_hessians))
    return np.asarray((vectors / np.sqrt(np.maximum(np.abs(values), LEAST_CURVATURE))[:, None]) @ vectors.mT)


def _in_order(problem: Problem) -> Levels:
    return Levels(problem.take(np.argsort(problem.random[0].codes, kind="stable")))


def effects_given_data(problem: Problem, x: Array, seen: Index | None = None) -> tuple[Array, Array]:
    """The conditional modes of b (levels, effects), and roots of their covariances, from the rows `seen`."""
    factor, theta = problem.random[0], x[problem.fixed_size :]
    rows = np.arange(len(problem.y)) if seen is None else seen
    modes = np.zeros((factor.levels, len(theta)))
    roots = np.tile(np.eye(len(theta)), (factor.levels, 1, 1))
    levels = np.unique(factor.codes[rows])
    with np.errstate(all="ignore"):
        modes[levels], roots[levels] = _in_order(problem.take(rows)).modes(x)
    return modes * theta, roots * theta[:, None]


class IntegratedLikelihood:
    """Of one member. Each search for the modes starts from the last."""

    def __init__(self, problem: Problem, nodes: int) -> None:
        self.whole = _in_order(problem)
        self.nodes = nodes
        rows = CELLS_AT_ONCE // nodes ** len(problem.random) + 1
        runs = np.flatnonzero(np.diff(self.whole.firsts // rows, prepend=-1))
        edges = np.r_[self.whole.firsts[runs], len(problem.y)]
        self.runs = np.split(np.arange(len(self.whole.firsts)), runs[1:])
        self.parts = [self.whole]
        if len(runs) > 1:
            self.parts = [
                Levels(self.whole.problem.take(np.arange(*edges[i : i + 2]))) for i in range(len(runs))
            ]
        self._modes: Array | None = None

    def __call__(self, x: Array, _: Index) -> SecondOrder:
        return SecondOrder._make(map(np.array, zip(*map(self._at, x), strict=True)))

    def value(self, x: Array) -> float:
        modes, roots = self.whole.modes(x)
        pairs = zip(self.parts, self.runs, strict=True)
        return sum(part.value(x, modes[run], roots[run], self.nodes) for part, run in pairs)

    def _at(self, x: Array) -> tuple[float, Array, Array]:
        modes, roots = self.whole.modes(x, self._modes)
        self._modes = modes
        pairs = zip(self.parts, self.runs, strict=True)
        found = [part.integral(x, modes[run], roots[run], self.nodes) for part, run in pairs]
        value, gradient, hessian = (np.sum(own, axis=0) for own in zip(*found, strict=True))
        return value, gradient, hessian
