"""Maximise each member's marginal likelihood, by an integral that is as accurate as its results need.

Laplace's maximum comes first. A member then goes on to the first of these that is good enough: the next term
of Laplace's series; quadrature at that maximum; or a search by quadrature, with more and more nodes.
"""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Integration
from glmflow.engine.linalg import finite_or_zero
from glmflow.engine.mixed.laplace import LAPLACE, Laplace
from glmflow.engine.mixed.laplace_error import (
    LaplaceError,
    laplace_error,
    of_effect,
    scalar_effects,
    worst_effect,
)
from glmflow.engine.mixed.levels import ScalarEffect
from glmflow.engine.mixed.maximum import MarginalLikelihood
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.quadrature import Quadrature
from glmflow.engine.mixed.quadrature_search import (
    HOPELESS_SD,
    LOGLIK_TOLERANCE,
    NODES,
    SHIFT_TOLERANCE,
    QuadratureSearch,
)
from glmflow.engine.mixed.search import MarginalSearch
from glmflow.engine.mixed.starts import fresh_state, state_off_boundaries
from glmflow.engine.mixed.state import SearchState

STATED_ERROR = 0.05  # a smaller error in the log-likelihood is reported as none

# Beyond this `remainder` the series is no guide, the fewest nodes are too few, and Laplace's maximum may be
# far from the true one.
UNRULY = 1.0
VANISHED_EDF = 0.01  # effects that add up to less leave the integral one of a single effect


