"""The data that the models were fitted to: each variable, and the response's figures."""

from dataclasses import dataclass

from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.figures.data import draw_data
from glmflow.report.figures.stored import stored_figures
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source

MOST_VARIABLES = 60


@dataclass(frozen=True)
class VariableRow(Record, frame="data_variables"):
    """A factor has `levels` and `values`, a date has `values`, and any other number has the rest."""

    variable: str
    missing: int
    values: str
    levels: float | None
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None
    zeros: float | None

    @property
    def shown(self) -> dict[str, str]:
        """Its statistics as text."""
        statistics = {"mean": self.mean, "sd": self.sd, "min": self.min, "max": self.max}
        return {name: _number(value) for name, value in statistics.items()}


@dataclass(frozen=True)
class DataContent:
    """`labels` has the words for each variable. The tables leave out `more` variables."""

    numeric: list[VariableRow]
    others: list[VariableRow]
    labels: dict[str, object]
    more: int
    figures: list[Figure]


def prepare(source: Source) -> DataContent | None:
    rows = source.read(VariableRow, most=MOST_VARIABLES)
    stored = stored_figures(source)
    if not rows or stored is None:
        return None
    return DataContent(
        numeric=[row for row in rows if row.mean is not None],
        others=[row for row in rows if row.mean is None],
        labels={row.variable: source.label(row.variable) for row in rows},
        more=source.count(VariableRow) - len(rows),
        figures=draw_data(source, stored.data) if stored.data else [],
    )


def _number(value: float | None) -> str:
    """Whole numbers, such as years and counts, keep every digit."""
    if value is None or abs(value) >= numbers.LARGEST_PLAIN:
        return numbers.significant(value)
    return numbers.fixed(value, 0) if value == int(value) or abs(value) >= 100 else numbers.significant(value)
