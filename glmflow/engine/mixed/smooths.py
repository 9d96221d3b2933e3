"""Smooths as random effects: each one's penalised coefficients are independent, with one variance.

Wood (2017), Generalized Additive Models, 2nd ed., section 5.8.
"""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.corrected_df import ChosenSmoothness
from glmflow.engine.covariance import CovarianceFactor
from glmflow.engine.fits import EffectiveDf, Fits
from glmflow.engine.linalg import diagonals, inverse_root
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.state import SearchState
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


def with_effective_df(
    problem: Problem, fits: Fits, edf: Array | None = None, added: Array | float = 0.0
) -> Fits:
    """`fits`, with df in which penalised columns count by their `edf` (members, smooths), by default zero.

    `added` is for the choice of smoothness. Without smooths, nothing changes.
    """
    if not problem.penalised:
        return fits
    edf = np.zeros((len(fits), len(problem.penalised))) if edf is None else edf
    unpenalised = without_curves(problem, fits.masks)
    df = EffectiveDf(
        total=unpenalised.sum(axis=1) + edf.sum(axis=1) + added,
        mean=unpenalised[:, problem.mean.slots].sum(axis=1) + edf.sum(axis=1),
        smooths=edf,
    )
    return replace(fits, effective_df=df)


def without_curves(problem: Problem, masks: Mask) -> Mask:
    """`masks`, less the penalised columns."""
    masks = masks.copy()
    for columns in problem.penalised:
        masks[:, columns] = False
    return masks


def effective_df(
    model: MixedModel, state: SearchState, *, u_root: Array, root: Array, widths: list[int]
) -> tuple[Array, Array]:
    """The edf (members, smooths) of smooths with these `widths`, and what choosing their smoothness adds.

    `u_root` and `root` are those of the covariances of the dense u and of the parameters. A penalised
    coefficient counts by the share of its prior variance that the data remove.
    """
    size, slots = sum(widths), model.terms[-1].slots
    owns = np.repeat(np.eye(len(widths)), widths, axis=1)
    covariance = u_root[:, :size] @ u_root[:, :size].mT
    edf = np.maximum((1 - diagonals(covariance)) @ owns.T, 0)

    present = np.asarray(root[:, slots].any(axis=2))
    theta = np.where(present, state.estimate[:, slots], 1)
    of_smoothness = _inverse(root[:, slots] @ root[:, slots].mT, present)
    follow = root @ root[:, slots].mT @ of_smoothness  # how every parameter moves with the smoothness
    # A curve is theta times u. Its change is measured in u's present units.
    u = state.dense_effects(model, state.estimate)[:, :size]
    through_u = state.mode_jacobian[:, :, model.dense_span][:, :, :size].mT @ follow
    chosen = ChosenSmoothness(
        covariance=covariance,
        information=_inverse(covariance, np.ones(u.shape, bool)) - np.eye(size),
        precisions=np.broadcast_to(owns, (len(u), *owns.shape)),
        jacobian=through_u + u[:, :, None] * owns.T / theta[:, None],
        of_smoothness=of_smoothness,
        slopes=-2 / theta,
        present=present,
    )
    return edf, np.fmax(chosen.added_df(), 0)


def _inverse(matrices: Array, masks: Mask) -> Array:
    root = inverse_root(matrices, masks)[0]
    return root @ root.mT
