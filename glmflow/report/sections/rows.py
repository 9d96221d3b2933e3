"""The rows that the filter left out, and those that were dropped, with the columns at fault."""

from dataclasses import dataclass

from glmflow.report.findings import RowsUsed, rows_used
from glmflow.report.records import DroppedRows
from glmflow.report.source import Source


@dataclass(frozen=True)
class RowsContent:
    used: RowsUsed
    dropped: list[DroppedRows]


def prepare(source: Source) -> RowsContent | None:
    if not (source.row_counts.dropped or source.row_counts.filtered_out):
        return None
    return RowsContent(rows_used(source.summary), source.read(DroppedRows))
