"""Climb the marginal likelihood: by a cheap curvature that learns on the way, or by the true one."""

from dataclasses import dataclass, fields

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import masked, solve
from glmflow.engine.mixed.covariance import mean_covariance
from glmflow.engine.mixed.curvature import made_definite, updated
from glmflow.engine.mixed.laplace import Point, evaluate
from glmflow.engine.mixed.layer import Layer
from glmflow.engine.newton import ROUNDING_GAIN, STALLED_GAIN, NewtonStep, damped_newton

FLOOR = 1e-9  # the least gain that is pursued towards a limit
FAR_GAIN, FAR_STEP = 1, 0.5  # after a step beyond either, what was learnt of the curvature is out of date
ROUGH_MODES, EXACT_MODES, NUDGED_MODES = 1e-9, 1e-16, 1e-10  # gains left to the modes, for each effect
NUDGE, NUDGE_IN_ERRORS = 1e-4, 1e-2  # a difference's step is within both
LEVELLING, LEAVING_STEP = 0.02, 3  # an own parameter that travels on with so little slope takes such steps
ROUNDS, EXACT_ROUNDS = 100, 25
EDGE_LIVES = 12  # a climb that leaves the link's range so often is crawling along its edge
UNINFORMED = 1e3  # a direction with such a standard error is too flat to difference


@dataclass(frozen=True, eq=False)
class Track:
    """Each member's best point `x` so far, and its `top`, one step further, once it has stopped."""

    top: Array
    value: Array
    converged: Mask
    drifting: Mask
    x: Array
    gradient: Array
    gain: Array
    modes: Array
    curvature: Array
    response: Array
    dense_root: Array
    root: Array  # of the parameters' covariance
    slopes: Array  # of `mean_covariance`, along each column of `root` outside the mean

    @staticmethod
    def starting(layer: Layer, x: Array, modes: Array | None = None) -> "Track":
        count, size, effects = len(x), layer.size, layer.structure.size
        width = int(layer.in_mean.sum()) + layer.dense
        return Track(
            top=x.copy(),
            value=np.full(count, -np.inf),
            converged=np.zeros(count, bool),
            drifting=np.zeros(count, bool),
            x=x.copy(),
            gradient=np.zeros(x.shape),
            gain=np.full(count, np.inf),
            modes=np.zeros((count, effects)) if modes is None else modes,
            curvature=np.tile(np.eye(size), (count, 1, 1)),
            response=np.zeros((count, size, effects)),
            dense_root=np.zeros((count, layer.dense, layer.dense)),
            root=np.zeros((count, size, size)),
            slopes=np.zeros((count, layer.linear * int(np.sum(~layer.in_mean)), width, width)),
        )

    def put(self, places: Index, other: "Track", chosen: Mask) -> None:
        for field in fields(self):
            getattr(self, field.name)[places[chosen]] = getattr(other, field.name)[chosen]

    def modes_at(self, x: Array, places: Index | slice) -> Array:
        return np.asarray(self.modes[places] + ((x - self.x[places])[:, None] @ self.response[places])[:, 0])


