"""The rows whose removal changes the winner, or the sign of an effect."""

import math
from dataclasses import dataclass, replace

from glmflow.report.sections.trust.records import InfluenceEffect, InfluenceRow, rows_of_set
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source

MOST_LISTED = 8
MOST_COMPARED = 4
MOST_TERMS = 40


@dataclass(frozen=True)
class WinnerChanges:
    count: int  # of the rows without any one of which another model wins
    strongest: InfluenceRow | None


@dataclass(frozen=True)
class DecidingRow:
    without: InfluenceRow
    flipped: list[object]  # the labels of the coefficients whose sign changes


@dataclass(frozen=True)
class ShiftedEstimate:
    """A coefficient's estimate from all the rows, and then without each of the compared ones."""

    label: object
    part: str
    estimates: list[float | None]


@dataclass(frozen=True)
class InfluenceFacts:
    group: SetRanking
    changes: WinnerChanges | None
    flipped: list[object]
    undecided: int  # rows without which nothing could be ranked
    rows: list[DecidingRow]  # those shown, of `total`
    total: int
    compared: list[str]  # the names of the rows in `estimates`
    estimates: list[ShiftedEstimate]


def winner_changes(source: Source, group: SetRanking, rows: list[InfluenceRow]) -> WinnerChanges | None:
    """None if there was never a choice."""
    if len(group.ranked) < 2 or all(row.best_model is None for row in rows):
        return None
    changing = [row for row in rows if row.changes_winner]
    return WinnerChanges(len(changing), _named(source, max(changing, key=_strength)) if changing else None)


def influence_facts(source: Source, group: SetRanking) -> InfluenceFacts | None:
    if not (rows := rows_of_set(source, InfluenceRow, group)):
        return None
    effects = rows_of_set(source, InfluenceEffect, group)
    flips = [effect for effect in effects if effect.flips]
    deciding = [row for row in rows if row.changes_winner or row.signs_flipped]
    shown = [_named(source, row) for row in sorted(deciding, key=_strength, reverse=True)[:MOST_LISTED]]
    compared = [row.row for row in shown[:MOST_COMPARED]]
    return InfluenceFacts(
        group=group,
        changes=winner_changes(source, group, rows),
        flipped=_labels(source, flips, distinct=True),
        undecided=sum(row.best_model is None for row in rows),
        rows=[
            DecidingRow(row, _labels(source, [one for one in flips if one.row == row.row])) for row in shown
        ],
        total=len(deciding),
        compared=[row.name for row in shown[:MOST_COMPARED]],
        estimates=_shifted(source, effects, compared),
    )


def _named(source: Source, row: InfluenceRow) -> InfluenceRow:
    return replace(row, name=source.row_names.sheet.name(row.row))


def _strength(row: InfluenceRow) -> tuple[bool, float, int]:
    return row.changes_winner, -math.inf if row.delta is None else row.delta, row.signs_flipped


def _labels(source: Source, effects: list[InfluenceEffect], distinct: bool = False) -> list[object]:
    terms = [effect.term for effect in effects]
    return [source.label(term) for term in (dict.fromkeys(terms) if distinct else terms)]


def _shifted(source: Source, effects: list[InfluenceEffect], rows: list[int]) -> list[ShiftedEstimate]:
    by_row = [[effect for effect in effects if effect.row == row][:MOST_TERMS] for row in rows]
    shifted = []
    for same_term in zip(*by_row, strict=True):
        first = same_term[0]
        estimates = [first.estimate, *(effect.estimate_without for effect in same_term)]
        shifted.append(ShiftedEstimate(source.label(first.term), first.part, estimates))
    return shifted
