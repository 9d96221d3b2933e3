"""Walking an expression's tree over some rows. Nothing but the fixed table of functions can run."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.errors import refusal
from glmflow.language.factors import cell_label, factor_from_truth
from glmflow.language.functions.site import LARGEST_NUMBER, Site, out_of_range_flaw
from glmflow.language.functions.summaries import SUMMARIES
from glmflow.language.functions.table import FUNCTIONS, match_arguments
from glmflow.language.outcomes import Evaluated, blanked, broadcast
from glmflow.language.syntax import Call, Expression, Logical, Name, Number, Text, parts_of
from glmflow.language.values import Column, Factor, Matrix, Value

# What these names mean unless they are columns.
CONSTANTS: dict[str, Expression] = {
    "T": Logical(True),
    "F": Logical(False),
    "pi": Number(math.pi),
}


def row_names(expression: Expression) -> list[Name]:
    """The names that are read row by row, and not only through `mean` and the like."""
    if not isinstance(expression, Call):
        return [expression] if isinstance(expression, Name) else []
    if expression.function in SUMMARIES:
        return []
    return list(dict.fromkeys(name for part in parts_of(expression) for name in row_names(part)))


def looks_at_other_rows(expression: Expression) -> bool:
    """Whether a row's value needs more than its own cells and single numbers learnt from all rows."""
    return isinstance(expression, Call) and (
        expression.function in ("lag", "row_number")
        or ("by" in dict(expression.keywords) and expression.function in (*SUMMARIES, "n"))
        or any(map(looks_at_other_rows, parts_of(expression)))
    )


class Interpreter:
    """Evaluates expressions that `check_functions` has passed. `lookup` gives None for no such column."""

    def __init__(
        self,
        lookup: Callable[[str], Evaluated | None],
        rows: Index,
        file: str,
        n_fitted: int,
        teacher: "Interpreter | None" = None,
        *,
        is_whole_table: bool = False,
        learnt_from: Mask | None = None,
        any_case: "Interpreter | None" = None,
    ) -> None:
        self.is_whole_table = is_whole_table
        self.learnt_from = learnt_from
        self._any_case = any_case
        self.lookup = lookup
        self.rows = rows
        self.file = file
        self.n_fitted = n_fitted
        self.teacher = teacher
        self.lessons: dict[Call, object] = {}
        self._outcomes: dict[Expression, Evaluated] = {}

    @property
    def any_case(self) -> "Interpreter":
        return self._any_case or self

    def outcome(self, expression: Expression) -> Evaluated:
        if expression not in self._outcomes:
            self._outcomes[expression] = self._evaluate(expression)
        return self._outcomes[expression]

    def column(self, expression: Expression) -> Evaluated:
        """A finished result: a value for every row, with any infinite or huge one as a flaw."""
        outcome = self.outcome(expression)
        value = broadcast(outcome.value, len(self.rows))
        flaws = outcome.flaws
        if not isinstance(value, Factor):
            numbers = value.values if isinstance(value, Matrix) else value[None]
            size = max(np.fmax.reduce(numbers, None, initial=0), -np.fmin.reduce(numbers, None, initial=0))
            if size > LARGEST_NUMBER:
                huge = np.asarray((np.abs(numbers) > LARGEST_NUMBER).any(axis=0))
                flaws = (*flaws, out_of_range_flaw(self, expression, huge, numbers))
                value = blanked(value, huge)
        return Evaluated(value, flaws, outcome.is_date)

    def cells(self, expression: Expression, position: int) -> str:
        """What an expression's columns hold in one row, for a message."""
        names = (name for name in row_names(expression) if self._is_column(name.name))
        values = ((name.name, cast(Column, self.outcome(name).value)) for name in names)
        return " and ".join(f"`{name}` is {cell_label(value, position)}" for name, value in values)

    def _is_column(self, name: str) -> bool:
        return name not in CONSTANTS or (self.teacher or self).lookup(name) is not None

    def _evaluate(self, expression: Expression) -> Evaluated:
        match expression:
            case Number(value):
                return Evaluated(np.array([value], dtype=float))
            case Text(text):
                return Evaluated(Factor(np.zeros(1, dtype=np.intp), (text,)))
            case Logical(truth):
                return Evaluated(factor_from_truth(np.array([bool(truth)]), np.array([truth is None])))
            case Name(name):
                outcome = self.lookup(name) if self._is_column(name) else self.outcome(CONSTANTS[name])
                if outcome is None:
                    cause = f"`{name}` is needed, but {self.file} has no such column."
                    raise refusal(cause, f"Add `{name}` to it.", excerpt=expression.excerpt)
                return outcome
        site = Site(expression, self)
        arguments = match_arguments(expression)
        with np.errstate(all="ignore"):
            result = FUNCTIONS[expression.function](
                site, *arguments.rest, **arguments.named, **arguments.flags
            )
        if isinstance(result, Evaluated):
            return result
        return replace(site.conclude(cast(Value, result)), is_date=site.gives_date())
