"""The spec's `means`, checked against the data and the models before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import pyarrow as pa

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.data.cells import BadCell
from glmflow.data.dates import read_dates
from glmflow.errors import Faults, GlmflowError, located, nearest, refusal, some_names
from glmflow.inference.means import contrasts
from glmflow.inference.means.contrasts import ContrastFamily
from glmflow.inference.means.grid import Cells, ReferenceGrid, crossed
from glmflow.inference.means.sequences import spelt_out
from glmflow.inference.means.variables import Variable, Variables, unsmoothed
from glmflow.language.deparse import deparse
from glmflow.language.factors import label_number
from glmflow.language.syntax import Expression, Name
from glmflow.language.values import Column, Factor, Frame
from glmflow.selection.case import Case
from glmflow.spec.means import Means, Solve
from glmflow.spec.schema import Spec

MOST_VALUES = 50  # of a number that is varied without `at`
MOST_MEANS = 10_000
MOST_CONTRASTS = 20_000
MOST_BY_DUNNETT = 1_000
MOST_SOLUTIONS = 500


@dataclass(frozen=True, eq=False)
class Request:
    """`values` holds the variables that are compared, and then those under `within`."""

    name: str
    keys: Means
    values: dict[str, Column]
    needs: set[str]  # a model that lacks one of these is skipped
    contrasts: ContrastFamily | None

    @cached_property
    def cells(self) -> Cells:
        return crossed(self.values)

    @property
    def compared(self) -> int:
        """The number of means in each family of contrasts."""
        return prod(len(column) for name, column in self.values.items() if name not in self.keys.within)

    @property
    def across(self) -> list[str]:
        """The variables whose levels are compared."""
        return list(_compared(self.keys, self.values))

    @property
    def reads(self) -> list[str]:
        """Every variable that it sets."""
        return list({*self.values, *self.needs})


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
        if case.comparison.refused and not {*means.variables, *_moved(means)} <= known:
            continue  # the model that has the variable could not be fitted to this group
        with faults.gathering(), located(spec.place("means", name), f"means `{name}`"):
            requests.append(_request(name, means, variables, expressions, in_group="group" in case.labels))
            if means.solve:
                _check_targets(means.solve, case)
    faults.raise_any()
    return requests


def _compared(means: Means, values: Cells) -> Cells:
    return {name: own for name, own in values.items() if name not in means.within and len(own) > 1}


def _moved(means: Means) -> list[str]:
    return [means.moved] if means.moved else []


def _request(
    name: str, means: Means, variables: Variables, expressions: list[Expression], in_group: bool
) -> Request:
    names = [*means.variables, *_moved(means)]
    variables.sample.dataset.require(map(Name, names))
    grid = ReferenceGrid(variables, variables.names_in(expressions), expressions)
    if unused := [one for one in names if one not in grid.reads(names)]:
        mend = f"The models' predictors are {some_names(tuple(grid.names))}." if grid.names else ""
        raise refusal(f"no model has `{unused[0]}` among its fixed effects.", mend)
    for one in _moved(means):
        if isinstance(variables[one].column, Factor) or (
            one in grid.own_classes and Name(one) not in expressions
        ):
            raise refusal(
                f"`{'slope' if means.slope else 'solve'}` needs a number, but `{one}` is a factor.",
                "To compare its levels, list it under `vary`.",
            )
    values = {one: asked_values(variables[one], means.at.get(one), in_group) for one in means.variables}
    for one in means.at:
        _check_defined(one, values[one], variables, expressions, in_group)
    needs = {one for one in names if one not in means.at or len(values[one]) > 1 or one in means.vary}
    _check_size(means, values)
    family = _contrasts(means, values, variables, in_group)
    return Request(name, means, values, needs=(needs | set(_moved(means))) or set(names), contrasts=family)


def _check_size(means: Means, values: Cells) -> None:
    count = prod(map(len, values.values())) * (len(means.solve.equals) if means.solve else 1)
    noun, most = ("solutions", MOST_SOLUTIONS) if means.solve else ("means", MOST_MEANS)
    if count > most:
        raise refusal(f"there would be {count:,} {noun}, and the limit is {most:,}.", "Vary fewer variables.")
    if means.kind == "none":
        return
    sizes = list(map(len, _compared(means, values).values()))
    each = len(means.contrasts) if means.kind == "weights" else contrasts.count_of_kind(means.kind, sizes)
    total = each * count // prod(sizes)
    if total > MOST_CONTRASTS:
        raise refusal(
            f"there would be {total:,} contrasts, and the limit is {MOST_CONTRASTS:,}.",
            "Move a factor from `vary` to `within`, or pick some of its levels with `at`.",
        )
    if total > MOST_BY_DUNNETT and each > 1 and means.adjustment == "dunnett":
        raise refusal(
            f"there would be {total:,} contrasts, and the limit for `dunnett` is {MOST_BY_DUNNETT:,}.",
            "Write `adjust: holm`.",
        )


def _check_targets(solve: Solve, case: Case) -> None:
    blocks = case.comparison.blocks
    bounds = [None if block.outcome.transform else block.family.mean_bounds for block in blocks]
    if not all(bounds):
        return
    low, high = min(ends[0] for ends in bounds if ends), max(ends[1] for ends in bounds if ends)
    for target in solve.equals:
        if not low < target < high:
            raise refusal(
                f"`equals` is {target:g}, but the expected response lies between {low:g} and {high:g}.",
                "Write 0.5 for 50%." if high == 1 else "Give a value between those.",
            )


def _contrasts(means: Means, values: Cells, variables: Variables, in_group: bool) -> ContrastFamily | None:
    """There are none in a group of `by` that lacks the levels for them."""
    compared = _compared(means, values)
    fewest = 2 if means.kind == "interaction" else 1
    if means.kind == "none" or (in_group and len(compared) < fewest):
        return None
    if not compared:
        raise refusal(
            "`contrasts` has only one mean to compare.",
            "Name a factor under `vary` that is not under `within`, or give `at` several values.",
        )
    labels = _cell_labels(variables, crossed(compared))
    match means.kind:
        case "pairwise":
            return contrasts.pairwise(labels)
        case "consecutive":
            return contrasts.consecutive(labels)
        case "control":
            control = _control(means, compared, labels, variables, in_group)
            return None if control is None else contrasts.with_control(labels, control)
        case "interaction":
            if len(compared) != 2:
                raise refusal(
                    f"`contrasts: interaction` compares two variables, not {len(compared)}.",
                    "List two under `vary`, and any others under `within`.",
                )
            return contrasts.interaction(*(_cell_labels(variables, {k: own}) for k, own in compared.items()))
    return contrasts.by_weights(labels, means.contrasts, list(compared), in_group)


def _control(
    means: Means, compared: Cells, labels: list[str], variables: Variables, in_group: bool
) -> int | None:
    """Its place among the cells. It may be written as in the data, or as in a contrast's name."""
    control = means.control
    if control is None:
        return 0
    cells = crossed(compared)
    plain = list(
        map(" ".join, zip(*(variables[name].labels(own) for name, own in cells.items()), strict=True))
    )
    for known in (plain, labels):
        if (level := _matching(control, known)) in known:
            return known.index(level)
    if in_group and _some_group_has(control, list(compared), variables):
        return None
    close = nearest(control, plain)
    raise refusal(
        f"`control` is `{control}`, which is no level of {' by '.join(f'`{name}`' for name in compared)}.",
        f"Write `{close}`." if close else f"Write one of {some_names(plain)}.",
    )


