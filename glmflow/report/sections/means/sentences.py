"""The answers that are short enough to be told in words: an interaction's contrast, and solutions."""

from dataclasses import dataclass

from glmflow.report import numbers
from glmflow.report.effects.described import Condition
from glmflow.report.sections.means.answers import ContrastParts, ModelAnswer, ValueRow
from glmflow.report.sections.means.tables import size_texts, solution_texts, targets
from glmflow.report.source import Source
from glmflow.report.tables import Column
from glmflow.report.text import Phrase

MOST_INTERACTIONS = 3
MOST_SOLUTIONS = 4


@dataclass(frozen=True)
class ChangeOfChange:
    """From `start` to `end`, the `changes` at the two `places`; and the second's `size` against the first."""

    start: str
    end: str
    places: list[str]
    changes: list[str]
    size: list[str]  # with its limits
    p_value: float | None
    where: list[Condition]


@dataclass(frozen=True)
class SolvedValue:
    row: ValueRow
    target: str
    value: list[str]  # with its limits
    where: list[Condition]


def sentences_of(source: Source, answer: ModelAnswer) -> list[Phrase]:
    words = source.wording("means")
    if answer.table == "solutions" and answer.total <= MOST_SOLUTIONS:
        reached = [
            SolvedValue(row, target, solution_texts(answer, row), _conditions(answer.variables, place))
            for place, (row, target) in enumerate(zip(answer.rows, targets(answer.rows), strict=True))
            if row.estimate is not None
        ]
        return [words.reached(answer, reached)] if reached else []
    if (
        answer.table != "means"
        or answer.keys.kind != "interaction"
        or answer.total_contrasts > MOST_INTERACTIONS
    ):
        return []
    return [
        words.change_of_change(answer, _change_of_change(row, parts, _conditions(answer.within, place)))
        for place, (row, parts) in enumerate(zip(answer.contrasts, answer.parts, strict=True))
        if row.std_error and None not in (parts.first_change, parts.second_change)
    ]


def weighted_contrasts(source: Source, answer: ModelAnswer) -> list[Phrase]:
    """The user's own, if they are few and in the response's units or ratios of it."""
    rows = answer.contrasts
    is_few = answer.table == "means" and 0 < answer.total_contrasts <= MOST_INTERACTIONS and not answer.within
    if answer.keys.kind != "weights" or not is_few or not all(row.std_error for row in rows):
        return []
    if not (rows[0].ratio_of or answer.is_plain_difference):
        return []
    return [source.wording("means").weighted(answer, list(map(size_texts, rows)))]


def _change_of_change(row: ValueRow, parts: ContrastParts, where: list[Condition]) -> ChangeOfChange:
    start, end, *places = parts.labels
    changes = [
        numbers.significant(change) if row.ratio_of else numbers.to_error(change, row.std_error)
        for change in (parts.first_change, parts.second_change)
    ]
    return ChangeOfChange(start, end, places, changes, size_texts(row), row.p_value, where)


def _conditions(variables: list[Column], row: int) -> list[Condition]:
    return [Condition(variable.header, str(variable.cells[row])) for variable in variables]
