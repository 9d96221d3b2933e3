"""A nonlinear mean whose parameters vary among the levels of one factor.

Each level's integral is found by adaptive Gauss-Hermite quadrature: Pinheiro & Bates (1995), Journal of
Computational and Graphical Statistics 4, 12-35. Its derivatives are moments over the same nodes: Louis
(1982), Journal of the Royal Statistical Society B 44, 226-233.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import logsumexp

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Ending, Fits, Integration
from glmflow.engine.linalg import finite_or_zero, inverse_root
from glmflow.engine.newton import damped_newton
from glmflow.engine.newton_step import NewtonStep
from glmflow.engine.nonlinear.conclude import fits_at, without_limits
from glmflow.engine.nonlinear.marquardt import Search, levenberg_marquardt
from glmflow.engine.nonlinear.objective import (
    LONGEST_OWN_STEP,
    by_parameter,
    mean_of,
    own_units,
    row_derivatives,
)
from glmflow.engine.objective import SecondOrder, member_problem
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.starts import guesses, off_boundaries
from glmflow.families.base import Derivatives

# The nodes along each effect that are tried in turn, by the number of effects.
NODES = {1: (9, 19, 41, 81), 2: (5, 9, 17, 31), 3: (5, 7, 11), 4: (4, 5, 7)}
ACCURATE = 0.01  # of the log-likelihood: more nodes are taken until the next count changes it by less
TOLERANCE = 1e-7
SETTLED = 1e-3  # the derivatives hold the nodes still, so they match the value only as well as the rule does
MOST_STEPS = 60
MODE_TOLERANCE = 1e-8
LEAST_CURVATURE = 0.3  # of a level's log density, against the prior's 1: less would scatter the nodes
CELLS_AT_ONCE = 2**15  # nodes times rows
VANISHED = 1e-3  # of its standard error: a smaller standard deviation is zero
FIRST_SHARES = (0.5, 0.1)  # of the scatter about the common curve, that the effects start by explaining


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
        """At `u` (effects, ..., levels), with the rows' weights."""
        etas = [predictor.at(x) for predictor in self.predictors]
        for k, theta, own in zip(self.varying, x[self.problem.fixed_size :], u, strict=True):
            etas[k] = etas[k] + theta * own[..., self.codes]
        loglik, first, second = row_derivatives(self.problem, True, self.problem.y, *etas)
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

    def integral(self, x: Array, modes: Array, roots: Array, nodes: int) -> tuple[float, Array, Array]:
        """The marginal log-likelihood, its gradient, and minus its Hessian."""
        z, log_weights = normal_rule(nodes, len(self.varying))
        u = modes.T[:, None] + np.einsum("gij,kj->ikg", roots, z)
        loglik, first, second = self._rows(x, u)
        terms = self._totals(loglik) - np.sum(u**2, axis=0) / 2 + (log_weights + np.vecdot(z, z) / 2)[:, None]
        terms = np.where(np.isnan(terms), -np.inf, terms)  # a node whose mean is out of range
        totals = logsumexp(terms, axis=0)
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
        value = totals.sum() + np.linalg.slogdet(roots)[1].sum()
        return float(value), means.sum(axis=1), -hessian - deviations @ deviations.T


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


class MarginalLikelihood:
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

    def _at(self, x: Array) -> tuple[float, Array, Array]:
        modes, roots = self.whole.modes(x, self._modes)
        self._modes = modes
        pairs = zip(self.parts, self.runs, strict=True)
        found = [part.integral(x, modes[run], roots[run], self.nodes) for part, run in pairs]
        value, gradient, hessian = (np.sum(own, axis=0) for own in zip(*found, strict=True))
        return value, gradient, hessian


def fit_mixed(problem: Problem, batch: Batch, fit_fixed: Callable[[Problem, Batch], Fits]) -> Fits:
    """With roots. `fit_fixed` fits the model without its random effects, from which a search starts."""
    fits = []
    for member in range(len(batch)):
        own = batch.take(slice(member, member + 1))
        rows = member_problem(problem, own)
        if rows.weights is not None:
            rows = rows.take(np.flatnonzero(rows.weights))
        fits.append(_fit_member(rows, Batch(own.masks, own.held, own.start), fit_fixed))
    return Fits.join(fits)


def _fit_member(problem: Problem, batch: Batch, fit_fixed: Callable[[Problem, Batch], Fits]) -> Fits:
    """A variance of zero is always a stationary point, so a search that ends there is tried again."""
    best = None
    if batch.start is not None and batch.start[0, problem.fixed_size :].all():
        best = _maximum(
            problem, batch, off_boundaries(problem, batch, batch.start, guesses(problem, batch)[0])
        )
    common = None
    for share in FIRST_SHARES:
        if best is not None and best.endings[0] == Ending.CONVERGED:
            break
        common = common or fit_fixed(replace(problem, random=()), batch.leading(problem.fixed_size))
        start = np.c_[common.coefficients, share * _explaining_scatter(problem, common.coefficients[0])[None]]
        found = _maximum(problem, batch, np.where(batch.masks, start, batch.fixed_values()))
        if best is None or (found.usable[0], found.loglik[0]) > (best.usable[0], best.loglik[0] + SETTLED):
            best = found
    assert best is not None
    return best


def _explaining_scatter(problem: Problem, x: Array) -> Array:
    """For each random effect, the sd at which it would scatter the rows as much as the family does."""
    second = problem.likelihood.expected(problem.y, *problem.etas(x)).second[0, 0]
    information = [np.mean(np.abs(second) * slope**2) for slope in mean_of(problem).effect_slopes(x)]
    return np.asarray(1 / np.sqrt(information))


def _maximum(problem: Problem, batch: Batch, start: Array) -> Fits:
    only = np.arange(1)
    counts = NODES[len(problem.random)]
    for nodes, more in zip(counts, counts[1:], strict=False):  # noqa: RUF007
        likelihood = MarginalLikelihood(problem, nodes)
        found = levenberg_marquardt(
            likelihood,
            start,
            batch.masks,
            linear=np.zeros(problem.size, bool),
            tolerance=TOLERANCE,
            most_steps=MOST_STEPS,
            longest=LONGEST_OWN_STEP * own_units(problem),
        )
        error = MarginalLikelihood(problem, more)(found.x, only).value - found.value
        start = found.x
        if not found.stopped[0] or (abs(error[0]) < ACCURATE and found.decrement[0] < SETTLED):
            break
    fits = _concluded(problem, likelihood, found, batch.masks)
    is_negligible = ~(np.abs(error) >= ACCURATE)
    integration = Integration(
        np.full(1, nodes), np.zeros(1, bool), np.zeros(1), np.where(is_negligible, 0, error)
    )
    return replace(fits, integration=integration)


def _concluded(problem: Problem, likelihood: MarginalLikelihood, found: Search, masks: Mask) -> Fits:
    is_sd = np.arange(problem.size) >= problem.fixed_size
    std_errors = np.linalg.norm(inverse_root(found.negative_hessian, masks)[0], axis=2)
    zeros = masks & is_sd & (np.abs(found.x) < VANISHED * std_errors)
    roots = inverse_root(found.negative_hessian, masks & ~zeros)[0]
    unlimited = without_limits(problem, likelihood, found, roots, masks)
    signs = np.where(is_sd & (found.x < 0), -1, 1)
    found = found._replace(x=np.where(zeros, 0, found.x * signs))
    fits = fits_at(problem, found, roots * signs[..., None], masks, unlimited, SETTLED)
    fits.endings[zeros.any(axis=1) & fits.usable] = Ending.BOUNDARY
    return fits
