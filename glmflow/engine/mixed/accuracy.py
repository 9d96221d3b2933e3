"""Maximise each member's marginal likelihood, by an integral that is as accurate as its results need.

Laplace's maximum comes first. A member then goes on to the first of these that is good enough: the next term
of Laplace's series; quadrature at that maximum; or a search by quadrature, with more and more nodes.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Integration
from glmflow.engine.linalg import finite_or_zero
from glmflow.engine.mixed.integrator import Marginal
from glmflow.engine.mixed.laplace import LAPLACE
from glmflow.engine.mixed.laplace_error import LaplaceError, laplace_error, scalar_effects
from glmflow.engine.mixed.levels import ScalarEffect
from glmflow.engine.mixed.maximum import MarginalLikelihood
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.quadrature import Quadrature
from glmflow.engine.mixed.search import MarginalSearch
from glmflow.engine.mixed.starts import fresh_state, state_off_boundaries
from glmflow.engine.mixed.state import SearchState

# Tighter tolerances cost time in every dredge, and change no conclusion.
LOGLIK_TOLERANCE = 0.01
SHIFT_TOLERANCE = 0.05  # of the estimates, in standard errors
STATED_ERROR = 0.05  # a smaller error in the log-likelihood is reported as none

NODES = (7, 15, 31, 63, 127, 255)  # each count is checked against the next
HOPELESS_NODES = 31  # a search that fails with so many would fail with more
HOPELESS_SD = 20  # in units. Where a rule is still inaccurate beyond this, the sd is on its way to infinity
# Beyond this `remainder` the series is no guide, the fewest nodes are too few, and Laplace's maximum may be
# far from the true one.
UNRULY = 1.0
VANISHED_EDF = 0.01  # effects that add up to less leave the integral one of a single effect


@dataclass(frozen=True, eq=False)
class AccurateLikelihood:
    """`nodes` is the count asked for, of which 1 is Laplace's method. None chooses it for each member."""

    model: MixedModel
    nodes: int | None

    def maximise(self, members: Index, state: SearchState, *, errors: bool) -> Integration:
        """Move `state` to the maximum. With `errors`, it is left with the roots of the true covariances."""
        laplace = MarginalLikelihood(self.model, LAPLACE)
        found = Integration.exact(len(members))
        if self.model.linear:
            laplace.maximise(members, state, errors=errors)
            return found
        laplace.search(members, state, errors=errors)
        error = laplace_error(self.model, members, state)
        worst = _worst(error)
        by_series = self._series_is_enough(error, worst) & state.converged
        found.is_laplace[:] = ~by_series
        found.correction[by_series] = _of(error.correction, worst)[by_series]
        found.error[:] = error.correction.sum(axis=1) - found.correction

        # Where effects carry a mean to the edge of the link's range, no rule has an integral to find.
        left = ~by_series & (state.converged | (not self.model.problem.likelihood.side))
        orderly = state.converged & (_of(error.remainder, worst) < UNRULY)
        searched = np.zeros(len(members), bool)
        for position, is_orderly in sorted(set(zip(worst[left], orderly[left], strict=True))):
            places = np.flatnonzero(left & (worst == position) & (orderly == is_orderly))
            own, how = state.take(places), found.take(places)
            of_others = how.error - error.correction[places, position]
            effect = scalar_effects(self.model)[position]
            if is_orderly and self.nodes is None and self.model.flat is None:
                self._correct(effect, members[places], own, how, of_others)
            if self.nodes != 1:
                searched[places] = self._search(effect, members[places], own, how, is_orderly, errors=errors)
            elif not is_orderly:
                finer = self._at_estimates(Quadrature(effect, NODES[2]), members[places], own)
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
        is_alone = (error.edf.sum(axis=1) - _of(error.edf, worst) < VANISHED_EDF) & (not self.model.dense)
        converges = _of(error.remainder, worst) < LOGLIK_TOLERANCE
        stays = _of(error.shift, worst) < SHIFT_TOLERANCE
        return np.asarray((is_alone & converges & stays) | (_of(error.size, worst) < LOGLIK_TOLERANCE / 10))

    def _correct(
        self, effect: ScalarEffect, members: Index, state: SearchState, found: Integration, of_others: Array
    ) -> None:
        """Put quadrature's gain in `found`, for those whose estimates it would leave where they are."""
        point = self._at_estimates(Quadrature(effect, NODES[0]), members, state)
        shift = self._shift(point, members, state)
        stays = (shift < SHIFT_TOLERANCE) & np.isfinite(point.value)
        found.correction[stays] = (point.value + shift**2 / 2 - state.value)[stays]
        found.error[stays] = of_others[stays]
        found.nodes[stays] = NODES[0]
        found.is_laplace[stays] = False

    def _search(
        self,
        effect: ScalarEffect,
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
            ended, how = self._searched(effect, members[places], state.take(places), orderly, errors=errors)
            gain = finite_or_zero(ended.value - state.value[places])
            how.correction[:] = gain
            found.error[places] = np.where(gain == 0, found.error[places], gain)
            moved[places] = ended.converged
            state.put(moved, ended.take(ended.converged))
            found.put(moved, how.take(ended.converged))
        return moved

    def _searched(
        self, effect: ScalarEffect, members: Index, state: SearchState, orderly: bool, *, errors: bool
    ) -> tuple[SearchState, Integration]:
        """From Laplace's maximum if it is `orderly`, and again if another effect then has more need."""
        state = (
            state_off_boundaries(self.model, members, state) if orderly else fresh_state(self.model, members)
        )
        ladder = self._ladder(NODES if orderly else NODES[1:])
        found = self._refined(effect, members, state, ladder, errors=errors)
        effects = scalar_effects(self.model)
        if len(effects) == 1:
            return state, found
        error = laplace_error(self.model, members, state)
        chosen = np.full(len(members), effects.index(effect))
        worst = _worst(error)
        outgrown = _of(error.size, worst) > 2 * _of(error.size, chosen) + LOGLIK_TOLERANCE
        for position in np.unique(worst[outgrown]):
            places = np.flatnonzero(outgrown & (worst == position))
            again = state.take(places)
            how = self._refined(effects[position], members[places], again, ladder, errors=errors)
            kept = places[again.converged]
            state.put(kept, again.take(again.converged))
            found.put(kept, how.take(again.converged))
            chosen[kept] = position
        found.error[:] += error.correction.sum(axis=1) - _of(error.correction, chosen)
        return state, found

    def _ladder(self, automatic: tuple[int, ...]) -> tuple[int, ...]:
        """The counts of nodes to try. Among other effects, very few would misjudge the curvature."""
        if self.nodes is None:
            return automatic
        is_alone = len(scalar_effects(self.model)) == 1 and not self.model.dense
        nodes = self.nodes if is_alone else max(self.nodes, NODES[0])
        return nodes, max(2 * nodes + 1, NODES[1])

    def _refined(
        self,
        effect: ScalarEffect,
        members: Index,
        state: SearchState,
        ladder: tuple[int, ...],
        *,
        errors: bool,
    ) -> Integration:
        """Search with each count of nodes in turn, until the next one agrees with it."""
        found = Integration.exact(len(members))
        places = np.arange(len(members))
        for nodes, more in pairwise(ladder):
            likelihood = MarginalLikelihood(self.model, Quadrature(effect, nodes))
            own = state.take(places)
            own.decrement[:] = np.inf  # so that the search makes its Hessian anew
            likelihood.search(members[places], own, errors=errors)
            finer = self._at_estimates(Quadrature(effect, more), members[places], own)
            error = finer.value - own.value
            shift = np.where(own.drifting, 0, self._shift(finer, members[places], own))
            goes_on = (np.abs(error) > LOGLIK_TOLERANCE) | (shift > SHIFT_TOLERANCE)
            largest_sd = np.abs(own.estimate[:, self.model.terms[effect.term].slots]).max(axis=1)
            hopeless = goes_on & (largest_sd > HOPELESS_SD) & (self.nodes is None)
            own.converged[hopeless] = False
            goes_on &= (more != ladder[-1]) & ~hopeless & (own.converged | (nodes < HOPELESS_NODES))
            likelihood.finish(members[places], own, errors=errors, among=~goes_on & ~hopeless)
            state.put(places, own)
            found.nodes[places] = nodes
            found.error[places] = error
            places = places[goes_on]
            if not len(places):
                break
        return found

    def _at_estimates(self, rule: Quadrature, members: Index, state: SearchState) -> Marginal:
        return MarginalSearch(self.model, rule, state, members).at_estimates()

    def _shift(self, point: Marginal, members: Index, state: SearchState) -> Array:
        """The length of Newton's step from a `point` at the estimates, in their standard errors."""
        z = np.vecmat(point.gradient * self.model.batch.masks[members], state.root)
        return np.asarray(np.linalg.norm(z, axis=1))


def _worst(error: LaplaceError) -> Index:
    """The effect that most needs quadrature: as a rule, that of the factor with the fewest rows a level."""
    return np.asarray(np.argmax(np.nan_to_num(error.size), axis=1))


def _of(by_effect: Array, chosen: Index) -> Array:
    return np.asarray(by_effect[np.arange(len(chosen)), chosen])
