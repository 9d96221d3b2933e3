"""A model's `correlation`, placed on its rows and checked against its random effects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glmflow.candidates.block import Context
from glmflow.candidates.structures import placed
from glmflow.errors import refusal
from glmflow.language.structures import StructureCall
from glmflow.terms.covariance.placement import Placed
from glmflow.terms.random_effects import RandomPart

# Whitening joins all the random effects that meet in one series or group, in a dense matrix.
MOST_JOINED = 500
MOST_CELLS = 20_000_000  # rows times those effects
MOST_BESIDE_STRUCTURE = 1000  # random effects in all, since a structure in the formula joins its levels


def placed_residuals(call: StructureCall, random: Sequence[RandomPart], context: Context) -> Placed:
    effects = sum(part.effect.levels * len(part.names) for part in random)
    for part in (part for part in random if part.placed):
        if part.placed and replace(part.placed.call, kind=call.kind) == call:
            cause = f"`{call.label}` is in the formula too, and the data cannot split it between the two."
            raise refusal(cause, "Keep one of them.", excerpt=call.excerpt)
        if effects > MOST_BESIDE_STRUCTURE:
            raise refusal(
                f"with `{part.group}` there are {effects:,} random effects, and beside `correlation` the "
                f"limit is {MOST_BESIDE_STRUCTURE:,}.",
                f"Move `{call.label}` into the formula too.",
                excerpt=call.excerpt,
            )
    found = placed(call, context, residual=True)
    blocks = found.row_blocks
    joined = np.zeros(blocks.max() + 1, np.intp)
    for effect in (part.effect for part in random):
        meeting = np.unique(blocks * effect.levels + effect.codes) // effect.levels
        joined += np.bincount(meeting) * len(effect.columns)
    most = min(MOST_JOINED, MOST_CELLS // len(blocks))
    if joined.max() > most:
        raise refusal(
            f"`{call.label}` would join {joined.max():,} random effects; here the limit is {most}.",
            "Move it into the formula, as one more random effect.",
            excerpt=call.excerpt,
        )
    return found
