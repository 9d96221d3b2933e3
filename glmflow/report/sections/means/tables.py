"""The tables of an answer. The page and the paper share them."""

import math
from collections.abc import Sequence

import numpy as np

from glmflow.language.factors import iso_labels
from glmflow.report import numbers
from glmflow.report.effects.described import value_text
from glmflow.report.sections.means.answers import ModelAnswer, ValueRow
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid


def values_table(source: Source, answer: ModelAnswer) -> Grid:
    words = source.wording("means")
    rows = answer.rows
    if answer.table == "solutions":
        solutions = [solution_texts(answer, row) for row in rows]
        columns = [
            Column(words.target_header(answer), targets(rows)),
            Column(
                answer.moved, [words.solution(row, own[0]) for row, own in zip(rows, solutions, strict=True)]
            ),
            Column(source.limits_name, [words.solution_limits(*own) for own in solutions]),
        ]
    else:
        columns = _estimates(source, words.value_header(answer), rows)
    columns.append(
        Column(words.header("std_error"), [numbers.to_error(r.std_error, r.std_error) for r in rows])
    )
    if answer.table == "slopes":
        columns += _tests(source, rows)
        if rows[0].ratio_of:
            ratios = [words.with_limits(*ratio_texts(row)) for row in rows]
            columns.append(Column(words.slope_ratio_header(answer), ratios))
    if any(row.letters for row in rows):
        columns.append(Column(words.header("letters"), [row.letters or numbers.DASH for row in rows], "text"))
    return Grid.of(words.title(answer), [*answer.variables, *columns], [words.notes(answer)])


def contrasts_table(source: Source, answer: ModelAnswer) -> Grid | None:
    words = source.wording("means")
    rows = answer.contrasts
    if not rows:
        return None
    names = [
        words.contrast_name(answer, row, parts.labels) for row, parts in zip(rows, answer.parts, strict=True)
    ]
    columns = [*answer.within, Column(words.header("contrast"), names, "text")]
    if answer.table == "solutions":
        columns.insert(0, Column(words.target_header(answer), targets(rows), "text"))
    if rows[0].ratio_of:
        ratios = [ratio_texts(row) for row in rows]
        columns.append(Column(words.contrast_header(answer), [own[0] for own in ratios]))
        columns.append(Column(source.limits_name, [numbers.between(*own[1:]) for own in ratios]))
    else:
        columns += _estimates(source, words.contrast_header(answer), rows)
    columns += _tests(source, rows)
    if answer.adds_differences:
        cells = [words.with_limits(*difference_texts(row)) for row in rows]
        columns.append(Column(words.difference_header(answer), cells))
    return Grid.of(words.contrasts_title(answer), columns, [words.contrast_notes(answer)])


def targets(rows: Sequence[ValueRow]) -> list[str]:
    return [value_text(f"{row.equals:.12g}") for row in rows]


def solution_texts(answer: ModelAnswer, row: ValueRow) -> list[str]:
    """The estimate and its limits."""
    values = (row.estimate, row.conf_low, row.conf_high)
    if answer.scale and answer.scale.is_date:
        return [numbers.DASH if one is None else iso_labels(np.round([one]))[0] for one in values]
    # A lower limit far nearer to zero than the standard error keeps digits of its own.
    return [numbers.to_error(one, min(row.std_error or 0, abs(one or math.inf))) for one in values]


def ratio_texts(row: ValueRow) -> list[str]:
    return numbers.ratio_and_limits(row.ratio, row.ratio_low, row.ratio_high)


def size_texts(row: ValueRow) -> list[str]:
    """A contrast and its limits: as a ratio, if it is one."""
    if row.ratio_of:
        return ratio_texts(row)
    return [numbers.to_error(one, row.std_error) for one in (row.estimate, row.conf_low, row.conf_high)]


def difference_texts(row: ValueRow) -> list[str]:
    low, high = row.difference_low, row.difference_high
    if low is None or high is None:
        return [numbers.DASH] * 3
    return [numbers.to_error(value, (high - low) / 4) for value in (row.difference, low, high)]


def _estimates(source: Source, header: object, rows: Sequence[ValueRow]) -> list[Column]:
    return [
        Column(header, [numbers.estimate_of(row) for row in rows]),
        Column(source.limits_name, [numbers.limits_of(row) for row in rows]),
    ]


def _tests(source: Source, rows: Sequence[ValueRow]) -> list[Column]:
    """A column with nothing in it is left out."""
    words = source.wording("coefficients")
    df = [row.df for row in rows if row.df is not None and row.statistic is not None]
    columns = [
        Column(
            words.statistic_header(sorted({"z" if math.isinf(one) else "t" for one in df})),
            [numbers.fixed(row.statistic) for row in rows],
        ),
        Column(
            words.header("df"),
            numbers.degrees(None if row.df == math.inf or row.statistic is None else row.df for row in rows),
        ),
        Column(words.header("p_value"), [numbers.proportion(row.p_value) for row in rows]),
    ]
    return [column for column in columns if set(column.cells) != {numbers.DASH}]
