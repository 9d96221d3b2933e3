"""What the parts of the section share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from glmflow.report import numbers
from glmflow.report.sets import RankedSet, records
from glmflow.report.source import Source
from glmflow.report.tables import Table
from glmflow.report.text import Name, Text, say

MOST_ROWS = 12


@dataclass(frozen=True)
class Part:
    """One check of one set: what it found, its tables and figure, and how to read them."""

    title: object
    sentences: Sequence[object]
    tables: Sequence[Table] = ()
    figure: object = None
    folded: Sequence[Table] = ()


def run_of(source: Source, kind: str) -> dict[str, Any] | None:
    """The counts of one kind of refit, if it was made."""
    refits = source.summary.details.get("refits")
    return None if refits is None else next((row for row in records(refits) if row["kind"] == kind), None)


def by_set(source: Source, name: str) -> Iterator[tuple[RankedSet, pd.DataFrame]]:
    if (table := source.summary.tables.get(name, source.summary.details.get(name))) is not None:
        for group in source.sets:
            if len(own := table[table["set"] == group.number]):
                yield group, own


def titled(source: Source, title: str, group: RankedSet) -> str:
    return title if len(source.sets) == 1 else f"{title}, set {group.number}"


def share(value: float) -> str:
    """A share of draws, which unlike a weight can be all or nothing."""
    if pd.isna(value):
        return numbers.DASH
    return f"{value:.0%}" if value in (0, 1) else numbers.percent(value)


def units(run: dict[str, Any]) -> Text:
    return say("groups of {name}", name=Name(run["unit"])) if run["unit"] else say("rows")


def cut_short(shown: int, total: int, noun: str, file: str) -> list[Text]:
    pattern = "{shown} of {total} {noun} are shown; {file} has them all."
    note = say(pattern, shown=shown, total=numbers.count(total), noun=noun, file=Name(file))
    return [note] if total > shown else []
