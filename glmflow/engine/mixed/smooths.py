"""Smooths as random effects: their penalised coefficients are independent, with a scale for each penalty.

Wood (2017), Generalized Additive Models, 2nd ed., section 5.8.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.corrected_df import ChosenSmoothness
from glmflow.engine.covariance import CovarianceFactor
from glmflow.engine.fits import EffectiveDf, Fits
from glmflow.engine.linalg import diagonals, inverse_root
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.mixed.structure import Pattern
from glmflow.engine.mixed.term import EffectTerm
from glmflow.engine.penalties import Penalty, covered, prior_sds, typical_sizes, weights_over
from glmflow.engine.problem import Problem

BESIDE_ZERO = 1e-20  # where the slopes at a theta of zero are taken


class Ridges(CovarianceFactor):
    """A diagonal Lambda. Penalty j has `weights[j]` over the effects, and the sd `units[j]` times theta_j."""

    def __init__(self, weights: Array, units: Array) -> None:
        self.weights = weights
        self.units = units
        self.size = len(weights)
        self.scales = np.ones(self.size, bool)

    def widened(self, effects: int) -> "Ridges":
        """With so many more effects, which no penalty covers."""
        return Ridges(np.pad(self.weights, [(0, 0), (0, effects)]), self.units)

    def shares(self, theta: Array) -> Array:
        """(members, penalties, effects), as `shares_of`."""
        return self._diagonal(theta)[1]

    def factor(self, theta: Array) -> Array:
        return self._diagonal(theta)[0][:, :, None] * np.eye(self.weights.shape[1])

    def jacobian(self, theta: Array) -> Array:
        return self._slopes(theta)[..., None] * np.eye(self.weights.shape[1])

    def gradient(self, theta: Array, by_factor: Array) -> Array:
        return np.asarray(np.matvec(self._slopes(theta), diagonals(by_factor)))

    def _diagonal(self, theta: Array) -> tuple[Array, Array]:
        """It changes sign with each theta, so that it is smooth through zero."""
        sds, shares = prior_sds(self.weights, theta * self.units)
        return sds * (-1.0) ** ((theta < 0) @ np.sign(self.weights)), shares

    def _slopes(self, theta: Array) -> Array:
        """(members, penalties, effects): of the diagonal."""
        theta = np.where(theta == 0, BESIDE_ZERO, theta)
        diagonal, shares = self._diagonal(theta)
        return np.asarray(diagonal[:, None] * shares / theta[:, :, None])


def held_smooths(problem: Problem, masks: Mask) -> Mask:
    """(members, smooths): which smooths each member holds."""
    held = [masks[:, columns].all(axis=1) for columns in problem.penalised]
    return np.array(held, bool).reshape(-1, len(masks)).T


def smooths_term(
    structure: Pattern, pool: Array, penalties: Sequence[Penalty], *, slots: Index, unit: float
) -> EffectTerm:
    """The last term of `structure`, from the mean's (columns, rows). A theta of 1 is a `unit` of eta."""
    columns = pool[covered(penalties)][:, structure.rows]
    weights = weights_over(penalties, covered(penalties))
    ridges = Ridges(weights, unit / typical_sizes(weights, columns))
    return EffectTerm.placed(structure, -1, columns=columns, slots=slots, covariance=ridges)


def ridges_of(model: MixedModel) -> Ridges:
    """Those of a model that has smooths."""
    ridges = model.terms[-1].covariance
    assert isinstance(ridges, Ridges)
    return ridges


class Smoothness(NamedTuple):
    """What was chosen for each penalty, as (members, penalties), and the df that choosing it adds."""

    edf: Array
    sds: Array
    added: Array


def with_effective_df(
    problem: Problem, fits: Fits, held: Index | None = None, chosen: Smoothness | None = None
) -> Fits:
    """`fits`, with df in which the columns of the penalties `held` count as `chosen`, and others as zero.

    Without smooths, nothing changes.
    """
    if not problem.penalties:
        return fits
    edf, sds = np.zeros((2, len(fits), len(problem.penalties)))
    if chosen is not None:
        edf[:, held] = chosen.edf
        sds[:, held] = chosen.sds
    unpenalised = without_curves(problem, fits.masks)
    df = EffectiveDf(
        total=unpenalised.sum(axis=1) + edf.sum(axis=1) + (0 if chosen is None else chosen.added),
        mean=unpenalised[:, problem.mean.slots].sum(axis=1) + edf.sum(axis=1),
        smooths=edf,
        sds=sds,
    )
    return replace(fits, effective_df=df)


def without_curves(problem: Problem, masks: Mask) -> Mask:
    """`masks`, less the penalised columns."""
    masks = masks.copy()
    for columns in problem.penalised:
        masks[:, columns] = False
    return masks


def smoothness(model: MixedModel, state: SearchState, *, u_root: Array, root: Array, size: int) -> Smoothness:
    """For the smooths that own the first `size` of the dense effects.

    `u_root` and `root` are those of the covariances of the dense u and of the parameters. A penalised
    coefficient counts by the share of its prior variance that the data remove.
    """
    ridges, slots = ridges_of(model), model.terms[-1].slots
    shares = ridges.shares(state.estimate[:, slots])[:, :, :size]
    covariance = u_root[:, :size] @ u_root[:, :size].mT
    edf = np.maximum(np.matvec(shares, 1 - diagonals(covariance)), 0)

    present = np.asarray(root[:, slots].any(axis=2))
    theta = np.where(present, state.estimate[:, slots], 1)
    of_smoothness = _inverse(root[:, slots] @ root[:, slots].mT, present)
    follow = root @ root[:, slots].mT @ of_smoothness  # how every parameter moves with the smoothness
    # A curve is Lambda times u. Its change is measured in u's present units.
    u = state.dense_effects(model, state.estimate)[:, :size]
    through_u = state.mode_jacobian[:, :, model.dense_span][:, :, :size].mT @ follow
    chosen = ChosenSmoothness(
        covariance=covariance,
        information=_inverse(covariance, np.ones(u.shape, bool)) - np.eye(size),
        precisions=shares,
        jacobian=through_u + u[:, :, None] * shares.mT / theta[:, None],
        of_smoothness=of_smoothness,
        slopes=-2 / theta,
        present=present,
    )
    sds = np.where(present, np.abs(theta) * ridges.units, 0)
    return Smoothness(edf, sds, added=np.fmax(chosen.added_df(), 0))


def _inverse(matrices: Array, masks: Mask) -> Array:
    root = inverse_root(matrices, masks)[0]
    return root @ root.mT
