"""The data that the models were fitted to: each variable, and the response's figures."""

from glmflow.report import numbers
from glmflow.report.figures.data import data_figures
from glmflow.report.figures.layers import read_figures
from glmflow.report.sets import Row, records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table

MOST_VARIABLES = 60


def prepare(source: Source) -> Content | None:
    variables = source.summary.details.get("variables")
    if variables is None or variables.empty:
        return None
    rows = records(variables.head(MOST_VARIABLES))
    measured = [row for row in rows if row["mean"] is not None]
    others = [row for row in rows if row["mean"] is None]
    tables = [table(source, own) for table, own in ((_measured, measured), (_others, others)) if own]
    return {
        "tables": tables,
        "more": len(variables) - len(rows),
        "figures": [figure for figure in data_figures(source, read_figures(source)) if figure],
    }


def _measured(source: Source, rows: list[Row]) -> Table:
    headers = {"mean": "Mean", "sd": "SD", "min": "Least", "max": "Greatest"}
    columns = [Column(header, [_number(row[key]) for row in rows]) for key, header in headers.items()]
    columns.append(Column("Zeros", [numbers.count(row["zeros"]) for row in rows]))
    return _table(source, "Numeric variables", rows, columns)


def _others(source: Source, rows: list[Row]) -> Table:
    columns = [
        Column("Levels", [numbers.count(row["levels"]) for row in rows]),
        Column("Values (rows)", [row["values"] for row in rows], "prose"),
    ]
    return _table(source, "Factors and dates", rows, columns)


def _table(source: Source, label: str, rows: list[Row], columns: list[Column]) -> Table:
    names = Column("Variable", [source.label(row["variable"]) for row in rows], "name")
    if any(row["missing"] for row in rows):
        columns.append(Column("Missing", [numbers.count(row["missing"]) for row in rows]))
    return Table(label, [names, *columns])


def _number(value: float | None) -> str:
    """Whole numbers, such as years and counts, keep every digit."""
    if (
        value is not None
        and abs(value) < numbers.LARGEST_PLAIN
        and (value == int(value) or abs(value) >= 100)
    ):
        return numbers.fixed(value, 0)
    return numbers.significant(value)
