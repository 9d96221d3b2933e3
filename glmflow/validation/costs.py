"""Guesses at what refits cost on one core, from sizes alone, so that the same job is always cut alike."""

from collections.abc import Sequence

from glmflow.candidates.block import Block
from glmflow.candidates.shards import member_seconds
from glmflow.validation.contest import is_worth_bounding
from glmflow.validation.refitter import OWN_ROWS_SECONDS

DRAW_SECONDS = 4e-5
DRAW_ROW_SECONDS = 3e-8
CANDIDATE_SECONDS = 2e-7  # to bound and compare one
CALL_SECONDS = 5e-3  # to set up one batch
OWN_ROWS_FACTOR = 2  # a member with its own weights, against one of a dredge
SURVIVING_POWER = 0.55  # of m candidates, about m to this power outlast the bounds


def fits_seconds(block: Block, members: float) -> float:
    """To fit `members` models on one draw."""
    seconds = members * member_seconds(block, own_rows=True)
    if seconds > OWN_ROWS_SECONDS:
        return CALL_SECONDS + members * member_seconds(block)
    return OWN_ROWS_FACTOR * seconds


def draw_seconds(rows: int) -> float:
    return DRAW_SECONDS + rows * DRAW_ROW_SECONDS


def contest_seconds(blocks: Sequence[Block]) -> float:
    """To find the winners on one draw."""
    seconds = draw_seconds(blocks[0].design.rows)
    for block in (block for block in blocks if block.method == "ml"):
        fitted: float = len(block)
        if is_worth_bounding(block, len(block)):
            fitted = len(block.members.terms) + 2 + len(block) ** SURVIVING_POWER
        seconds += fits_seconds(block, fitted) + len(block) * CANDIDATE_SECONDS
    return seconds
