"""Maximise a marginal likelihood by quadrature, with more nodes until more would change nothing."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.fits import Integration
from glmflow.engine.mixed.integrator import Marginal
from glmflow.engine.mixed.laplace_error import (
    laplace_error,
    of_effect,
    scalar_effects,
    worst_effect,
)
from glmflow.engine.mixed.levels import ScalarEffect
from glmflow.engine.mixed.maximum import MarginalLikelihood
from glmflow.engine.mixed.model import MixedModel
from glmflow.engine.mixed.quadrature import Quadrature
from glmflow.engine.mixed.search import MarginalSearch
from glmflow.engine.mixed.state import SearchState

# Tighter tolerances cost time in every dredge, and change no conclusion.
LOGLIK_TOLERANCE = 0.01
SHIFT_TOLERANCE = 0.05  # of the estimates, in standard errors
NODES = (7, 15, 31, 63, 127, 255)  # each count is checked against the next
HOPELESS_NODES = 31  # a search that fails with so many would fail with more
HOPELESS_SD = 20  # in units. Where a rule is still inaccurate beyond this, the sd is on its way to infinity


@dataclass(frozen=True, eq=False)
class QuadratureSearch:
    """`nodes` is the count asked for. None chooses it for each member."""

    model: MixedModel
    nodes: int | None

    def maximise(
        self, first: int, members: Index, state: SearchState, counts: tuple[int, ...], *, errors: bool
    ) -> Integration:
        """Search by quadrature over the effect numbered `first`, and again if another then has more need."""
        effects = scalar_effects(self.model)
        ladder = self._ladder(counts)
        found = self._refined(effects[first], members, state, ladder, errors=errors)
        if len(effects) == 1:
            return found
        error = laplace_error(self.model, members, state)
        chosen = np.full(len(members), first)
        worst = worst_effect(error)
        outgrown = of_effect(error.size, worst) > 2 * of_effect(error.size, chosen) + LOGLIK_TOLERANCE
        for position in np.unique(worst[outgrown]):
            places = np.flatnonzero(outgrown & (worst == position))
            again = state.take(places)
            how = self._refined(effects[position], members[places], again, ladder, errors=errors)
            kept = places[again.converged]
            state.put(kept, again.take(again.converged))
            found.put(kept, how.take(again.converged))
            chosen[kept] = position
        found.error[:] += error.correction.sum(axis=1) - of_effect(error.correction, chosen)
        return found

    def _ladder(self, automatic: tuple[int, ...]) -> tuple[int, ...]:
        """The counts of nodes to try. Among other effects, very few would misjudge the curvature."""
        if self.nodes is None:
            return automatic
        is_alone = len(scalar_effects(self.model)) == 1 and not (self.model.dense or self.model.correlated)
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
            finer = self.at_estimates(Quadrature(effect, more), members[places], own)
            error = finer.value - own.value
            shift = np.where(own.drifting, 0, self.shift(finer, members[places], own))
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

    def at_estimates(self, rule: Quadrature, members: Index, state: SearchState) -> Marginal:
        return MarginalSearch(self.model, rule, state, members).at_estimates()

    def shift(self, point: Marginal, members: Index, state: SearchState) -> Array:
        """The length of Newton's step from a `point` at the estimates, in their standard errors."""
        z = np.vecmat(point.gradient * self.model.batch.masks[members], state.root)
        return np.asarray(np.linalg.norm(z, axis=1))
