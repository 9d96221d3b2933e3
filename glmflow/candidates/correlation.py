"""A model's `correlation`, placed on its rows and checked against its random effects."""

from collections.abc import Sequence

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


def placed_residuals(call: StructureCall, random: Sequence[RandomPart], context: Context) -> Placed:
    if beside := next((part.group for part in random if part.placed), None):
        mend = f"Move `{call.label}` into the formula too, or leave one of them out."
        raise refusal(f"`correlation` cannot go with `{beside}` in the formula.", mend, excerpt=call.excerpt)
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
