"""Guesses at what refits cost on one core, from sizes alone, so that the same job is always cut alike."""

from collections.abc import Sequence

from glmflow.candidates.block import Block
from glmflow.candidates.costs import member_seconds
from glmflow.validation.pieces import can_refit

DRAW_SECONDS = 4e-5
DRAW_ROW_SECONDS = 3e-8
CANDIDATE_SECONDS = 2e-7  # to bound and compare one
CALL_SECONDS = 5e-3  # to set up one batch
OWN_ROWS_SECONDS = 0.02  # a draw with this much work repays a problem of its own rows
SCORING_SECONDS = 1e-4  # to predict a fold's rows from one block's fits
INTEGRATING_SECONDS = 5e-3  # to do so from one fit, over its random effects
POOLED_FACTOR = 4  # rows that a batch of simulations holds, against one simulation's
OWN_ROWS_FACTOR = 2  # a member with its own weights, against one of a dredge
SURVIVING_POWER = 0.55  # of m candidates, about m to this power outlast the bounds


def is_worth_bounding(block: Block, candidates: int) -> bool:
    """A penalised fit's likelihood is no maximum, and one of several maxima may not be the highest."""
    has_bounds = block.problem.unimodal and not block.is_penalised
    return has_bounds and candidates > 2 * (len(block.members.terms) + 2)


def fits_seconds(block: Block, members: float) -> float:
    """To fit `members` models on one draw."""
    seconds = members * member_seconds(block, own_rows=True)
    if seconds > OWN_ROWS_SECONDS:
        return CALL_SECONDS + members * member_seconds(block)
    return OWN_ROWS_FACTOR * seconds


def draw_seconds(rows: int) -> float:
    return DRAW_SECONDS + rows * DRAW_ROW_SECONDS


def fold_seconds(block: Block, members: int) -> float:
    """To fit `members` models without one fold, and to predict its rows."""
    seconds = fits_seconds(block, members) + SCORING_SECONDS
    return seconds if block.rows_are_independent else seconds + members * INTEGRATING_SECONDS


def simulation_seconds(block: Block, terms: int, n: int, together: int) -> float:
    """To simulate `n` rows and test each term, in batches of `together` simulations."""
    fits = (1 + terms) * OWN_ROWS_FACTOR * member_seconds(block, own_rows=True) * n / block.design.rows
    copies = min(POOLED_FACTOR, together)
    return copies * (fits + draw_seconds(n)) + CALL_SECONDS / together + draw_seconds(block.design.rows)


def contest_seconds(blocks: Sequence[Block]) -> float:
    """To find the winners on one draw."""
    seconds = draw_seconds(blocks[0].design.rows)
    for block in (block for block in blocks if can_refit(block)):
        fitted: float = len(block)
        if is_worth_bounding(block, len(block)):
            fitted = len(block.members.terms) + 2 + len(block) ** SURVIVING_POWER
        seconds += fits_seconds(block, fitted) + len(block) * CANDIDATE_SECONDS
    return seconds
