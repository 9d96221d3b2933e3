"""What a block's fits need to know of some rows to say what is expected in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor
from glmflow.engine.random_effect import RandomEffect
from glmflow.families.response import Response
from glmflow.language.evaluator import Evaluator
from glmflow.model.estimands import GroupVariance
from glmflow.model.known_groups import KnownGroups
from glmflow.model.sizes import blank_response


@dataclass(frozen=True, eq=False)
class RowDesign:
    """`random` holds each random effect's Z as (sets, effects, rows), as `GroupVariance` needs it.

    `y` is zeros, with each row's trials or precision. Without it, rows have those of the data's median.
    """

    predictors: Sequence[Predictor]
    random: Sequence[Array]
    y: Response | None = None
    known: KnownGroups | None = None  # only `inference.prediction` reads it

    @classmethod
    def on(cls, block: Block, members: Index, evaluator: Evaluator) -> Self:
        return cls(
            block.predictors_on(evaluator, members),
            [part.columns_on(evaluator)[None] for part in block.random],
            blank_response(block, evaluator, typical=True),
        )

    @classmethod
    def joined(cls, parts: Sequence["RowDesign"]) -> Self:
        """One after another, all with the data's median trials or precision."""
        predictors = [
            replace(
                own[0],
                columns=ModelMatrix(np.hstack([one.columns.values for one in own])),
                offset=None if own[0].offset is None else np.concatenate([one.offset for one in own]),
            )
            for own in zip(*(part.predictors for part in parts), strict=True)
        ]
        random = [np.concatenate(own, axis=-1) for own in zip(*(part.random for part in parts), strict=True)]
        return cls(predictors, random)

    def __len__(self) -> int:
        return int(self.predictors[0].columns.values.shape[1])

    def take(self, rows: Index) -> "RowDesign":
        return RowDesign(
            [predictor.take(rows) for predictor in self.predictors],
            [columns[..., rows] for columns in self.random],
            None if self.y is None else self.y.take(rows),
            None if self.known is None else self.known.take(rows),
        )

    def in_groups(self, known: KnownGroups | None) -> "RowDesign":
        """With the effects of `known` groups, and the variance of new ones only where a level is new."""
        if known is None:
            return self
        random = [np.where(is_new, own, 0) for own, is_new in zip(self.random, known.is_new(), strict=True)]
        return replace(self, random=random, known=known)

    def group_variance(self, block: Block) -> GroupVariance:
        problem = block.problem
        terms: list[tuple[RandomEffect, slice]] = [
            (replace(effect, columns=columns), slots)
            for effect, sets, slots in zip(problem.random, self.random, problem.random_slots, strict=True)
            for columns in sets
        ]
        return GroupVariance(terms, len(self))
