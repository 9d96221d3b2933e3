"""The rows of the spec's `predict` file: read as the data were, checked, and described."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmflow.arrays import Index, Mask
from glmflow.candidates.candidate import Candidate
from glmflow.candidates.comparison import Comparison
from glmflow.data.sample import Sample
from glmflow.data.table import Table
from glmflow.errors import GlmflowError, located, nearest, refusal, some_names
from glmflow.inference.prediction.averaged import AVERAGED
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import iso_labels
from glmflow.language.syntax import Expression, names_in
from glmflow.language.values import Column, Factor
from glmflow.spec.schema import Spec
from glmflow.terms.smooths.smooth import is_smooth, smooth_variables


@dataclass(frozen=True, eq=False)
class NewRows:
    """`kept` holds the columns under `keep` and the coordinates, in the rows of `evaluator`."""

    sample: Sample
    evaluator: Evaluator
    kept: dict[str, pd.Series]
    coordinates: tuple[str, ...]  # the two of those that place a row on a map, if there are any

    def outside(self, candidates: Iterable[Candidate]) -> pd.Series:
        """For each row, the numbers that lie beyond the rows fitted. An offset is no extrapolation."""
        fitted, new = self.sample.frame.columns, self.evaluator.frame.columns
        marks = {}
        for name in _names(variable for one in candidates for variable in _predictors(one)):
            seen, own = fitted.get(name), new.get(name)
            if isinstance(seen, np.ndarray) and isinstance(own, np.ndarray):
                slack = 1e-9 * np.ptp(seen)
                marks[name] = (own < np.nanmin(seen) - slack) | (own > np.nanmax(seen) + slack)
        return names_by_row(list(marks), list(marks.values()), len(self.evaluator.frame))


def names_by_row(names: Sequence[str], marks: Sequence[Mask], rows: int) -> pd.Series:
    """Text that lists the `names` whose mark each row has. It is empty in a row with none."""
    codes = np.zeros(rows, np.intp)
    lists: list[tuple[str, ...]] = [()]
    for name, mark in zip(names, marks, strict=True):
        if mark.any():
            codes, pairs = pd.factorize(2 * codes + mark)
            lists = [lists[pair // 2] + (name,) * (pair % 2) for pair in pairs.tolist()]
    return texts([", ".join(dict.fromkeys(own)) or None for own in lists], codes)


def texts(labels: Sequence[str | None], codes: Index) -> pd.Series:
    """`labels[codes]`, where -1 is missing."""
    return pd.Series(pd.array(labels, dtype="str").take(codes, allow_fill=True))


def candidates_of(comparison: Comparison, numbers: Index | None = None) -> list[Candidate]:
    """The named models, among `numbers` if given, and for any dredged ones their global model."""
    members = {index: np.arange(len(block)) for index, block in enumerate(comparison.blocks)}
    if numbers is not None:
        members = {index: own for index, own, _ in comparison.by_block(numbers)}
    found: list[Candidate] = []
    for index, own in members.items():
        block = comparison.blocks[index]
        found += map(block.members.candidate, own.tolist()) if block.members.named else [block.candidate]
    return found


def new_rows(spec: Spec, comparison: Comparison, table: Table, labels: dict[str, str]) -> NewRows:
    """The rows to predict, or with `by` the group's own if the file has that column. Refuses faulty ones."""
    assert spec.predict is not None
    sample = comparison.sample
    dataset = sample.dataset
    candidates = candidates_of(comparison)
    needed = list(dict.fromkeys(variable for one in candidates for variable in one.variables))
    offered = {*table.names, *(new for new, old in spec.data.rename.items() if old in table.names)}

    def available(name: str) -> bool:
        return name in offered or offered.issuperset(dataset.sources(name))

    sizes = _names(size for one in candidates for size in one.positive)
    placing = (variable for one in candidates for variable in (*one.groups, *one.positions))
    groups = _names(placing) if spec.predict.groups == "known" else []
    optional = [name for name in (*sizes, *groups) if name in sample.frame.columns and available(name)]
    with located(spec.place("predict"), "`predict`"):
        if AVERAGED in comparison.named:
            raise refusal(f"a model is named `{AVERAGED}`, as the averaged predictions are.", "Rename it.")
        if groups and not any(map(available, groups)):
            raise refusal(
                f"`groups: known` needs groups or positions, but {table.file} lacks {some_names(groups)}.",
                "Add it to the file, or write `groups: new`.",
            )
        evaluator = sample.on(table, [*_names(needed), *optional])
        if spec.by and available(spec.by):
            by = dataset.new_rows(table, [spec.by], [spec.by]).columns[spec.by]
            assert not isinstance(by, np.ndarray)
            own = np.array([level == labels["group"] for level in (*by.levels, None)])[by.codes]
            evaluator = sample.evaluator.on(evaluator.frame.take(own))
        for variable in needed:
            try:
                evaluator.value(variable)
            except GlmflowError:
                if not labels:
                    raise
                evaluator = _without_absent_levels(sample, evaluator, variable)
                evaluator.value(variable)
    places = evaluator.frame.rows - 1
    with located(spec.place("predict", "keep"), "`predict`"):
        kept = {name: _carried(spec, sample, table, name, places) for name in spec.predict.keep}
    with located(spec.place("predict", "coordinates"), "`predict`"):
        for name in spec.predict.coordinates:
            kept[name] = _carried(spec, sample, table, name, places)
            if not pd.api.types.is_numeric_dtype(kept[name]):
                raise refusal(
                    f"`{name}` is a coordinate, but it does not hold numbers.", "Name another column."
                )
    coordinates = spec.predict.coordinates or spec.data.coordinates or _places(candidates)
    if coordinates and not spec.predict.coordinates and all(map(available, coordinates)):
        kept |= {name: _carried(spec, sample, table, name, places) for name in coordinates}
    is_mapped = all(name in kept and pd.api.types.is_numeric_dtype(kept[name]) for name in coordinates)
    return NewRows(sample, evaluator, kept, coordinates if is_mapped else ())


