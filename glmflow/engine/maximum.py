"""The maximum of each member's log-likelihood: one Newton search, and more for those that struggle."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from glmflow.arrays import Array, Mask, chunks
from glmflow.engine import multistart, starts
from glmflow.engine.ascent import MEMBERS_AT_ONCE, ascend
from glmflow.engine.barrier import BARRIER_WEIGHTS, follow_central_path, touches_edge
from glmflow.engine.newton import Optimum
from glmflow.engine.objective import Objective, SecondOrder
from glmflow.engine.problem import Batch, Problem

ANCHOR_MEMBERS = 6  # from this many members, fitting the largest model first saves time

# Every member's coefficients (members, size) for one of the likelihood's guesses, by its number.
UsualStart = Callable[[int], Array]


@dataclass(frozen=True, eq=False)
class Maxima:
    optimum: Optimum
    on_edge: Mask  # who has a fitted mean at the end of the link's range
    evaluation: SecondOrder | None  # at every member's optimum, if the search has made it already


def maximise(objective: Objective) -> Maxima:
    """Search from a warm start, from the usual ones, by multistart, and behind a barrier, as each needs."""
    problem, batch = objective.problem, objective.batch
    everyone = np.arange(len(batch))
    guesses = starts.guesses(problem, batch)
    usual_start = cache(lambda k: starts.nearest_coefficients(problem, batch, guesses[k]))

    warm = batch.start if batch.start is not None else _anchored_start(problem, batch)
    if warm is None:
        best = _unstarted(batch)
    else:
        best = ascend(objective, starts.off_boundaries(problem, batch, warm, guesses[0]), everyone)
    _try_usual_starts(objective, best, usual_start, len(guesses))
    evaluation = _try_multistart(objective, best, usual_start, len(guesses))
    if not problem.likelihood.side:
        return Maxima(best, np.zeros(len(batch), bool), evaluation)
    return Maxima(best, _try_barrier(objective, best, usual_start), None)


def _unstarted(batch: Batch) -> Optimum:
    return Optimum(
        x=batch.fixed_values(),
        value=np.full(len(batch), -np.inf),
        converged=np.zeros(len(batch), bool),
        drifting=np.zeros(len(batch), bool),
        resolution=np.zeros(len(batch)),
    )


def _anchored_start(problem: Problem, batch: Batch) -> Array | None:
    """Warm starts from the fit of the largest model, the anchor, where that is likely to pay."""
    if len(batch) < ANCHOR_MEMBERS or batch.responses is not None or starts.is_crowded(problem):
        return None
    objective = Objective(problem, Batch(starts.largest_mask(problem)))
    only = np.arange(1)
    guess = problem.likelihood.starts(problem.y)[0]
    anchor = ascend(objective, starts.nearest_coefficients(problem, objective.batch, guess), only)
    if not anchor.converged[0]:
        return None
    slopes = np.r_[tuple(predictor.slots for predictor in problem.predictors if not predictor.constant)]
    if anchor.drifting[0] and np.abs(anchor.x[0, slopes]).max(initial=0) > starts.RUN_AWAY:
        return None  # a separated fit says nothing of its subsets
    information = objective.evaluate(anchor.x, only).negative_hessian[0]
    return starts.from_anchor(problem, batch, anchor.x[0], information)


def _try_usual_starts(objective: Objective, best: Optimum, usual_start: UsualStart, count: int) -> None:
    """Improve `best` in place, from the likelihood's `count` guesses."""
    problem = objective.problem
    everyone = np.arange(len(objective.batch))
    multistart_follows = multistart.multimodal_parts(problem) and not problem.likelihood.family.spikes
    if problem.likelihood.unimodal or multistart_follows:
        # Any maximum will do, so a guess is tried only by those that have none yet.
        for k in range(count):
            members = everyone[~best.converged]
            if len(members):
                found = ascend(objective, usual_start(k)[members], members)
                multistart.keep_better(problem, best, found, members)
        return
    every_start = np.concatenate([usual_start(k) for k in range(count)])
    found = ascend(objective, every_start, np.tile(everyone, count))
    for k in range(count):
        multistart.keep_better(problem, best, found.take(everyone + k * len(everyone)), everyone)


def _try_multistart(
    objective: Objective, best: Optimum, usual_start: UsualStart, count: int
) -> SecondOrder | None:
    """Improve `best` in place. Returns the objective there, if one evaluation showed that none need move."""
    if not multistart.multimodal_parts(objective.problem):
        return None
    everyone = np.arange(len(objective.batch))
    for chunk in chunks(everyone, MEMBERS_AT_ONCE):
        evaluation = objective.evaluate(best.x[chunk], chunk)
        members = chunk[multistart.in_doubt(objective, best, chunk, evaluation.negative_hessian)]
        if len(members):
            usual = np.array([usual_start(k)[members] for k in range(count)])
            multistart.search(objective, best, usual, members)
        elif len(chunk) == len(everyone):
            return evaluation
    return None


def _try_barrier(objective: Objective, best: Optimum, usual_start: UsualStart) -> Mask:
    """Improve in place the members that failed or met the edge of the link's range. Who ends on it?"""
    everyone = np.arange(len(objective.batch))
    on_edge = np.zeros(len(everyone), bool)
    members = everyone[~best.converged | touches_edge(objective, best.x, everyone)]
    if not len(members):
        return on_edge
    start = usual_start(0)[members]
    outside = touches_edge(objective, start, members)
    if outside.any():
        problem, batch = objective.problem, objective.batch
        start[outside] = starts.inside_range(problem, batch, start[outside], members[outside])
    found, ends_on_edge = follow_central_path(objective, start, members, BARRIER_WEIGHTS)
    found = found._replace(value=objective.evaluate(found.x, members).value)
    kept = found.converged & (found.value > best.value[members] - multistart.SAME_MAXIMUM)
    best.put(members[kept], found.take(kept))
    on_edge[members] = kept & ends_on_edge
    return on_edge
