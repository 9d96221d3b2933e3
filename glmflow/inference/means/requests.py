"""The spec's `means`, checked against the data and the models before anything is fitted."""

from dataclasses import dataclass
from math import prod

import numpy as np
import pyarrow as pa

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.data.cells import BadCell
from glmflow.data.dates import read_dates
from glmflow.errors import Faults, GlmflowError, located, nearest, refusal, some_names
from glmflow.inference.means.grid import ReferenceGrid
from glmflow.inference.means.variables import Variable, Variables, unsmoothed
from glmflow.language.deparse import deparse
from glmflow.language.factors import label_number
from glmflow.language.syntax import Expression, Name
from glmflow.language.values import Column, Factor, Frame
from glmflow.selection.case import Case
from glmflow.spec.schema import Means, Spec

MOST_VALUES = 50  # of a number that is varied without `at`
MOST_MEANS = 10_000
MOST_CONTRASTS = 20_000


@dataclass(frozen=True, eq=False)
class Request:
    """`values` holds the variables that are compared, and then those under `within`."""

    name: str
    values: dict[str, Column]
    within: tuple[str, ...]
    needs: set[str]  # a model that lacks one of these is skipped
    pairwise: bool

    @property
    def compared(self) -> int:
        """The number of means in each family of contrasts."""
        return prod(len(column) for name, column in self.values.items() if name not in self.within)


def block_expressions(block: Block) -> list[Expression]:
    """What the predictors of any of its members are made of."""
    parts = [terms.variables for terms in block.candidate.parts.values()]
    own = [term.variables for term in block.members.terms]
    return list(dict.fromkeys(one for some in (*own, block.design.offsets, *parts) for one in some))


def mean_requests(spec: Spec, case: Case, variables: Variables) -> list[Request]:
    if not spec.means:
        return []
    expressions = list(dict.fromkeys(e for block in case.comparison.blocks for e in block_expressions(block)))
    used = variables.names_in(expressions)
    known = {*used, *(source for name in used for source in variables.sample.dataset.sources(name))}
    faults = Faults()
    requests = []
    for name, means in spec.means.items():
        if case.comparison.refused and not {*means.vary, *means.at, *means.within} <= known:
            continue  # the model that has the variable could not be fitted to this group
        with faults.gathering(), located(spec.place("means", name), f"means `{name}`"):
            requests.append(_request(name, means, variables, expressions, in_group="group" in case.labels))
    faults.raise_any()
    return requests


def _request(
    name: str, means: Means, variables: Variables, expressions: list[Expression], in_group: bool
) -> Request:
    names = [one for one in dict.fromkeys((*means.vary, *means.at)) if one not in means.within]
    names += dict.fromkeys(means.within)
    variables.sample.dataset.require(map(Name, names))
    grid = ReferenceGrid(variables, variables.names_in(expressions))
    if unused := [one for one in names if one not in grid.reads(names)]:
        mend = f"The models' predictors are {some_names(tuple(grid.names))}." if grid.names else ""
        raise refusal(f"no model has `{unused[0]}` among its fixed effects.", mend)
    values = {one: _values(variables[one], means.at.get(one), in_group) for one in names}
    for one in means.at:
        _check_defined(one, values[one], variables, expressions, in_group)
    needs = {one for one in names if one not in means.at or len(means.at[one]) > 1 or one in means.vary}
    request = Request(
        name, values, means.within, needs=needs or set(names), pairwise=means.contrasts == "pairwise"
    )
    _check_size(request, in_group)
    return request


def _check_size(request: Request, in_group: bool) -> None:
    count = prod(map(len, request.values.values()))
    if count > MOST_MEANS:
        raise refusal(
            f"there would be {count:,} means, and the limit is {MOST_MEANS:,}.", "Vary fewer variables."
        )
    if request.pairwise and request.compared < 2 and not in_group:
        raise refusal(
            "`contrasts: pairwise` has only one mean to compare.",
            "Name a factor under `vary` that is not under `within`, or give `at` several values.",
        )
    if request.pairwise and (pairs := count * (request.compared - 1) // 2) > MOST_CONTRASTS:
        raise refusal(
            f"there would be {pairs:,} contrasts, and the limit is {MOST_CONTRASTS:,}.",
            "Move a factor from `vary` to `within`, or pick some of its levels with `at`.",
        )


def _values(variable: Variable, written: tuple[str, ...] | None, in_group: bool) -> Column:
    name = variable.name
    column = variable.column
    if written is None:
        if not isinstance(column, Factor) and len(variable.distinct) > MOST_VALUES:
            low, high = variable.labels(variable.ends)
            raise refusal(
                f"`{name}` holds {len(variable.distinct):,} different numbers, so it has no levels to vary.",
                f"Give the values that you want, as in `at: {{{name}: [{low}, {high}]}}`.",
            )
        return variable.distinct
    if not written:
        raise refusal(f"`at` gives no value for `{name}`.", "Give one or more, or remove it.")
    written = tuple(dict.fromkeys(written))
    if isinstance(column, Factor):
        # A level that one group of `by` lacks gets an empty mean there.
        levels = tuple(dict.fromkeys(_level(name, text, column, in_group) for text in written))
        return Factor(np.arange(len(levels)), levels, column.logical)
    numbers = (
        _dates(written) if variable.is_date else np.array([label_number(text) for text in written], float)
    )
    if not np.isfinite(numbers).all():
        kind, example = ("dates", "2024-05-31") if variable.is_date else ("numbers", "2.5")
        raise refusal(
            f"`at` sets `{name}` to `{written[np.argmin(np.isfinite(numbers))]}`, but it holds {kind}.",
            f"Write a value such as {example}.",
        )
    return numbers


def _dates(written: tuple[str, ...]) -> Array:
    try:
        return read_dates(pa.array(written))
    except BadCell:
        return np.full(len(written), np.nan)


def _level(name: str, text: str, factor: Factor, may_be_absent: bool) -> str:
    number = label_number(text)
    alike = (level for level in factor.levels if number is not None and label_number(level) == number)
    level = text if text in factor.levels else next(alike, text.upper() if factor.logical else text)
    if level not in factor.levels and not may_be_absent:
        close = nearest(text, factor.levels)
        raise refusal(
            f"`at` sets `{name}` to `{text}`, which no row fitted has.",
            f"Write `{close}`." if close else f"Its levels are {some_names(factor.levels)}.",
        )
    return level


def _check_defined(
    name: str, values: Column, variables: Variables, expressions: list[Expression], in_group: bool
) -> None:
    """Refuse a number that no model can take, as 0 where all have `log(x)`."""
    uses = [one for one in unsmoothed(expressions) if name in variables.names_in([one])]
    if isinstance(values, Factor) or in_group or not uses or Name(name) in uses:
        return
    if any(variables.names_in([one]) != [name] for one in uses) or _has_values(name, values, variables, uses):
        return
    for value in values[:, None]:
        if not _has_values(name, value, variables, uses):
            raise refusal(
                f"`at` sets `{name}` to {variables[name].labels(value)[0]}, "
                f"where `{deparse(uses[0])}` has no value.",
                "Choose a value like those in the data.",
            )


def _has_values(name: str, values: Array, variables: Variables, uses: list[Expression]) -> bool:
    evaluator = variables.sample.on(Frame({name: values}, np.arange(len(values)) + 1, "the grid"), [name])
    for expression in uses:
        try:
            evaluator.value(expression)
        except GlmflowError:
            continue
        if not evaluator.missing(expression).any():
            return True
    return False
