"""The association with each predictor, cut to what one sentence can hold, and how firm it is."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from glmflow.report.effects.interactions import InteractionStatement
from glmflow.report.effects.records import StatementRow
from glmflow.report.effects.statements import EffectStatement, by_changes, by_values
from glmflow.report.source import Source
from glmflow.report.text import Phrase

MOST_CHANGES = 4  # in one sentence
LEAST_TURN = 0.1  # of a curve's range: a lesser peak or trough is not worth its words

# "open" is told by its size alone, since no test or interval settles it either way.
Evidence = Literal["shown", "open", "not_shown"]


@dataclass(frozen=True)
class Association:
    """That with `x`. `p_value` is given only if it tests the whole of it.

    It has several `statements` where a curve is told in stretches. Of the predictors that `x` interacts with,
    factors are `averaged_over` and numbers `at_means`. `strength` is its size in half-widths of its interval.
    """

    names: list[str]  # of `x` alone, as the data have it
    x: object
    statements: list[EffectStatement]
    evidence: Evidence
    strength: float
    p_value: float | None = None
    averaged_over: Sequence[object] = ()
    at_means: Sequence[object] = ()
    is_adjusted: bool = False  # whether its intervals allow for their number

    @property
    def has_one_size(self) -> bool:
        first = self.statements[0]
        return len(self.statements) == len(first.changes) == 1 and not first.is_listed

    @property
    def has_any_size(self) -> bool:
        return any(change.has_size for one in self.statements for change in one.changes)

    @property
    def has_clear_size(self) -> bool:
        return any(change.is_clear or change.is_settled for one in self.statements for change in one.changes)

    @property
    def is_against_baseline(self) -> bool:
        """Whether all that is known is that no level differs from the first. Two others still might."""
        return self.p_value is None and self.statements[0].is_listed


@dataclass(frozen=True)
class SizedInteraction:
    """Told in place of its predictors. `sizes` has the association with one at each value of the others."""

    interaction: InteractionStatement
    sizes: EffectStatement
    strength: float

    @property
    def names(self) -> list[str]:
        return self.interaction.names


class PlannedAnswer(NamedTuple):
    """To a request under `means`. Weighted contrasts mean little before the effects, so they do not lead."""

    words: Phrase
    model: str
    leads: bool


def association(
    source: Source, rows: Sequence[StatementRow], p_value: float | None, settled: Collection[str] = ()
) -> Association:
    """From the rows of one predictor, which has no conditions."""
    first = rows[0]
    if first.form in ("course", "levels"):
        statements = [by_values(source, _landmarks(rows))]
    else:
        runs = (list(run) for _, run in groupby(rows, lambda row: row.baseline))
        statements = [by_changes(source, run, settled, MOST_CHANGES) for run in runs]
    size = strength(rows)
    is_settled = any(change.is_settled for one in statements for change in one.changes)
    evidence = "shown" if is_settled else _evidence(rows, size, p_value, 1 - source.spec.confidence)
    return Association([first.variable], source.label(first.variable), statements, evidence, size, p_value)


def strength(rows: Sequence[StatementRow]) -> float:
    """Over 1 if some interval excludes no change or, along a curve, if two intervals lie apart."""
    known = [
        (row.size, row.conf_low, row.conf_high)
        for row in rows
        if row.size is not None and row.conf_low is not None and row.conf_high is not None
    ]
    if not known:
        return 0
    if rows[0].form in ("course", "levels"):
        (least, _, above), (greatest, below, _) = min(known), max(known)
        return _quotient(greatest - least, (above - least) + (greatest - below))
    if rows[0].reading in ("ratio", "odds"):
        known = [(_log(estimate), _log(low), _log(high)) for estimate, low, high in known]
    return max(
        _quotient(abs(value), value - low if value > 0 else high - value) for value, low, high in known
    )


def _evidence(rows: Sequence[StatementRow], size: float, p_value: float | None, alpha: float) -> Evidence:
    """Where a test and an interval disagree, as in a close case they may, neither has the last word."""
    are_values = rows[0].form in ("course", "levels")
    excludes = [row.excludes_no_change for row in rows]
    is_single = len(rows) == 1 and not are_values
    if p_value is not None and p_value < alpha:
        return "open" if is_single and excludes[0] is False else "shown"
    if p_value is not None:
        return "open" if is_single and excludes[0] else "not_shown"
    if are_values:
        return "shown" if size > 1 else "open"
    if any(excludes):
        return "shown" if is_single else "open"  # of many intervals, some exclude no change by chance
    # A curve can rise clearly over two stretches, though over neither alone.
    is_whole = len({row.baseline for row in rows}) == 1
    return "not_shown" if is_whole and None not in excludes else "open"


def _landmarks(rows: Sequence[StatementRow]) -> list[StatementRow]:
    """Of levels, the lowest and the highest. Of a curve, its ends and any turn that is not slight."""
    values = [row.size for row in rows if row.size is not None]
    if len(values) < len(rows):
        return [rows[0], rows[-1]] if rows[0].form == "course" else _extremes(rows)
    if rows[0].form == "levels":
        return _extremes(rows)
    slight = LEAST_TURN * (max(values) - min(values))
    last = len(rows) - 1
    return [
        row
        for at, row in enumerate(rows)
        if at in (0, last) or min(abs(values[at] - values[at - 1]), abs(values[at] - values[at + 1])) > slight
    ]


def _extremes(rows: Sequence[StatementRow]) -> list[StatementRow]:
    known = sorted((row for row in rows if row.size is not None), key=lambda row: row.estimate or 0)
    return [known[0], known[-1]] if len(known) > 1 else [rows[0], rows[-1]]


def _log(ratio: float) -> float:
    return math.log(ratio) if ratio > 0 else -math.inf


def _quotient(size: float, margin: float) -> float:
    quotient = size / margin if margin > 0 else 0
    return quotient if math.isfinite(quotient) else 0
