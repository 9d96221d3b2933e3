"""A cheap stand-in for the marginal likelihood's information, good enough to steer by.

For the coefficients it is the joint information with the effects eliminated. For the parameters of spread
it is the average information, in which each acts as one more column of the mean. Gilmour, Thompson & Cullis
(1995), Biometrics 51, 1440-1450.
"""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.linalg import inverse_root, masked
from glmflow.engine.mixed.layer import Joint, Term
from glmflow.engine.mixed.peak import Peak

RIDGE = 1e-7  # a variance that the data say nothing of still gets a finite step
ROUNDING = 1e-10  # so that the gradient's rounding error moves nothing that is at its limit
HALF = np.sqrt(0.5)


def outer_curvature(joint: Joint, peak: Peak, by_factor: Sequence[Array]) -> tuple[Array, Array]:
    """The curvature, and the derivatives of the modes. `by_factor` is the gradient by each term's Lambda."""
    layer, problem = joint.layer, joint.layer.problem
    count, fixed, family = len(joint.x), problem.size, problem.likelihood.family
    second = {pair: joint.weighted(value) for pair, value in peak.rows.second.items()}
    of_spread = range(0) if family.has_thresholds else range(1, 1 + len(family.parameters))
    shares = np.full(layer.size, HALF)
    columns, direct = _working_columns(joint, peak)
    curvature = np.zeros((count, layer.size, layer.size))
    coupling = np.zeros((count, layer.size, layer.structure.size))
    for (k, j), bend in second.items():
        ours, theirs = problem.predictors[k], problem.predictors[j]
        if k == 0:
            shares[theirs.slots] = HALF if j in of_spread else 1
            bend = bend * HALF if j in of_spread else bend
            coupling[:, theirs.slots] = joint.collect(bend[:, None] * theirs.columns.values)
            curvature[:, theirs.slots, fixed:] = -theirs.columns.values @ (columns * bend[:, None]).mT
        cross = layer.crosses[k, j]
        block = cross.unpack(cross.packed(bend, slice(0, None))).transpose(2, 0, 1)
        curvature[:, ours.slots, theirs.slots] = -block
    bent = columns * peak.bend[:, None]
    coupling[:, fixed:] = joint.collect(bent)
    curvature[:, fixed:, fixed:] = -bent @ columns.mT
    curvature = np.triu(curvature) + np.triu(curvature, 1).mT
    response = peak.factor.solve(coupling)
    curvature -= coupling @ response.mT
    for term, factor, slope in zip(layer.terms, joint.factors, by_factor, strict=True):
        curvature[:, term.slots[:, None], term.slots] += _bend_of_square(term, joint.x, factor, slope)
    np.einsum("mii->mi", curvature)[:, ~(layer.linear & layer.in_mean)] += ROUNDING * layer.scale
    response /= shares[:, None]
    response[:, fixed:] += direct
    return np.nan_to_num(curvature, posinf=0, neginf=0), response


def _working_columns(joint: Joint, peak: Peak) -> tuple[Array, Array]:
    """For each parameter of Lambda, its (members, rows) column, and its direct pull on the effects."""
    layer, count = joint.layer, len(joint.x)
    fixed = layer.problem.size
    columns = np.empty((count, layer.size - fixed, len(layer.problem.y)))
    direct = np.zeros((count, layer.size - fixed, layer.structure.size))
    for term, factor, score in zip(layer.terms, joint.factors, peak.scores, strict=True):
        pull = term.patterns.mT @ score[:, None]
        effects = term.patterns @ term.part(peak.effects)[:, None] + factor[:, None] @ pull
        columns[:, term.slots - fixed] = term.expand(effects * HALF)
        direct[:, term.slots - fixed, term.span] = pull.reshape(
            *pull.shape[:2], pull.shape[2] * pull.shape[3]
        )
    return columns, direct


def _bend_of_square(term: Term, x: Array, factor: Array, slope: Array) -> Array:
    """The curvature that comes from squaring Lambda, in size. At a variance of zero there is no other."""
    identity = np.eye(len(term.slots))
    if not term.correlated:
        ratios = np.einsum("mij,kij->mk", slope, term.patterns) / x[:, term.slots]
        return np.asarray((np.abs(np.nan_to_num(ratios, posinf=0, neginf=0))[:, None] + RIDGE) * identity)
    by_covariance = np.nan_to_num(
        slope @ np.linalg.pinv(np.nan_to_num(factor), rtol=1e-10), posinf=0, neginf=0
    )
    values, vectors = np.linalg.eigh(by_covariance + by_covariance.mT)
    size = (vectors * np.abs(values)[:, None] / 2) @ vectors.mT
    return np.asarray(np.einsum("kic,mij,ljc->mkl", term.patterns, size, term.patterns) + RIDGE * identity)


def made_definite(matrices: Array, masks: Mask) -> tuple[Array, Array]:
    """The matrices, with their eigenvalues made positive where need be, and upper roots of their inverses."""
    matrices = masked(np.nan_to_num(matrices, posinf=0, neginf=0), masks)
    roots, definite = inverse_root(matrices, masks)
    if not definite.all():
        scale = np.sqrt(np.maximum(np.abs(np.einsum("mii->mi", matrices[~definite])), 1e-30))
        scales = scale[:, :, None] * scale[:, None]
        values, vectors = np.linalg.eigh(matrices[~definite] / scales)
        sizes = np.maximum(np.abs(values), 1e-13 * np.abs(values).max(axis=1, keepdims=True))
        matrices[~definite] = (vectors * sizes[:, None]) @ vectors.mT * scales
        roots = inverse_root(matrices, masks)[0]
    return matrices, roots


def updated(curvature: Array, move: Array, change: Array) -> Array:
    """The BFGS update, with Powell's damping. Nocedal & Wright (2006), Numerical Optimization, 18.3."""
    expected = np.matvec(curvature, move)
    predicted, seen = np.vecdot(move, expected), np.vecdot(move, change)
    share = np.where(seen >= 0.2 * predicted, 1, 0.8 * predicted / (predicted - seen))[:, None]
    change = share * change + (1 - share) * expected
    gained = change[:, :, None] * change[:, None] / np.vecdot(move, change)[:, None, None]
    lost = expected[:, :, None] * expected[:, None] / predicted[:, None, None]
    sound = (predicted > 1e-14) & np.isfinite(gained.sum(axis=(1, 2)))
    return np.where(sound[:, None, None], curvature + gained - lost, curvature)
