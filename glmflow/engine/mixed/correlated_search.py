"""What a correlated term adds to a search: other maxima along its parameter, and Laplace's error."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.linalg import finite_or_zero
from glmflow.engine.mixed.integrator import Integrator
from glmflow.engine.mixed.laplace_error import higher_derivatives
from glmflow.engine.mixed.model import JointDensity, MixedModel
from glmflow.engine.mixed.search import MarginalSearch
from glmflow.engine.mixed.starts import fresh_state
from glmflow.engine.mixed.state import SearchState

# Points of the profile along t. More find narrower maxima, and each costs about a tenth of a fit.
SMOOTH_POINTS = 6
ROUGH_POINTS = 20
WELL_KNOWN = 0.15  # a standard error of t, under which a smooth kernel has no second maximum near the first
SOUND = 0.6  # one under which the likelihood falls steadily on either side
PROFILE_SD = 0.3  # the least from which a point of the profile starts, in the model's unit
WITHIN_REACH = 1.5  # of the log-likelihood: a point of the profile that is further down is no start
PROFILE_EVALUATIONS = 4

SUSPECT_SD = 3  # in the model's unit: under it the series converges, whatever the rows
DIVERGING = 0.4  # as for independent 0/1 rows at an sd of about 6


def other_maxima(
    model: MixedModel,
    integrator: Integrator,
    members: Index,
    state: SearchState,
    position: int,
    doubtful: Mask,
) -> tuple[Index, SearchState]:
    """Places in `state`, and starts for them: the peaks of a rough profile along one term's t.

    A refit, which begins at the maximum of a like model, is profiled only if its search was `doubtful`.
    """
    term = model.terms[position]
    covariance = term.covariance
    assert isinstance(covariance, CorrelatedCovariance)
    correlation, theta = covariance.correlation, state.estimate[:, term.slots]
    std_error = np.linalg.norm(state.root[:, term.slots[-1]], axis=1) * np.abs(covariance.t_slope(theta))
    is_floored = np.asarray(model.is_floored(state.estimate, members).any(axis=1))
    std_error[is_floored] = np.inf  # t is known there only if the family's own scatter is zero
    is_far_out = ~np.isclose(covariance.t(covariance.off_limits(theta)), covariance.t(theta))
    is_vague = ~(std_error < WELL_KNOWN) | is_far_out | ~state.converged
    is_first = model.batch.start is None
    wanted = (is_vague & (doubtful | is_first)) | (
        correlation.is_rough and (is_first or model.flat is not None)
    )
    places = np.flatnonzero(wanted & model.batch.masks[members, term.slots[-1]] & np.isfinite(state.value))

    # Under a smooth kernel, the points on either side of a sound maximum could only lead back to it.
    grid = correlation.grid(ROUGH_POINTS if correlation.is_rough else SMOOTH_POINTS)
    is_beside = np.abs(grid - covariance.t(theta)[places, None]) < grid[1] - grid[0]
    is_tried = ~(is_beside & (std_error[places, None] < SOUND) & (not correlation.is_rough))
    each, points = places[np.nonzero(is_tried)[0]], grid[np.nonzero(is_tried)[1]]
    start = state.estimate[each]
    if not len(each):
        return each, state.take(each)
    if not (model.linear or state.converged[each].all()):  # where those ended is no place to start
        lost = ~state.converged[each]
        start[lost] = fresh_state(model, members[each[lost]]).estimate
    start[:, term.slots] = covariance.with_t(start[:, term.slots], points)
    sd = term.slots[0]
    start[model.batch.masks[members[each], sd] & (np.abs(start[:, sd]) < PROFILE_SD), sd] = PROFILE_SD
    if model.floor is not None:
        start[is_floored[each], model.floor.slot] = model.floor.inside
    profile = _profile(model, integrator, members[each], start, state.take(each), term.slots[-1])

    best = np.where(state.converged, state.value, -np.inf)[places, None]
    values = np.full(is_tried.shape, -np.inf)
    values[is_tried] = _foreseen(profile)
    padded = np.pad(values, [(0, 0), (1, 1)], constant_values=-np.inf)
    is_peak = (values >= padded[:, :-2]) & (values >= padded[:, 2:])
    chosen = (is_peak & (values > best - WITHIN_REACH))[is_tried]
    return each[chosen], profile.take(chosen)


def _foreseen(state: SearchState, hope: float = 1) -> Array:
    return np.where(np.isfinite(state.value), state.value + hope * finite_or_zero(state.decrement), -np.inf)


def _profile(
    model: MixedModel,
    integrator: Integrator,
    members: Index,
    start: Array,
    found: SearchState,
    slot: int,
) -> SearchState:
    """A few steps in all other parameters, and more where they could lead near the maximum `found`."""
    masks = model.batch.masks & (np.arange(model.size) != slot)
    held = replace(model, batch=replace(model.batch, masks=masks))
    state = SearchState.starting(held, start, found.modes * found.converged[:, None])
    MarginalSearch(held, integrator, state, members).quasi_newton(0, evaluations=1)
    places = np.flatnonzero(~found.converged | (_foreseen(state, hope=2) > found.value - WITHIN_REACH))
    if len(places):
        own = state.take(places)
        own.estimate[:] = own.x
        MarginalSearch(held, integrator, own, members[places]).quasi_newton(
            0, evaluations=PROFILE_EVALUATIONS
        )
        state.put(places, own)
    return state


def is_artefact(model: MixedModel, members: Index, state: SearchState) -> Mask:
    """Whose maximum is one of Laplace's approximation alone, since its series diverges there.

    Where a level has one 0/1 row, the approximation rises again at a huge sd, though the integral does not.
    """
    slots = [model.terms[t].slots[0] for t in model.correlated]
    places = np.flatnonzero((np.abs(state.estimate[:, slots]) > SUSPECT_SD).any(axis=1))
    found = np.zeros(len(members), bool)
    found[places] = correlated_error(model, members[places], state.take(places))[1] > DIVERGING
    return found


def correlated_error(model: MixedModel, members: Index, state: SearchState) -> tuple[Array, Array]:
    """The integral less Laplace's value, by the next term of the series; and that term's size in a level.

    With C for the correlated effects' conditional covariance, and f3 and f4 for each level's higher
    derivatives, it is the sum of f4 C_ii^2 / 8, f3 f3 C_ii C_ij C_jj / 8 and f3 f3 C_ij^3 / 12. The last is
    taken for i = j alone.
    Shun & McCullagh (1995), J. R. Statist. Soc. B 57, 749-760.
    """
    errors, sizes = np.zeros((2, len(members)))
    modes = finite_or_zero(state.modes_at(state.estimate))
    for place in np.flatnonzero(np.isfinite(state.value)):
        own = slice(place, place + 1)
        joint = JointDensity(model, state.estimate[own], members[own])
        second, third, fourth = higher_derivatives(joint, modes[own])
        # The others are held, as they are in `laplace_error`.
        joint.loadings = [a if t in joint.precisions else 0 * a for t, a in enumerate(joint.loadings)]
        joint.prior_precision[:] = 1
        cholesky = joint.cholesky(np.maximum(-second, 0))
        blocks = cholesky.level_covariances()
        skew = np.zeros((1, 1, model.structure.size))
        for t in joint.precisions:
            term, sd, variances = model.terms[t], joint.factors[t].item(), blocks[t][:, 0, 0]
            f3, f4 = term.grouping.sum(third) * sd**3, term.grouping.sum(fourth) * sd**4
            errors[place] += np.sum(f4 * variances**2 / 8 + f3**2 * variances**3 / 12)
            sizes[place] += np.abs(f4 * variances**2 / 8).sum() / model.correlated[t].correlation.levels
            skew[:, 0, term.span] = f3 * variances
        errors[place] += np.vdot(skew, cholesky.solve(skew)) / 8
    return finite_or_zero(errors), sizes