def _some_group_has(label: str, names: list[str], variables: Variables) -> bool:
    whole = variables.sample.dataset.frame(names).columns
    each = [Variable(name, whole[name], variables[name].is_date) for name in names]
    cells = crossed({one.name: one.distinct for one in each})
    known = list(map(" ".join, zip(*(one.labels(cells[one.name]) for one in each), strict=True)))
    return _matching(label, known) in known


def _cell_labels(variables: Variables, cells: Cells) -> list[str]:
    """As in emmeans, a number follows its variable's name, so that `dose1 - dose2` is not read as a sum."""
    words = [
        [label if label_number(label) is None else name + label for label in variables[name].labels(own)]
        for name, own in cells.items()
    ]
    labels = map(" ".join, zip(*words, strict=True))
    return [f"({label})" if " - " in label else label for label in labels]


def asked_values(variable: Variable, written: tuple[str, ...] | None, in_group: bool) -> Column:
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
    written = tuple(dict.fromkeys(spelt_out(written, MOST_MEANS)))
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


def _matching(text: str, levels: Sequence[str]) -> str:
    """The level that is meant, as `1.0` means `1` and `true` means `TRUE`; or else the text itself."""
    number = label_number(text)
    alike = (level for level in levels if number is not None and label_number(level) == number)
    is_logical = text.upper() in ("TRUE", "FALSE") and text.upper() in levels
    return text if text in levels else next(alike, text.upper() if is_logical else text)


def _level(name: str, text: str, factor: Factor, may_be_absent: bool) -> str:
    level = _matching(text.upper() if factor.logical else text, factor.levels)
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
