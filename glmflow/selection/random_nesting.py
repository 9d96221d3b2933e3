"""Whether one model's random effects are a special case of another's."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.mixed.structure import is_nested
from glmflow.terms.design import INTERCEPT
from glmflow.terms.random_effects import RandomPart, same_groups, spans


def random_obstacle(small: Sequence[RandomPart], large: Sequence[RandomPart]) -> tuple[str | None, bool]:
    """Why the smaller's random effects are not among the larger's, and whether a variance is added.

    The smaller lies on the boundary when it leaves some direction of the larger's effects with no variance.
    """
    offered = [(part, bundle) for part in large for bundle in part.bundles]
    taken: list[list[Array]] = [[] for _ in offered]
    added = [part for part in large if part.placed and not any(own.placed is part.placed for own in small)]
    at_bound = False
    for part in small:
        for bundle in part.bundles:
            homes = [
                position
                for position, (other, columns) in enumerate(offered)
                if part.predictor == other.predictor and same_groups(part, other) and spans(columns, bundle)
            ]
            if not (homes or part.placed):
                homes = _by_inner_groups(part, bundle, offered)
            if not homes and (special := _within_structure(part, added)):
                added.remove(special[0])
                homes = [next(position for position, (other, _) in enumerate(offered) if other is special[0])]
                at_bound |= special[1]
            if not homes and part.placed:
                return f"the larger lacks `{part.group}`", False
            if not homes:
                return f"the larger lacks some of the smaller's random effects of `{part.group}`", False
            taken[homes[0]].append(
                bundle if same_groups(part, offered[homes[0]][0]) else offered[homes[0]][1]
            )
    filled = (
        own and spans(np.vstack(own), columns) for own, (_, columns) in zip(taken, offered, strict=True)
    )
    return None, at_bound or not all(filled)


def _within_structure(part: RandomPart, structured: Sequence[RandomPart]) -> tuple[RandomPart, bool] | None:
    """A structure of which an intercept is a special case, and whether that lies at a bound of its t.

    With no correlation it is an intercept for each of its levels, and with a perfect one for each series.
    """
    if part.placed or part.names != [INTERCEPT]:
        return None
    for other in structured:
        correlation = other.effect.correlation
        if correlation is None or correlation.parameter is None or not is_nested(other.effect, part.effect):
            continue
        if part.effect.levels == correlation.levels:
            return other, correlation.independent_at in correlation.bounds
        series = correlation.blocks[other.effect.codes]
        if (
            len(np.unique(series * part.effect.levels + part.effect.codes))
            == part.effect.levels
            == series.max() + 1
        ):
            return other, True
    return None


def _by_inner_groups(part: RandomPart, bundle: Array, offered: list[tuple[RandomPart, Array]]) -> list[int]:
    """Where `(1 | g:f)` lies within `(f | g)`: its groups are g's, cut up by the larger's columns."""
    homes = []
    for position, (other, columns) in enumerate(offered):
        if len(columns) > len(bundle) and is_nested(part.effect, other.effect):
            kinds, kind = np.unique(columns, axis=1, return_inverse=True)
            cells = other.effect.codes * kinds.shape[1] + kind.ravel()
            is_factor = kinds.shape[1] == len(columns) and (bundle == bundle[0, 0]).all()
            pairs = len(np.unique(cells * part.effect.levels + part.effect.codes)) if is_factor else 0
            if pairs == part.effect.levels == len(np.unique(cells)):
                homes.append(position)
    return homes
