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
from glmflow.model.sizes import blank_response


@dataclass(frozen=True, eq=False)
class RowDesign:
    """`random` holds each random effect's Z as (sets, effects, rows), as `GroupVariance` needs it.

    `y` is zeros, with each row's trials or precision. Without it, rows have those of the data's median.
    """

    predictors: Sequence[Predictor]
    random: Sequence[Array]
    y: Response | None = None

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
        )

    def group_variance(self, block: Block) -> GroupVariance:
        problem = block.problem
        terms: list[tuple[RandomEffect, slice]] = [
            (replace(effect, columns=columns), slots)
            for effect, sets, slots in zip(problem.random, self.random, problem.random_slots, strict=True)
            for columns in sets
        ]
        return GroupVariance(terms, len(self))
