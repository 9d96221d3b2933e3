"""A formula's smooths, as columns of the mean."""

from dataclasses import dataclass
from typing import TypeGuard

from glmflow.arrays import Array
from glmflow.errors import refusal
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Expression


@dataclass(frozen=True, eq=False)
class Smooth:
    """`values` is (columns, rows): first `free` that are not penalised, then those with a ridge penalty."""

    label: str
    values: Array
    free: int

    def on(self, evaluator: Evaluator) -> Array:
        raise NotImplementedError


def is_smooth(variable: Expression) -> TypeGuard[Call]:
    return isinstance(variable, Call) and variable.function == "s"


def smooth_variables(call: Call) -> list[Expression]:
    """Its covariates, then any `by`. Refuses wrong arguments."""
    raise refusal("smooths are not supported by this version of glmflow.", "Remove them.")


def build_smooths(call: Call, evaluator: Evaluator) -> list[Smooth]:
    """One smooth, or one for each level of `by`."""
    raise NotImplementedError
