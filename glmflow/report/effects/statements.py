"""Each predictor's effect as the facts of one sentence, which `wording/statements.html` puts into words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from glmflow.language.factors import label_number
from glmflow.report import numbers
from glmflow.report.effects.described import Condition, labelled, value_text
from glmflow.report.effects.records import StatementRow
from glmflow.report.effects.sizes import RoundedDifference, RoundedRatio, RoundedValue
from glmflow.report.source import Source

MOST_ITEMS = 8
MOST_LINES = 4
DATE_UNITS = {365.25: "year", 30.0: "month", 1.0: "day", 1 / 24: "hour"}
GREATEST_TOLD = 0.99  # a bound of 100 points says nothing


@dataclass(frozen=True)
class Change:
    """One comparison. It has a `difference` or a `ratio`, unless it has no estimate."""

    level: str
    level_is_number: bool
    where: list[Condition]
    difference: RoundedDifference | None
    ratio: RoundedRatio | None
    runs_away: bool
    is_settled: bool  # profile limits give it a direction, though these do not
    is_clear: bool  # its limits exclude no change

    @property
    def has_size(self) -> bool:
        return bool(self.difference or self.ratio)


@dataclass(frozen=True)
class Contrasted:
    """What is compared: levels with a `baseline`, the ends of a span, or a `step` or `factor` of a number."""

    form: str
    baseline: str
    level: str | None  # if all the changes are to one level
    factor: float | None
    step: str
    date_unit: str | None


@dataclass(frozen=True)
class PointValue:
    level: str
    is_category: bool
    mark: str | None
    value: RoundedValue | None
    estimate: float | None


@dataclass(frozen=True)
class ValueLine:
    """One line of a figure, from left to right."""

    where: list[Condition]
    points: list[PointValue]


@dataclass(frozen=True)
class EffectStatement:
    """The effect of `x`, which interacts with `partners`, on one `part` of the model.

    It is told by `changes` where one number holds throughout, and else by the values along `lines`. With too
    many values it is left to the figure, and with too many combinations it is "tangled".
    """

    kind: Literal["changes", "values", "figure", "tangled"]
    part: str
    x: object
    partners: list[object]
    reading: str | None = None
    contrasted: Contrasted | None = None
    changes: list[Change] = field(default_factory=list)
    is_listed: bool = False  # whether the changes follow the sentence, or the only one is in it
    total: int = 0  # how many comparisons there are, with or without an estimate
    extremes_of: int = 0  # how many changes there are, if only the least and the greatest are kept
    greatest_points: float | None = None  # the most percentage points by which it moves a probability
    is_course: bool = False  # whether the lines run along a number
    lines: list[ValueLine] = field(default_factory=list)
    several_lines: bool = False


def statements(source: Source, model: str, settled: Collection[str]) -> Iterator[EffectStatement]:
    """`settled` names the coefficients whose signs only their profile limits show."""
    surfaces = set()
    rows = [row for row in source.read(StatementRow, [model]) if not row.is_repeated]
    for (part, x, form), run in groupby(rows, lambda row: (row.part, row.variable, row.form)):
        own = list(run)
        if form == "course":
            # A surface is told along one of its variables only.
            surface = (part, frozenset([x, *dict(own[0].conditions)]))
            if surface in surfaces:
                continue
            surfaces.add(surface)
        if form == "tangled":
            yield EffectStatement("tangled", part, source.label(x), _partners(source, own[0]))
        elif form in ("course", "levels"):
            yield by_values(source, own)
        else:
            yield by_changes(source, own, settled)


def _partners(source: Source, row: StatementRow) -> list[object]:
    return [source.label(name) for name, _ in row.conditions]


def by_changes(
    source: Source, rows: list[StatementRow], settled: Collection[str], most: int = MOST_ITEMS
) -> EffectStatement:
    """Of more than `most` comparisons, only the least and the greatest are kept."""
    first = rows[0]
    known = [row for row in rows if row.size is not None]
    is_crowded = len(known) > most
    if is_crowded:
        known.sort(key=lambda row: row.estimate or 0)
        shown = [known[0], known[-1]]
    elif len(rows) > most:
        shown = known or [first]
    else:
        shown = rows
    greatest = None if first.size is None else first.greatest
    return EffectStatement(
        kind="changes",
        part=first.part,
        x=source.label(first.variable),
        partners=_partners(source, first),
        reading=first.reading,
        contrasted=contrasted_in(rows),
        changes=[change_of(source, row, settled) for row in shown],
        is_listed=len(rows) > 1,
        total=len(rows),
        extremes_of=len(known) if is_crowded else 0,
        greatest_points=None if greatest is None or abs(greatest) > GREATEST_TOLD else abs(greatest) * 100,
    )


def contrasted_in(rows: Sequence[StatementRow]) -> Contrasted:
    first = rows[0]
    step = first.step or 0
    has_one_level = len({row.level for row in rows}) == 1
    return Contrasted(
        form=first.form,
        baseline=value_text(first.baseline or ""),
        level=value_text(first.level or "") if has_one_level else None,
        factor=step if first.form == "factor" else None,
        step=f"{step:,.0f}" if 1 <= step < numbers.LARGEST_PLAIN else numbers.significant(step, 1),
        date_unit=DATE_UNITS.get(step) if first.is_date else None,
    )


def change_of(source: Source, row: StatementRow, settled: Collection[str]) -> Change:
    level = row.level or ""
    difference = None
    ratio = None
    if row.size is not None and row.conf_low is not None and row.conf_high is not None:
        if row.reading in ("ratio", "odds"):
            ratio = RoundedRatio.of(row.size, row.conf_low, row.conf_high)
        else:
            difference = RoundedDifference.of(row.size, row.conf_low, row.conf_high)
    return Change(
        level=value_text(level),
        level_is_number=label_number(level) is not None,
        where=labelled(source, row.conditions),
        difference=difference,
        ratio=ratio,
        runs_away=bool(row.runs_away),
        is_clear=bool(row.excludes_no_change),
        is_settled=row.part == "mean" and row.variable + level in settled,
    )


def by_values(source: Source, rows: list[StatementRow]) -> EffectStatement:
    first = rows[0]
    runs = [list(run) for _, run in groupby(rows, lambda row: row.where)]
    is_told = len(runs) <= MOST_LINES and len(runs[0]) <= MOST_ITEMS
    return EffectStatement(
        kind="values" if is_told else "figure",
        part=first.part,
        x=source.label(first.variable),
        partners=_partners(source, first),
        is_course=first.form == "course",
        lines=[_line(source, run) for run in runs] if is_told else [],
        several_lines=len(runs) > 1,
    )


def _line(source: Source, rows: list[StatementRow]) -> ValueLine:
    return ValueLine(labelled(source, rows[0].conditions), [_point(row) for row in rows])


def _point(row: StatementRow) -> PointValue:
    level = row.level or ""
    return PointValue(
        level=value_text(level),
        is_category=row.form == "levels" and label_number(level) is None,
        mark=row.mark,
        value=None if row.size is None else RoundedValue.of(row.size, row.conf_low, row.conf_high),
        estimate=row.estimate,
    )
