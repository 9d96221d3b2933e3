"""Rows that repeat one measurement of their group."""

import numpy as np

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.engine.random_effect import RandomEffect

BY_CHANCE = 1e-6


def constant_within(block: Block) -> str | None:
    """The coarsest grouping factor within which the response never varies, if chance cannot explain that."""
    parts = sorted((part for part in block.random if not part.placed), key=lambda part: part.effect.levels)
    return next((part.group for part in parts if _is_constant(block.outcome.y.observed, part.effect)), None)


def _is_constant(values: Array, effect: RandomEffect) -> bool:
    one_of_each = np.zeros(effect.levels)
    one_of_each[effect.codes] = values
    if (one_of_each[effect.codes] != values).any():
        return False
    shares = np.unique(one_of_each, return_counts=True)[1] / effect.levels
    sizes, groups = np.unique(np.bincount(effect.codes), return_counts=True)
    chances = np.sum(shares ** sizes[:, None], axis=1)  # that so many independent rows are all alike
    return bool(np.prod(chances**groups) < BY_CHANCE)
