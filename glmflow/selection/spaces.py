"""Whether the columns of one design lie in the space of another's."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.terms.design import Design


@dataclass(frozen=True, eq=False)
class Space:
    """The larger design's columns, then the smaller's other columns, then the offsets' difference."""

    columns: ModelMatrix
    small: Index
    offset: int | None

    def spanned(self, masks: Mask) -> Mask:
        """Which of its columns each of these masks over the larger design spans."""
        return self.columns.spanned(np.pad(masks, ((0, 0), (0, len(self.columns) - masks.shape[1]))))


def joint_space(small: Design, large: Design) -> Space:
    places: dict[Hashable, int] = dict(large.keys)
    extra: list[Array] = []
    for key, column in small.keys.items():
        if key not in places:
            places[key] = len(places)
            extra.append(small.columns.values[column])
    offset = None
    ours, theirs = (np.zeros(1) if b.offset is None else b.offset for b in (small, large))
    if not np.allclose(ours, theirs, rtol=1e-12, atol=1e-12):
        offset = len(places)
        extra.append(ours - theirs)
    columns = ModelMatrix(np.vstack([large.columns.values, *extra])) if extra else large.columns
    return Space(columns, np.array([places[key] for key in small.keys], dtype=np.intp), offset)
