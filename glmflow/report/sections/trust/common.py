"""What the parts of the section share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from glmflow.report.sets import RankedSet, Row
from glmflow.report.source import Source
from glmflow.report.tables import Table
from glmflow.report.text import Name, Text, say

MOST_ROWS = 12


@dataclass(frozen=True)
class Assessment:
    """One check of one set: what it found, its tables and figure, and how to read them."""

    title: object
    sentences: Sequence[object]
    tables: Sequence[Table] = ()
    figure: object = None
    folded: Sequence[Table] = ()


def run_of(source: Source, kind: str) -> Row | None:
    """The counts of one kind of refit, if it was made."""
    return next((row for row in source.rows("refits") if row["kind"] == kind), None)


def by_set(source: Source, name: str) -> Iterator[tuple[RankedSet, pd.DataFrame]]:
    if (table := source.summary.tables.get(name, source.summary.details.get(name))) is not None:
        for group in source.sets:
            if len(own := table[table["set"] == group.number]):
                yield group, own


def titled(source: Source, title: str, group: RankedSet) -> str:
    return title if len(source.sets) == 1 else f"{title}, set {group.number}"


def units(run: Row) -> Text:
    return say("groups of {name}", name=Name(run["unit"])) if run["unit"] else say("rows")
