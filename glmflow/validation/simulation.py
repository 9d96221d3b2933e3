"""New responses from a fitted model, on rows other than its own."""

from dataclasses import dataclass, fields

from glmflow.candidates.block import Block
from glmflow.engine.problem import Problem
from glmflow.model.fitted import FittedModel


def can_simulate(block: Block, criterion: str) -> bool:
    """A quasi family, Cox's model and a criterion that allows for `c_hat` describe no distribution."""
    return block.family.has_likelihood and block.family.has_row_distribution and not criterion.startswith("Q")


@dataclass(frozen=True, eq=False)
class _Moved(FittedModel):
    other: Problem

    @property
    def problem(self) -> Problem:
        return self.other


def moved(model: FittedModel, problem: Problem) -> FittedModel:
    return _Moved(**{one.name: getattr(model, one.name) for one in fields(model)}, other=problem)
