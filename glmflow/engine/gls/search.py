"""Find each member's highest maximum: a scan over the structure's parameter, then Newton's method."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.gls.differences import Stencil
from glmflow.engine.gls.likelihood import ProfileLikelihood
from glmflow.engine.linalg import finite_or_zero, inverse_root
from glmflow.engine.newton import damped_newton
from glmflow.engine.newton_step import NewtonStep

SCANNED = 9  # values of t, which only have to find the hill
SCANNED_IF_ROUGH = 120  # a spherical likelihood has a hill for each common distance
MOST_HILLS = 4  # that are climbed, for each choice of the other starts
EFFECT_SDS = (0.2, 2.0)  # to start from, in residual sds: a lasting correlation can stand in for an effect
SMOOTH_SDS = (0.03, 1.0)  # and for a curve
FEW_MEMBERS = 4  # up to here each has all the starts; past it, two of them try those for the rest

RESOLUTION = 1e-7  # the least gain that differences can resolve
MOST_EVALUATIONS = 80
SAME_MAXIMUM = 1e-3
LEVELLED_OFF = 0.1  # the most that a likelihood with a limit gains in the last unit of t
SINGULAR_GAIN = 1e-5  # a parameter that gains less by leaving its bound is on it


class Starts(NamedTuple):
    z: Array
    owners: Index  # the place of each one's member


class Climbed(NamedTuple):
    z: Array
    value: Array  # -inf where no start had one
    is_doubtful: Mask  # whether other starts ended elsewhere, or this one found no peak


class VarianceSearch:
    """Where V's scale is free, z holds V up to a multiple, and `settled` puts that in."""

    def __init__(self, likelihood: ProfileLikelihood, start: Array | None) -> None:
        assert likelihood.problem.correlation is not None
        self.likelihood = likelihood
        self.structure = likelihood.problem.correlation.structure
        self.parameters = parameters = likelihood.parameters
        self.scaled = likelihood.has_free_scale
        self.free = likelihood.free.copy()
        if self.scaled:
            self.free[:, likelihood.problem.predictors[1].columns.intercept] = False
        self.stencil = Stencil(np.flatnonzero(self.free.any(axis=0)), parameters.size)
        held = self._working(likelihood.held)
        log_sd = np.log(parameters.unit) - likelihood.products.mean_known
        self.base = parameters.with_even_spread(held, likelihood.free, log_sd)
        self.given = None
        if start is not None and not likelihood.free[:, parameters.smooths].any():
            self.given = np.where(
                likelihood.free, parameters.inside(self._working(np.nan_to_num(start))), held
            )

    def _working(self, x: Array) -> Array:
        parameters = self.parameters
        return parameters.working(
            np.pad(x[:, parameters.first :], [(0, 0), (0, parameters.size - parameters.reported)])
        )

    def maximise(self, members: Index) -> Array:
        """(members, size)."""
        if len(members) <= FEW_MEMBERS or len(self.stencil.moved) < 2 or self.structure.is_rough:
            return self._from_every_start(members).z
        widths = self.likelihood.present[members].sum(axis=1) + self.free[members].sum(axis=1)
        pilots = self._from_every_start(members[[np.argmin(widths), np.argmax(widths)]])
        if pilots.is_doubtful.any():
            return self._from_every_start(members).z
        starts = np.where(
            self.free[members, None], self.parameters.inside(pilots.z), self.base[members, None]
        )
        values = self.likelihood.values(self._shared(starts), members, scaled=self.scaled, exact=True)
        found = self._climbed(
            starts[np.arange(len(members)), np.nan_to_num(values, nan=-np.inf).argmax(1)], members
        )
        if found.is_doubtful.any():
            found.z[found.is_doubtful] = self._from_every_start(members[found.is_doubtful]).z
        return found.z

    @staticmethod
    def _shared(z: Array) -> Array:
        return z[:1] if (z == z[0]).all() else z

    def _from_every_start(self, members: Index) -> Climbed:
        parameters, free = self.parameters, self.free[members]
        has_effects = free[:, parameters.effects].any()
        has_smooths = free[:, parameters.smooths].any()
        scans = [
            self._scanned(
                np.where(free, parameters.with_sds(self.base[members], *sds), self.base[members]), members
            )
            for sds in product(EFFECT_SDS[: 1 + has_effects], SMOOTH_SDS[: 1 + has_smooths])
        ]
        if self.given is not None and len(self.stencil.moved) > 1:
            scans.append(Starts(self.given[members], np.arange(len(members))))
        found = self._highest(scans, members)
        spreads = self.likelihood.free[members, parameters.spread].sum(axis=1)
        if spreads.max() < 2 or not free[:, parameters.t].any():
            return found
        # Under a strong correlation, only nearly the right variances show where the hills lie.
        lasting = found.z.copy()
        lasting[:, parameters.t] = parameters.working_t(self.structure.grid(SCANNED)[-2:-1])
        strong = Starts(np.where(free, parameters.inside(lasting), lasting), np.arange(len(members)))
        again = self._highest([self._scanned(found.z, members), strong], members)
        gain = again.value - found.value
        return Climbed(
            np.where(gain[:, None] > 0, again.z, found.z),
            np.fmax(again.value, found.value),
            found.is_doubtful | again.is_doubtful | (np.abs(gain) > SAME_MAXIMUM),
        )

    def _highest(self, starts: Sequence[Starts], members: Index) -> Climbed:
        z, owners = map(np.concatenate, zip(*starts, strict=True))
        found = self._climbed(z, members[owners])
        order = np.lexsort((-found.value, owners))
        best = order[np.searchsorted(owners[order], np.arange(len(members)))]
        differs = found.is_doubtful | ~(found.value > found.value[best][owners] - SAME_MAXIMUM)
        return Climbed(found.z[best], found.value[best], np.bincount(owners, differs) > 0)

    def _scanned(self, z: Array, members: Index) -> Starts:
        """On the hills along t, with the other parameters as in `z`."""
        parameters, free = self.parameters, self.free[members]
        owners = np.arange(len(members))
        if free[:, parameters.t].any():
            t = self.structure.grid(SCANNED_IF_ROUGH if self.structure.is_rough else SCANNED)
            along = z[:, None].repeat(len(t), axis=1)
            along[free[:, parameters.t.start], :, parameters.t] = parameters.working_t(t)[:, None]
            values = self.likelihood.values(self._shared(along), members, scaled=self.scaled, exact=True)
            owners, hills = np.nonzero(_promising_hills(np.nan_to_num(values, nan=-np.inf)))
            tops = np.interp(hills + _to_vertex(values, owners, hills), np.arange(len(t)), t)
            z = along[owners, hills]
            z[:, parameters.t] = np.where(
                free[owners, parameters.t], parameters.working_t(tops)[:, None], z[:, parameters.t]
            )
        return Starts(np.where(free[owners], parameters.inside(z), z), owners)

    def _climbed(self, starts: Array, members: Index) -> Climbed:
        stencil, steps = self.stencil, self.stencil.steps

        def step_at(z: Array, running: Index) -> NewtonStep:
            own = members[running]
            free = self.free[own]
            values = self.likelihood.values(z[:, None] + steps * free[:, None], own, scaled=self.scaled)
            roots = inverse_root(stencil.negative_hessian(values), free)[0]
            value = np.where(np.isfinite(values).all(axis=1), values[:, 0], np.nan)
            return NewtonStep.solving(roots, value, stencil.slopes(values), RESOLUTION)

        found = damped_newton(step_at, starts, exact_hessian=True, max_evaluations=MOST_EVALUATIONS)
        near_zero = self.free[members] & self.parameters.scales & (np.abs(found.x) < 0.1)
        return Climbed(found.x, found.value, ~found.converged | found.drifting | near_zero.any(axis=1))

    def settled(self, z: Array, members: Index) -> tuple[Array, Mask]:
        """The maxima with V's scale, and with what lies on a bound put there; and which those are."""
        parameters, likelihood = self.parameters, self.likelihood
        z, on_bound = z.copy(), np.zeros(z.shape, bool)
        least = likelihood.values(z[:, None], members, scaled=self.scaled)[:, 0] - SINGULAR_GAIN
        bounds = [(j, 0.0) for j in np.flatnonzero(parameters.scales).tolist()]
        if parameters.t.stop > parameters.t.start:
            bounds += [
                (parameters.t.start, end) for end in parameters.working_t(np.array(self.structure.bounds))
            ]
        for j, bound in bounds:
            tried = np.flatnonzero(self.free[members, j] & ~on_bound[:, j] & self._may_reach(z, j, bound))
            if len(tried):
                moved = z[tried]
                moved[:, j] = bound
                exact = not parameters.scales[j]
                values = likelihood.values(moved[:, None], members[tried], scaled=self.scaled, exact=exact)
                on_bound[tried, j] = values[:, 0] > least[tried]
                z[tried[on_bound[tried, j]], j] = bound
        if self.scaled:
            rss = likelihood.solved(z[:, None], members, scaled=True).rss[:, 0]
            z = parameters.rescaled(z, np.sqrt(rss / likelihood.counts[members]))
        return z, on_bound

    def still_rising(self, z: Array, on_bound: Mask, members: Index) -> Mask:
        """Who has no maximum, being on a bound of t that only stands for a singular R."""
        parameters, structure = self.parameters, self.structure
        t = parameters.natural(z)[:, parameters.t]
        is_independent = np.isclose(
            t, np.nan if structure.independent_at is None else structure.independent_at
        )
        rising = np.asarray((on_bound[:, parameters.t] & ~is_independent).any(axis=1))
        rising &= not structure.attains_bounds
        if rising.any():
            pairs = z[rising, None].repeat(2, axis=1)
            inwards = np.sign(np.mean(structure.bounds) - t[rising])
            pairs[:, 1, parameters.t] = parameters.working_t(t[rising] + inwards)
            values = self.likelihood.values(pairs, members[rising], scaled=self.scaled, exact=True)
            rising[rising] = values[:, 0] - values[:, 1] > LEVELLED_OFF
        return rising

    def _may_reach(self, z: Array, j: int, bound: float) -> Mask:
        """Only from the outer steps of the scan can the likelihood be flat all the way to a bound of t."""
        if self.parameters.scales[j]:
            return np.ones(len(z), bool)
        t, grid = self.parameters.natural(z)[:, j], self.structure.grid(SCANNED)
        return np.asarray(t < grid[1] if bound < 0 else t > grid[-2])


def _promising_hills(values: Array) -> Mask:
    """Of (members, steps of t): the highest, and those peaks that could pass it between two steps."""
    beside = np.pad(values, [(0, 0), (1, 1)], constant_values=-np.inf)
    before, after = beside[:, :-2], beside[:, 2:]
    drops = np.nan_to_num([values - before, values - after], posinf=0, neginf=0)
    is_peak = (values > before) & (values >= after)
    hope = np.where(is_peak, values + drops.max(axis=0), -np.inf)
    is_promising = is_peak & (hope >= values.max(axis=1, keepdims=True))
    is_promising &= np.argsort(np.argsort(-hope, axis=1), axis=1) < MOST_HILLS
    is_promising[np.arange(len(values)), values.argmax(axis=1)] = True
    return np.asarray(is_promising)


def _to_vertex(values: Array, owners: Index, hills: Index) -> Array:
    """From each hill to the top of the parabola through it and its neighbours, in steps. Zero at an end."""
    padded = np.pad(values, [(0, 0), (1, 1)], constant_values=np.nan)
    before, at, after = (padded[owners, hills + step] for step in range(3))
    return finite_or_zero((after - before) / (2 * (2 * at - before - after)))
