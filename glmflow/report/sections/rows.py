"""The rows that a join did not match, that the filter left out, or that were dropped, and why."""

from dataclasses import dataclass

from glmflow.report.findings import RowsUsed, rows_used
from glmflow.report.records import DroppedRows
from glmflow.report.source import Source
from glmflow.results.files import FileRead


@dataclass(frozen=True)
class RowsContent:
    used: RowsUsed
    dropped: list[DroppedRows]
    unmatched: list[FileRead]
    has_header: bool  # so that rows are numbered as in a spreadsheet


def prepare(source: Source) -> RowsContent | None:
    unmatched = [file for file in source.read(FileRead) if file.unmatched]
    if not (unmatched or source.row_counts.dropped or source.row_counts.filtered_out):
        return None
    return RowsContent(
        rows_used(source.summary), source.read(DroppedRows), unmatched, source.row_names.sheet.differs
    )