def _places(candidates: Iterable[Candidate]) -> tuple[str, ...]:
    """The two columns, if there are such, that place the rows of some model."""
    pairs = (tuple(_names(one.positions)) for one in candidates if len(one.positions) == 2)
    return next((pair for pair in pairs if len(pair) == 2), ())


def _carried(spec: Spec, sample: Sample, table: Table, name: str, places: Index) -> pd.Series:
    """A column as the file has it, under its new name if it is renamed; or else a derived one."""
    dataset = sample.dataset
    own = name if name in table.names else spec.data.rename.get(name)
    if own is not None and own in table.names:
        is_label = isinstance(sample.frame.columns.get(name), Factor)
        try:
            column, is_date = table.column(own, as_factor=is_label, any_case=True), table.is_date(own)
        except GlmflowError:  # no model reads it, so numbers among words are no fault
            column, is_date = table.column(own, as_factor=True, any_case=True), False
    elif dataset.definition(name) is not None:
        column, is_date = sample.on(table, [name]).frame.columns[name], dataset.is_date(name)
    else:
        close = nearest(name, table.names)
        mend = f"Write `{close}`." if close else f"Its columns are {some_names(table.names)}."
        raise refusal(f"`{name}` is named here, but {table.file} has no such column.", mend)
    return _as_series(column[places], is_date)


def _as_series(column: Column, is_date: bool) -> pd.Series:
    if isinstance(column, Factor):
        return texts(column.levels, column.codes)
    if not is_date:
        return pd.Series(column)
    codes, days = pd.factorize(column)
    return texts(iso_labels(days), codes)


def _predictors(candidate: Candidate) -> list[Expression]:
    offsets = {offset for terms in (candidate.terms, *candidate.parts.values()) for offset in terms.offsets}
    variables = (variable for variable in candidate.variables if variable not in offsets)
    return [own for one in variables for own in (smooth_variables(one) if is_smooth(one) else [one])]


def _without_absent_levels(sample: Sample, evaluator: Evaluator, variable: Expression) -> Evaluator:
    """Leave out the rows with a level that the data have, but that this group or response lacks."""
    names = _names([variable])
    whole = Evaluator(sample.dataset.frame(names, [name for name in names if name in sample.grouping]))
    new = whole.on(evaluator.frame).value(variable)
    own = sample.evaluator.value(variable)
    anywhere = whole.value(variable)
    if not (isinstance(new, Factor) and isinstance(own, Factor) and isinstance(anywhere, Factor)):
        return evaluator
    absent = np.array([*(level not in own.levels for level in anywhere.levels), False])
    return sample.evaluator.on(evaluator.frame.take(~absent[new.codes]))


def _names(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name.name for expression in expressions for name in names_in(expression)))