class Search:
    """Moves `track`, which has a row for each of `members`."""

    def __init__(self, layer: Layer, track: Track, members: Index) -> None:
        self.layer, self.track, self.members = layer, track, members
        self.masks = layer.batch.masks[members]
        self.scale = layer.scale
        self._effects = max(100, layer.structure.size) * self.scale

    def run(self, places: Index, tolerance: float, exact: bool) -> None:
        """With `exact`, every point gets its true information, so the last leaves its standard errors."""
        track, propose = self.track, self._newton if exact else self._quasi_newton
        if not len(places):
            return
        rounds = iter(range(EXACT_ROUNDS if exact else ROUNDS))

        lives = np.full(len(places), EDGE_LIVES if self.layer.problem.likelihood.side else np.inf)

        def patiently(x: Array, own: Index) -> NewtonStep:
            proposal = NewtonStep(np.full(len(x), np.nan), x.copy(), *np.zeros((2, len(x))))
            if next(rounds, None) is not None and (alive := lives[own] > 0).any():
                for whole, part in zip(proposal, propose(x[alive], places[own[alive]]), strict=True):
                    whole[alive] = part
                lives[own] -= np.isnan(proposal.value)
            return proposal

        reached, track.value[places] = track.value[places], -np.inf
        optimum = damped_newton(patiently, track.top[places], tolerance * self.scale)
        stalled = ~optimum.converged & (track.gain[places] < STALLED_GAIN * self.scale)
        track.top[places] = optimum.x
        track.value[places] = np.where(np.isfinite(optimum.value), optimum.value, reached)
        track.converged[places] = (optimum.converged | stalled) & np.isfinite(optimum.value)
        track.drifting[places] = optimum.drifting | stalled

    def _evaluate(self, x: Array, places: Index, tolerance: float, curved: bool) -> Point:
        start = self.track.modes_at(x, places)
        return evaluate(self.layer, x, self.members[places], start, tolerance * self._effects, curved)

    def _quasi_newton(self, x: Array, places: Index) -> NewtonStep:
        track = self.track
        moves = x - track.x[places]
        far = (track.gain[places] > FAR_GAIN) | (np.abs(moves).max(axis=1, initial=0) > FAR_STEP)
        proposal = NewtonStep(np.empty(len(x)), np.empty(x.shape), np.empty(len(x)), np.empty(len(x)))
        for curved in set(far.tolist()):
            chosen = far == curved
            own = places[chosen]
            point = self._evaluate(x[chosen], own, ROUGH_MODES, curved)
            curvature, root = self._learn(point, own, moves[chosen], curved)
            made = self._move(x[chosen], own, point, root, curvature=curvature)
            for whole, part in zip(proposal, made, strict=True):
                whole[chosen] = part
        return proposal

    def _learn(self, point: Point, places: Index, move: Array, curved: bool) -> tuple[Array, Array]:
        """The curvature at a new point, and the root of its inverse, given how the gradient has changed."""
        track, masks = self.track, self.masks[places]
        change = (track.gradient[places] - point.gradient) * masks
        if not curved:
            return made_definite(updated(track.curvature[places], move, change), masks)
        curvature, root = made_definite(point.curvature, masks)
        near = track.gain[places] <= FAR_GAIN
        if not near.any():
            return curvature, root
        # A long step for little gain: a valley that is flatter than it looks, or the way to a limit.
        flatter = near & (np.vecdot(move, change) < np.vecdot(move, np.matvec(curvature, move)))
        curvature[flatter] = updated(curvature, move, change)[flatter]
        leaving = near[:, None] & self.layer.constants & (np.abs(move) > FAR_STEP)
        leaving &= (move * point.gradient > 0) & (np.abs(point.gradient) < LEVELLING * self.scale)
        curvature = masked(curvature, ~leaving)
        np.einsum("mii->mi", curvature)[leaving] = np.abs(point.gradient[leaving]) / LEAVING_STEP + FLOOR / 10
        return made_definite(curvature, masks)

    def _move(self, x: Array, places: Index, point: Point, root: Array, **more: Array) -> NewtonStep:
        """Newton's step from a point, which is recorded unless it is worse than the best."""
        track, step = self.track, solve(root, point.gradient)
        gain = np.vecdot(step, point.gradient) / 2
        change = point.value - track.value[places]
        kept = np.isfinite(gain) & (
            (change >= 0) | ((change > -ROUNDING_GAIN) & (gain < track.gain[places] / 2))
        )
        found = {name: part for name, part in point._asdict().items() if part.size} | more
        for name, part in (found | {"x": x, "gain": gain, "root": root}).items():
            getattr(track, name)[places[kept]] = part[kept]
        return NewtonStep(point.value, step, gain, np.full(len(x), FLOOR * self.scale))

    def _newton(self, x: Array, places: Index) -> NewtonStep:
        """Differences of the gradient, along directions in which the cheap curvature is the identity.

        Their errors then stay small beside the curvature in every direction, however collinear the columns.
        """
        layer, masks, members = self.layer, self.masks[places], self.members[places]
        point = self._evaluate(x, places, EXACT_MODES, curved=True)
        directions = made_definite(point.curvature, masks)[1].mT
        reach = np.abs(directions).max(axis=2, initial=0)
        wanted = masks & (reach * np.sqrt(self.scale) < UNINFORMED) & np.isfinite(point.value)[:, None]
        who, which = np.nonzero(wanted & ~(layer.linear & layer.in_mean))
        whitened = np.zeros(directions.shape)
        slopes = np.zeros((len(x), layer.size * layer.linear, *self.track.slopes.shape[2:]))
        if len(who):
            lengths = np.minimum(NUDGE / reach[who, which], NUDGE_IN_ERRORS)[:, None]
            nudges = np.zeros(directions.shape)
            nudges[who, which] = lengths * directions[who, which]
            start = (point.modes[:, None] + nudges @ point.response)[who, which]
            nudged = x[who] + nudges[who, which]
            beside = evaluate(layer, nudged, members[who], start, NUDGED_MODES * self._effects, layer.linear)
            whitened[who, which] = (point.gradient[who] - beside.gradient) / lengths
            whitened[who[np.isnan(beside.value)]] = np.nan
            if layer.linear:
                here = mean_covariance(layer, x, members, point)[who]
                there = mean_covariance(layer, nudged, members[who], beside)
                slopes[who, which] = (there - here) / lengths[:, None]
        measured = np.zeros(masks.shape)
        measured[who, which] = 1
        whitened = whitened @ directions.mT
        whitened = (whitened + whitened.mT) / np.maximum(1, measured[:, :, None] + measured[:, None])
        whitened = masked(whitened, wanted) + np.eye(layer.size) * (wanted & (measured == 0))[:, None]
        correction = made_definite(whitened, masks)[1]
        slopes = (
            np.einsum("mjab,mjk->mkab", slopes, correction[..., ~layer.in_mean]) if layer.linear else slopes
        )
        point.value[np.isnan(whitened).any(axis=(1, 2))] = np.nan
        return self._move(x, places, point, directions.mT @ correction, slopes=slopes)
