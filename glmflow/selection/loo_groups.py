"""Leaving out whole groups, where Bayesian candidates differ in a predictor of those groups.

A row that is left out is predicted by its group's own effect, which makes up for any missing predictor of the
groups. So LOO by rows cannot see one. A group that is left out is predicted with its effects integrated out
(Merkle, Furr & Rabe-Hesketh 2019, Psychometrika 84, 802-829).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.engine.fit import fit
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.structure import is_nested
from glmflow.engine.problem import Batch
from glmflow.estimators.bayes.draws import posterior_of
from glmflow.estimators.bayes.importance import LeftOut, leave_one_out, pareto_limit
from glmflow.terms.design import CodedTerm
from glmflow.terms.random_effects import RandomPart

MOST_DRAWS = 1000  # each costs an integral for every group
LEAST_GROUPS = 10  # the standard error of a sum over fewer means little


class GroupPredictor(NamedTuple):
    """A term that only some candidates have. `number` is the first of them."""

    coded: CodedTerm
    number: int
    within: RandomPart  # it is constant within each of these groups


class LeftOutGroups(NamedTuple):
    factor: RandomPart
    scores: list[LeftOut]  # for each candidate


def group_predictors(comparison: Comparison, numbers: Index) -> list[GroupPredictor]:
    parts = _random_parts(comparison, numbers)
    holders: dict[object, list[tuple[CodedTerm, int]]] = {}
    for number in numbers.tolist() if parts else ():
        index, member = comparison.locate(number)
        for coded in comparison.blocks[index].members.layout(member):
            if coded.term:
                holders.setdefault(coded.term.key, []).append((coded, number))
    found = []
    for (coded, number), *others in holders.values():
        values = comparison.blocks[comparison.locate(number)[0]].design.columns.values[coded.columns]
        within = next((part for part in parts if _is_constant_within(values, part)), None)
        if within and 1 + len(others) < len(numbers):
            found.append(GroupPredictor(coded, number, within))
    return found


def left_out_groups(comparison: Comparison, fits: Sequence[Fits], numbers: Index) -> LeftOutGroups | None:
    """None if rows serve, or if groups cannot be left out reliably for every one of the candidates."""
    if not group_predictors(comparison, numbers):
        return None
    if any(comparison.blocks[index].candidate.structures for index, _, _ in comparison.by_block(numbers)):
        return None
    parts = _random_parts(comparison, numbers)
    outermost = min(parts, key=lambda part: part.effect.levels)
    is_crossed = not all(is_nested(part.effect, outermost.effect) for part in parts)
    if is_crossed or outermost.effect.levels < LEAST_GROUPS:
        return None
    scores = []
    for index, member in map(comparison.locate, numbers.tolist()):
        known = _SCORES.setdefault(fits[index], {})
        if (member, outermost.group) not in known:
            known[member, outermost.group] = _score(comparison.blocks[index], fits[index], member, outermost)
        if (score := known[member, outermost.group]) is None:
            return None
        scores.append(score)
    return LeftOutGroups(outermost, scores)


# A ranking asks for its values, its weights and its table in turn.
_SCORES: WeakKeyDictionary[Fits, dict[tuple[int, str], LeftOut | None]] = WeakKeyDictionary()


def _random_parts(comparison: Comparison, numbers: Index) -> list[RandomPart]:
    """But for an effect of each row, which no other row reveals."""
    blocks = (comparison.blocks[index] for index, _, _ in comparison.by_block(numbers))
    return [part for block in blocks for part in block.random if part.effect.levels < comparison.n]


def _is_constant_within(values: Array, part: RandomPart) -> bool:
    of_levels = np.zeros((len(values), part.effect.levels))
    of_levels[:, part.effect.codes] = values
    return bool(np.allclose(of_levels[:, part.effect.codes], values, rtol=1e-9, atol=1e-12))


def _score(block: Block, fits: Fits, member: int, factor: RandomPart) -> LeftOut | None:
    draws = posterior_of(fits).draws[member]
    draws = draws[:: -(-len(draws) // MOST_DRAWS)]
    score = leave_one_out(_group_logliks(block, draws, factor))
    is_reliable = (score.pareto_k <= pareto_limit(len(draws))).all() and np.isfinite(score.elpd).all()
    return score if is_reliable else None


def _group_logliks(block: Block, draws: Array, factor: RandomPart) -> Iterator[Array]:
    """For each group, (draws, 1): its marginal log-likelihood, on the scale of the data's column."""
    problem = replace(block.problem, penalties=())  # a draw holds the curves too
    held = Batch(np.zeros(draws.shape, bool), held=draws)
    log_jacobian = np.broadcast_to(block.outcome.weighted_log_jacobian, len(problem.y))
    codes = factor.effect.codes
    for rows in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        yield fit(problem.take(rows), held, errors=False).loglik[:, None] + log_jacobian[rows].sum()
