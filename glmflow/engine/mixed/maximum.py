"""Find each member's highest marginal likelihood, by multistart where the first search is in doubt."""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import diagonals
from glmflow.engine.mixed.integrator import Integrator
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.search import MarginalSearch
from glmflow.engine.mixed.starts import SMALL_SD, first_state, other_starts
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.problem import Batch
from glmflow.engine.starts import RUN_AWAY, is_crowded, largest_mask

TOLERANCE = 1e-7  # finer than a GLM's, since quasi-Newton steps understate what is left to gain
ROUGH_TOLERANCE = 1e-5  # where steps by the true Hessian follow, or only a start is wanted
EFFECT_TOLERANCE = 1e-10  # for each effect, where the variances are wanted to five digits

# A scale's square times its information is twice the log-likelihood that setting it to zero would lose.
SINGULAR_GAIN = 1e-5  # under this it is zero
SUSPECT_GAIN = 1e-2  # under this it is worth two more searches

CLEARLY_ABOVE = 0.1
SAME_MAXIMUM = 1e-3  # a lead that an unconverged search needs over a converged one


@dataclass(frozen=True, eq=False)
class MarginalLikelihood:
    """The likelihood of `model`, with its effects integrated out by `integrator`."""

    model: MixedModel
    integrator: Integrator

    def anchor(self) -> SearchState | None:
        """The fit of the model that holds all the members' columns, from which each of them can start."""
        model, batch, fixed = self.model, self.model.batch, self.model.problem
        if len(batch) < 2 or batch.start is not None or batch.responses is not None or is_crowded(fixed):
            return None
        mask = np.c_[largest_mask(fixed), np.ones((1, model.size - fixed.size), bool)]
        whole = replace(model, batch=Batch(mask))
        only = np.arange(1)
        state = first_state(whole, only, None)
        MarginalSearch(whole, self.integrator, state, only).quasi_newton(ROUGH_TOLERANCE)
        MarginalLikelihood(whole, self.integrator)._disown_artefacts(only, state)
        separated = state.drifting[0] and np.abs(state.estimate[0, model.in_mean]).max(initial=0) > RUN_AWAY
        return state if state.converged[0] and not separated else None

    def maximise(self, members: Index, state: SearchState, *, errors: bool) -> None:
        """Move `state` to the maximum. With `errors`, it is left with the roots of the true covariances."""
        self.search(members, state, errors=errors)
        self.finish(members, state, errors=errors)

    def maximise_closely(self, members: Index, state: SearchState) -> None:
        """As `maximise` with errors, for a fit whose tests are exact in a balanced design.

        The errors are taken one step short of the estimates. With few effects a step that gains little can
        still move a variance in its fourth digit, so the search goes further there.
        """
        self._search(members, state, min(ROUGH_TOLERANCE, EFFECT_TOLERANCE * self.model.structure.size))
        self.finish(members, state, errors=True)

    def search(self, members: Index, state: SearchState, *, errors: bool) -> None:
        """The first half of `maximise`: quasi-Newton steps, from other starts too where in doubt."""
        # The more effects there are, the nearer the average information is to the Hessian.
        tolerance = np.clip(EFFECT_TOLERANCE * self.model.structure.size, TOLERANCE, ROUGH_TOLERANCE)
        self._search(members, state, ROUGH_TOLERANCE if errors else tolerance)

    def _search(self, members: Index, state: SearchState, tolerance: float) -> None:
        MarginalSearch(self.model, self.integrator, state, members).quasi_newton(tolerance)
        self._disown_artefacts(members, state)
        self._try_other_starts(members, state, tolerance)
        self._try_other_correlations(members, state, tolerance)
        self._try_lower_rank(members, state)

    def finish(self, members: Index, state: SearchState, *, errors: bool, among: Mask | bool = True) -> None:
        """The second half: steps by the true Hessian, for those `among` the members that need it."""
        needs_hessian = among & (errors | self._is_doubtful(members, state)) & np.isfinite(state.value)
        search = MarginalSearch(self.model, self.integrator, state, members)
        search.newton(np.flatnonzero(needs_hessian), ROUGH_TOLERANCE)
        self._disown_artefacts(members, state)

    def _searched(self, members: Index, start: Array, tolerance: float) -> SearchState:
        state = SearchState.starting(self.model, start)
        MarginalSearch(self.model, self.integrator, state, members).quasi_newton(tolerance)
        self._disown_artefacts(members, state)
        return state

    @property
    def _may_have_artefacts(self) -> bool:
        """Quadrature cannot replace Laplace's method for correlated levels. Who asks for that gets it."""
        return bool(self.model.correlated) and not self.model.linear and self.model.problem.quadrature != 1

    def _disown_artefacts(self, members: Index, state: SearchState) -> None:
        if self._may_have_artefacts:
            from glmflow.engine.mixed.correlated_search import is_artefact

            state.converged[is_artefact(self.model, members, state)] = False

    def _try_other_starts(self, members: Index, state: SearchState, tolerance: float) -> None:
        """A variance of zero is always a stationary point, and a limit can lie past a higher maximum."""
        places = np.flatnonzero(self._is_doubtful(members, state))
        if not len(places):
            return
        starts = other_starts(self.model, members[places], state.estimate[places], state.converged[places])
        found = self._searched(np.tile(members[places], len(starts)), np.vstack(starts), tolerance)
        for rows in np.split(np.arange(len(found.value)), len(starts)):
            better = self._is_better(found.value[rows], found.converged[rows], state, places)
            state.put(places[better], found.take(rows[better]))

    def _try_other_correlations(self, members: Index, state: SearchState, tolerance: float) -> None:
        """The likelihood can have several maxima along a range or a rho."""
        for position, covariance in self.model.correlated.items():
            if covariance.size == 1:
                continue
            from glmflow.engine.mixed.correlated_search import is_artefact, other_maxima

            doubtful = self._is_doubtful(members, state)
            places, peaks = other_maxima(self.model, self.integrator, members, state, position, doubtful)
            if not len(places):
                continue
            found = self._searched(members[places], peaks.estimate, tolerance)
            for row in np.arange(len(places))[:, None]:
                if self._is_better(found.value[row], found.converged[row], state, places[row]).all():
                    state.put(places[row], found.take(row))
            if self._may_have_artefacts:
                # A sound point above the maximum found shows that it is none, even if it leads to no other.
                is_above = peaks.value > state.value[places] + CLEARLY_ABOVE
                is_above &= ~is_artefact(self.model, members[places], peaks) & ~found.converged
                state.put(places[is_above], found.take(is_above))

    def _try_lower_rank(self, members: Index, state: SearchState) -> None:
        """Search again from each nearly singular covariance, made wholly so."""
        for term in self.model.terms:
            theta = np.nan_to_num(state.estimate[:, term.slots])
            nearly_singular, singular = term.covariance.lower_rank(theta, below=SMALL_SD)
            if not nearly_singular.any():
                continue
            all_free = self.model.batch.masks[np.ix_(members, term.slots)].all(axis=1)
            places = np.flatnonzero(nearly_singular & all_free & np.isfinite(state.value))
            if len(places):
                start = state.estimate[places]
                start[:, term.slots] = singular[places]
                found = self._searched(members[places], start, TOLERANCE)
                as_good = found.converged & (found.value > state.value[places] - ROUGH_TOLERANCE)
                state.put(places[as_good], found.take(as_good))

    def _is_doubtful(self, members: Index, state: SearchState) -> Mask:
        nearly_singular = is_vanishing(self.model, members, state, SUSPECT_GAIN).any(axis=1)
        is_floored = self.model.is_floored(state.estimate, members).any(axis=1)
        return np.asarray(~state.converged | state.drifting | nearly_singular | is_floored)

    def _is_better(self, value: Array, converged: Mask, state: SearchState, places: Index) -> Mask:
        """A higher value wins; between values that are the same, a converged one does.

        Where rows may curve upwards, H can near singularity, and the approximation then grows without bound.
        So it may, by rounding, where a dispersion nears zero. There a converged value beats any other.
        """
        likelihood = self.model.problem.likelihood
        is_bounded = likelihood.unimodal and not (
            likelihood.family.parameters or likelihood.family.intercepts
        )
        allowance = SAME_MAXIMUM if is_bounded and not self._may_have_artefacts else np.inf
        handicap = np.where(converged, -allowance, allowance)
        margin = np.where(converged == state.converged[places], ROUGH_TOLERANCE, handicap)
        return np.isfinite(value) & ((value - state.value[places] > margin) | np.isinf(state.value[places]))


def is_vanishing(model: MixedModel, members: Index, state: SearchState, gain: float = SINGULAR_GAIN) -> Mask:
    """(members, parameters): the scales of Lambda that the likelihood cannot tell from zero."""
    information = np.abs(diagonals(state.negative_hessian))
    small = (np.abs(state.estimate) < SMALL_SD / 2) & (state.estimate**2 * information < gain)
    return np.asarray(model.batch.masks[members] & model.scales & small)
