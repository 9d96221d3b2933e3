"""The rows that the filter left out, and those that were dropped, with the columns at fault."""

from glmflow.report import numbers
from glmflow.report.findings import rows_used
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table
from glmflow.report.text import Name

REASONS = {"missing": "Missing value", "no weight": "Weight of zero", "no trials": "No trials"}


def prepare(source: Source) -> Content | None:
    counts = source.rows("rows")[0]
    if not (counts["dropped"] or counts["filtered_out"]):
        return None
    dropped = source.rows("dropped")
    columns = [
        Column("Column", [Name(row["column"]) if row["column"] else numbers.DASH for row in dropped], "name"),
        Column("Reason", [REASONS.get(row["reason"], row["reason"]) for row in dropped], "text"),
        Column("Rows", [numbers.count(row["count"]) for row in dropped]),
        Column("Row numbers", [row["rows"] for row in dropped], "prose"),
    ]
    notes = ["Rows are numbered from 1, not counting the header."]
    if sum(row["count"] for row in dropped) > counts["dropped"]:
        notes.append("A row is counted once for each column at fault.")
    return {
        "summary": rows_used(source.summary),
        "table": Table("Rows dropped", columns, notes) if dropped else None,
    }
