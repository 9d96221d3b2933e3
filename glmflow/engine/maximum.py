"""The maximum of each member's log-likelihood: one Newton search, and more for those that struggle."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from glmflow.arrays import Array, Mask, chunks
from glmflow.engine import anchors, multistart, starts
from glmflow.engine.ascent import MEMBERS_AT_ONCE, ascend
from glmflow.engine.barrier import BARRIER_WEIGHTS, follow_central_path, touches_edge
from glmflow.engine.newton import Optimum
from glmflow.engine.objective import Objective, SecondOrder
from glmflow.engine.problem import Batch

# Every member's coefficients (members, size) for one of the likelihood's guesses, by its number.
UsualStart = Callable[[int], Array]


@dataclass(frozen=True, eq=False)
class Maxima:
    optimum: Optimum
    on_edge: Mask  # who has a fitted mean at the end of the link's range
    evaluation: SecondOrder | None  # at every member's optimum, if the search has made it already


def maximise(objective: Objective, *, values: bool = True) -> Maxima:
    """Search from a warm start, from the usual ones, by multistart, and behind a barrier, as each needs.

    A caller that will evaluate every maximum again does not need their `values` to the last digit.
    """
    problem, batch = objective.problem, objective.batch
    guesses = starts.guesses(problem, batch)
    usual_start = cache(lambda k: starts.nearest_coefficients(problem, batch, guesses[k]))

    best = _from_warm_start(objective, guesses[0], values)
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


def _from_warm_start(objective: Objective, guess: list[Array], values: bool) -> Optimum:
    """From the batch's own start, or else from anchors. Without either, no member has a value."""
    problem, batch = objective.problem, objective.batch
    warm = batch.start
    if warm is None:
        anchor = anchors.largest_anchor(problem, batch)
        if anchor is None:
            return _unstarted(batch)
        if anchors.suits_chord_method(objective, anchor):
            best = anchors.from_local_anchors(objective, anchor, values=values)
            if len(left := np.flatnonzero(~best.converged)):
                start = starts.off_boundaries(problem, batch.take(left), best.x[left], guess)
                best.put(left, ascend(objective, start, left))
            return best
        warm = starts.from_anchor(problem, batch, anchor.x, anchor.information)
    return ascend(objective, starts.off_boundaries(problem, batch, warm, guess), np.arange(len(batch)))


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
