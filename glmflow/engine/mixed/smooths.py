"""Smooths as random effects: each one's penalised coefficients are independent, with one variance.

Wood (2017), Generalized Additive Models, 2nd ed., section 5.8.
"""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.covariance import CovarianceFactor
from glmflow.engine.fits import EffectiveDf, Fits
from glmflow.engine.linalg import diagonals
from glmflow.engine.mixed.structure import SparsityPattern
from glmflow.engine.mixed.term import EffectTerm
from glmflow.engine.problem import Problem


class Ridges(CovarianceFactor):
    """A diagonal Lambda: theta times `sds` (smooths, effects), which is zero outside each smooth's own."""

    def __init__(self, sds: Array) -> None:
        self.sds = sds
        self.size = len(sds)
        self.scales = np.ones(self.size, bool)
        self._jacobian = sds[:, :, None] * np.eye(sds.shape[1])

    def factor(self, theta: Array) -> Array:
        factor = np.zeros((len(theta), self.sds.shape[1], self.sds.shape[1]))
        diagonals(factor)[...] = theta @ self.sds
        return factor

    def jacobian(self, theta: Array) -> Array:
        return self._jacobian


def held_smooths(problem: Problem, masks: Mask) -> Mask:
    """(members, smooths): which smooths each member holds."""
    held = [masks[:, columns].all(axis=1) for columns in problem.penalised]
    return np.array(held, bool).reshape(-1, len(masks)).T


def smooths_term(structure: SparsityPattern, smooths: list[Array], slots: Index, unit: float) -> EffectTerm:
    """The last term of `structure`, from each smooth's (columns, rows). A theta of 1 is a `unit` of eta."""
    owner = np.repeat(np.arange(len(smooths)), [len(columns) for columns in smooths])
    sizes = np.sqrt([np.mean(np.sum(columns**2, axis=0)) for columns in smooths])
    sds = (owner == np.arange(len(smooths))[:, None]) * unit / sizes[:, None]
    return EffectTerm.placed(structure, -1, columns=np.vstack(smooths), slots=slots, covariance=Ridges(sds))


def with_effective_df(problem: Problem, fits: Fits, edf: Array | None = None) -> Fits:
    """`fits`, with df in which each smooth that a member holds counts as one variance.

    `edf` (members, smooths) is each smooth's effective df, by default zero. Without smooths, nothing changes.
    """
    if not problem.penalised:
        return fits
    edf = np.zeros((len(fits), len(problem.penalised))) if edf is None else edf
    unpenalised = fits.masks.copy()
    unpenalised[:, np.concatenate(problem.penalised)] = False
    variances = held_smooths(problem, fits.masks).sum(axis=1)
    df = EffectiveDf(
        total=(unpenalised.sum(axis=1) + variances).astype(float),
        mean=unpenalised[:, problem.mean.slots].sum(axis=1) + edf.sum(axis=1),
        smooths=edf,
    )
    return replace(fits, effective_df=df)


def effective_df(problem: Problem, smooths: Index, root: Array) -> Array:
    """(members, all smooths), from the covariance `root` of the spherical effects of `smooths`.

    A penalised coefficient counts by the share of its prior variance that the data remove.
    """
    widths = [len(problem.penalised[j]) for j in smooths]
    shares = 1 - np.vecdot(root, root)[:, : sum(widths)]
    edf = np.zeros((len(root), len(problem.penalised)))
    edf[:, smooths] = np.maximum(np.add.reduceat(shares, np.cumsum([0, *widths[:-1]]), axis=1), 0)
    return edf
