"""Whether one model's random effects are a special case of another's."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.mixed.structure import is_nested
from glmflow.terms.random_effects import RandomPart, same_groups, spans


def random_obstacle(small: Sequence[RandomPart], large: Sequence[RandomPart]) -> tuple[str | None, bool]:
    """Why the smaller's random effects are not among the larger's, and whether a variance is added.

    The smaller lies on the boundary when it leaves some direction of the larger's effects with no variance.
    """
    offered = [(part, bundle) for part in large for bundle in part.bundles]
    taken: list[list[Array]] = [[] for _ in offered]
    for part in small:
        for bundle in part.bundles:
            homes = [
                position
                for position, (other, columns) in enumerate(offered)
                if same_groups(part, other) and spans(columns, bundle)
            ]
            homes = homes or _by_inner_groups(part, bundle, offered)
            if not homes:
                return f"the larger lacks some of the smaller's random effects of `{part.group}`", False
            taken[homes[0]].append(
                bundle if same_groups(part, offered[homes[0]][0]) else offered[homes[0]][1]
            )
    filled = (
        own and spans(np.vstack(own), columns) for own, (_, columns) in zip(taken, offered, strict=True)
    )
    return None, not all(filled)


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