@dataclass(frozen=True, eq=False)
class AccurateLikelihood:
    """`nodes` is the count asked for, of which 1 is Laplace's method. None chooses it for each member."""

    model: MixedModel
    nodes: int | None
    laplace: Laplace = LAPLACE  # for a linear model, which needs no other rule

    @property
    def _quadrature(self) -> QuadratureSearch:
        return QuadratureSearch(self.model, self.nodes)

    def maximise(self, members: Index, state: SearchState, *, errors: bool) -> Integration:
        """Move `state` to the maximum. With `errors`, it is left with the roots of the true covariances."""
        model = self.model
        if model.linear or not scalar_effects(model):
            MarginalLikelihood(model, self.laplace).maximise(members, state, errors=errors)
            found = Integration.exact(len(members))
            found.is_laplace[:] = not model.linear
        else:
            found = self._over_independent_levels(members, state, errors=errors)
        if model.correlated and not model.linear:
            from glmflow.engine.mixed.correlated_search import correlated_error

            found.error[:] += correlated_error(model, members, state)[0]
            found.error[~(np.abs(found.error) > STATED_ERROR)] = 0
        return found

    def _over_independent_levels(self, members: Index, state: SearchState, *, errors: bool) -> Integration:
        found = Integration.exact(len(members))
        if self.nodes == 1 or self.model.batch.start is None:
            return self._from_laplace(members, state, errors=errors)
        places = np.flatnonzero(~self._from_given_start(members, state, found, errors=errors))
        if len(places):
            own = state.take(places)
            found.put(places, self._from_laplace(members[places], own, errors=errors))
            state.put(places, own)
        return found

    def _from_given_start(
        self, members: Index, state: SearchState, found: Integration, *, errors: bool
    ) -> Mask:
        """Refit, and return, those at whose start Laplace's series diverges.

        They go straight to quadrature, since Laplace's method would lead them far away. But a start whose sd
        has run away comes from a fit that quadrature gave up, so it keeps that fit's likelihood.
        """
        here = MarginalSearch(self.model, LAPLACE, state, members).at_estimates()
        state.modes[:] = finite_or_zero(here.modes)
        error = laplace_error(self.model, members, state)
        worst = worst_effect(error)
        unruly = np.isfinite(here.value) & (of_effect(error.remainder, worst) > UNRULY)
        slots = np.concatenate([self.model.terms[effect.term].slots for effect in scalar_effects(self.model)])
        done = unruly & (np.abs(state.estimate[:, slots]).max(axis=1) > HOPELESS_SD) & (self.nodes is None)
        if done.any():
            own = state.take(done)
            found.put(done, AccurateLikelihood(self.model, 1).maximise(members[done], own, errors=errors))
            state.put(done, own)
        unruly &= ~done
        for position in np.unique(worst[unruly]):
            places = np.flatnonzero(unruly & (worst == position))
            own = state.take(places)
            how = self._quadrature.maximise(position, members[places], own, NODES[1:], errors=errors)
            laplace = MarginalSearch(self.model, LAPLACE, own, members[places]).at_estimates()
            how.correction[:] = finite_or_zero(own.value - laplace.value)
            done[places] = own.converged
            state.put(places[own.converged], own.take(own.converged))
            found.put(places[own.converged], how.take(own.converged))
        found.error[~(np.abs(found.error) > STATED_ERROR)] = 0
        return np.asarray(done)

    def _from_laplace(self, members: Index, state: SearchState, *, errors: bool) -> Integration:
        laplace = MarginalLikelihood(self.model, LAPLACE)
        found = Integration.exact(len(members))
        laplace.search(members, state, errors=errors)
        error = laplace_error(self.model, members, state)
        worst = worst_effect(error)
        by_series = self._series_is_enough(error, worst) & state.converged
        found.is_laplace[:] = ~by_series
        found.correction[by_series] = of_effect(error.correction, worst)[by_series]
        found.error[:] = error.correction.sum(axis=1) - found.correction

        # Where effects carry a mean to the edge of the link's range, no rule has an integral to find.
        left = ~by_series & (state.converged | (not self.model.problem.likelihood.side))
        orderly = state.converged & (of_effect(error.remainder, worst) < UNRULY)
        searched = np.zeros(len(members), bool)
        for position, is_orderly in sorted(set(zip(worst[left], orderly[left], strict=True))):
            places = np.flatnonzero(left & (worst == position) & (orderly == is_orderly))
            own, how = state.take(places), found.take(places)
            of_others = how.error - error.correction[places, position]
            effect = scalar_effects(self.model)[position]
            if is_orderly and self.nodes is None and self.model.flat is None:
                self._correct(effect, members[places], own, how, of_others)
            if self.nodes != 1:
                searched[places] = self._search(
                    position, members[places], own, how, is_orderly, errors=errors
                )
            elif not is_orderly:
                finer = self._quadrature.at_estimates(Quadrature(effect, NODES[2]), members[places], own)
                how.error[:] = finer.value - own.value
            state.put(places, own)
            found.put(places, how)

        laplace.finish(members, state, errors=errors, among=~searched)
        state.value[~searched] += found.correction[~searched]
        found.error[~(np.abs(found.error) > STATED_ERROR)] = 0
        return found

    def _series_is_enough(self, error: LaplaceError, worst: Index) -> Mask:
        """The series holds the other effects still, so it serves only where there are none."""
        if self.nodes is not None:
            return np.zeros(len(worst), bool)
        others_edf = error.edf.sum(axis=1) - of_effect(error.edf, worst)
        is_alone = (others_edf < VANISHED_EDF) & (not (self.model.dense or self.model.correlated))
        converges = of_effect(error.remainder, worst) < LOGLIK_TOLERANCE
        stays = of_effect(error.shift, worst) < SHIFT_TOLERANCE
        is_tiny = of_effect(error.size, worst) < LOGLIK_TOLERANCE / 10
        return np.asarray((is_alone & converges & stays) | is_tiny)

    def _correct(
        self, effect: ScalarEffect, members: Index, state: SearchState, found: Integration, of_others: Array
    ) -> None:
        """Put quadrature's gain in `found`, for those whose estimates it would leave where they are."""
        point = self._quadrature.at_estimates(Quadrature(effect, NODES[0]), members, state)
        shift = self._quadrature.shift(point, members, state)
        stays = (shift < SHIFT_TOLERANCE) & np.isfinite(point.value)
        found.correction[stays] = (point.value + shift**2 / 2 - state.value)[stays]
        found.error[stays] = of_others[stays]
        found.nodes[stays] = NODES[0]
        found.is_laplace[stays] = False

    def _search(
        self,
        position: int,
        members: Index,
        state: SearchState,
        found: Integration,
        orderly: bool,
        *,
        errors: bool,
    ) -> Mask:
        """Move the uncorrected to quadrature's maximum, where it has one, and return those moved."""
        moved = np.zeros(len(members), bool)
        places = np.flatnonzero(found.is_laplace)
        if len(places):
            own = members[places]
            if orderly:
                ended = state_off_boundaries(self.model, own, state.take(places))
            else:
                ended = fresh_state(self.model, own)
            how = self._quadrature.maximise(
                position, own, ended, NODES if orderly else NODES[1:], errors=errors
            )
            gain = finite_or_zero(ended.value - state.value[places])
            how.correction[:] = gain
            found.error[places] = np.where(gain == 0, found.error[places], gain)
            moved[places] = ended.converged
            state.put(moved, ended.take(ended.converged))
            found.put(moved, how.take(ended.converged))
        return moved
