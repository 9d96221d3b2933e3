"""Find the maximum of every member, with more care for those that struggle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from glmflow.arrays import Array, Index, Mask, chunks, slices
from glmflow.engine import starts
from glmflow.engine.barrier import HEIGHTS, barred, touches_edge
from glmflow.engine.linalg import inverse_root, solve
from glmflow.engine.multistart import in_doubt, may_spike, scouts, searched
from glmflow.engine.newton import MAX_EVALUATIONS, NewtonStep, Optimum, damped_newton
from glmflow.engine.objective import Derive, Objective, Sums
from glmflow.engine.problem import Batch, Problem

TOLERANCE = 1e-6
SCOUT_TOLERANCE = 1e-4
HOPELESS = 10  # a scout turns back when it trails by this many times the gain in sight
ANCHOR_MEMBERS = 6  # from this many members, fitting the largest model first saves time
MEMBERS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Maxima:
    optimum: Optimum
    on_edge: Mask
    sums: Sums | None  # at every member's optimum, if the search has made them already


def maximise(objective: Objective) -> Maxima:
    problem, batch = objective.problem, objective.batch
    everyone = np.arange(len(batch))
    guesses = starts.guesses(problem, batch)
    best = _unstarted(batch)
    warm = batch.start if batch.start is not None else _anchored_start(problem, batch)
    if warm is not None:
        best = ascend(objective, starts.off_boundaries(problem, batch, warm, guesses[0]), everyone)
    usual_start = cache(lambda k: starts.nearest_coefficients(problem, batch, guesses[k]))
    turns = range(len(guesses))
    if problem.likelihood.unimodal or (searched(problem) and not problem.likelihood.family.spikes):
        for k in turns:
            if len(members := everyone[~best.converged]):
                _keep_better(problem, best, ascend(objective, usual_start(k)[members], members), members)
    else:
        optima = ascend(
            objective, np.concatenate([*map(usual_start, turns)]), np.tile(everyone, len(guesses))
        )
        for k in turns:
            _keep_better(problem, best, optima.take(everyone + k * len(batch)), everyone)
    final = None
    for chunk in chunks(everyone, MEMBERS_AT_ONCE) if searched(problem) else ():
        sums = objective.sums(best.x[chunk], chunk)
        if len(members := chunk[in_doubt(objective, best, chunk, sums.information)]):
            usual = np.array([usual_start(k)[members] for k in turns])
            _scout(objective, best, scouts(objective, best, usual, members), members)
        elif len(chunk) == len(batch) and not problem.likelihood.side:
            final = sums
    on_edge = np.zeros(len(batch), bool)
    if problem.likelihood.side:
        members = everyone[~best.converged | touches_edge(objective, best.x, everyone)]
        if len(members):
            on_edge[members] = _approach_edge(objective, best, usual_start(0)[members], members)
    return Maxima(best, on_edge, final)


def _scout(objective: Objective, best: Optimum, tried: Array, members: Index) -> None:
    """Climb roughly from many starts at once, and finish the climb of each member's most promising."""
    climbers = np.tile(members, len(tried))
    to_beat = np.where(best.converged, best.value, -np.inf)

    def evaluate(x: Array, climbing: Index) -> NewtonStep:
        proposal = _proposals(objective, x, climbers[climbing], None)
        behind = to_beat[climbers[climbing]] - proposal.value
        return proposal._replace(floor=np.fmax(behind / HOPELESS, SCOUT_TOLERANCE * objective.scale))

    rough = damped_newton(evaluate, np.concatenate(tried), SCOUT_TOLERANCE * objective.scale)
    values = np.where(rough.converged, rough.value, -np.inf).reshape(len(tried), -1)
    winners = values.argmax(axis=0) * len(members) + np.arange(len(members))
    if (ahead := values.max(axis=0) > to_beat[members] + 1e-6).any():
        finished = ascend(objective, rough.x[winners[ahead]], members[ahead])
        _keep_better(objective.problem, best, finished, members[ahead])


def ascend(
    objective: Objective,
    start: Array,
    members: Index,
    derive: Derive | None = None,
    tolerance: float = TOLERANCE,
    patience: int = MAX_EVALUATIONS,
) -> Optimum:
    """Climb from `start`, which has a row for each of `members`."""

    def evaluate(x: Array, climbing: Index) -> NewtonStep:
        value, step, gain, floor = _proposals(objective, x, members[climbing], derive)
        return NewtonStep(value, step, gain, np.minimum(floor, tolerance * objective.scale))

    return damped_newton(
        evaluate,
        start,
        tolerance * objective.scale,
        exact=not objective.problem.likelihood.side,
        patience=patience,
    )


def _proposals(objective: Objective, x: Array, members: Index, derive: Derive | None) -> NewtonStep:
    if len(x) <= MEMBERS_AT_ONCE:
        return _propose(objective, x, members, derive)
    runs = slices(len(x), MEMBERS_AT_ONCE)
    proposals = [_propose(objective, x[run], members[run], derive) for run in runs]
    return NewtonStep(*map(np.concatenate, zip(*proposals, strict=True)))


def _propose(objective: Objective, x: Array, members: Index, derive: Derive | None) -> NewtonStep:
    value, gradient, information = objective.sums(x, members, derive)
    step = solve(inverse_root(information, objective.batch.masks[members])[0], gradient)
    largest = np.abs(information.diagonal(axis1=1, axis2=2)).max(axis=1, initial=0)
    floor = np.minimum(np.maximum(1e-14 * largest, 1e-10 * objective.scale), 1e-7)
    return NewtonStep(value, step, np.einsum("mi,mi->m", step, gradient) / 2, floor)


def _unstarted(batch: Batch) -> Optimum:
    count = len(batch)
    return Optimum(
        batch.fixed_values(),
        np.full(count, -np.inf),
        np.zeros(count, bool),
        np.zeros(count, bool),
        np.zeros(count),
    )


def _keep_better(problem: Problem, best: Optimum, other: Optimum, members: Index) -> None:
    """A higher value wins. A converged one does if they are the same, or if the other may be a spike."""
    same = 1e300 if may_spike(problem) else 1e-4
    lead = other.value - best.value[members]
    margin = np.where(
        other.converged == best.converged[members], 1e-7, np.where(other.converged, -same, same)
    )
    better = lead > margin
    for kept, found in zip(best, other, strict=True):
        kept[members[better]] = found[better]


def _anchored_start(problem: Problem, batch: Batch) -> Array | None:
    if len(batch) < ANCHOR_MEMBERS or batch.responses is not None or starts.is_crowded(problem):
        return None
    objective, only = Objective(problem, Batch(starts.largest_mask(problem))), np.arange(1)
    guess = problem.likelihood.starts(problem.y)[0]
    anchor = ascend(objective, starts.nearest_coefficients(problem, objective.batch, guess), only)
    if not anchor.converged[0]:
        return None
    information = objective.sums(anchor.x, only).information[0]
    varying = np.r_[tuple(p.slots for p in problem.predictors if not p.constant)]
    if anchor.drifting[0] and np.abs(anchor.x[0, varying]).max(initial=0) > starts.RUN_AWAY:
        return None  # a separated fit says nothing of its subsets
    return starts.from_anchor(problem, batch, anchor.x[0], information)


def _approach_edge(objective: Objective, best: Optimum, start: Array, members: Index) -> Mask:
    outside = touches_edge(objective, start, members)
    if outside.any():
        start[outside] = starts.inside_range(
            objective.problem, objective.batch, start[outside], members[outside]
        )
    optimum, on_edge = ascend_in_range(objective, start, members, HEIGHTS)
    value = objective.sums(optimum.x, members).value
    found = optimum.converged & (value > best.value[members] - 1e-4)
    for kept, reached in zip(best, optimum._replace(value=value), strict=True):
        kept[members[found]] = reached[found]
    return found & on_edge


def ascend_in_range(
    objective: Objective, start: Array, members: Index, heights: Sequence[float]
) -> tuple[Optimum, Mask]:
    """Climb behind ever lower barriers, and say who follows them to the edge of the link's range."""
    path = [start]
    for height in heights:
        derive = barred(objective, height).derivatives
        optimum = ascend(objective, path[-1], members, derive, min(TOLERANCE, height / 1000))
        path.append(optimum.x)
    mean = objective.problem.mean
    pairs = zip(path[-1], path[-2], strict=True)
    return optimum, np.array([(mean.at(last) / mean.at(before) < 0.5).any() for last, before in pairs])
