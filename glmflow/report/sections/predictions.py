"""Predictions for the rows of the `predict` file: averaged, and by each model in detail."""

import pandas as pd

from glmflow.report import numbers
from glmflow.report.sets import records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, first_of
from glmflow.results.privacy import file_name

MOST_ROWS = 10
AVERAGED = "averaged"


def prepare(source: Source) -> Content | None:
    predictions = source.summary.tables.get("predictions")
    if predictions is None or predictions.empty:
        return None
    shown = []
    for group in source.sets:
        own, counts = predictions[predictions["set"] == group.number], source.averaging(group)
        averaged = counts["averaged"] if counts else 0
        names = [AVERAGED] * (averaged > 1) + source.detailed
        found = [(name, rows) for name in names if len(rows := own[own["model"] == name])]
        shown += [
            {
                "name": None if name == AVERAGED else name,
                "models": numbers.counted(averaged, "model"),
                "set": f"set {group.number}" if len(source.sets) > 1 else "",
                "open": position == 0,
                "table": _table(source, name, rows),
            }
            for position, (name, rows) in enumerate(found)
        ]
    return {"file": file_name(source.spec.predict or ""), "tables": shown}


def _table(source: Source, name: str, predictions: pd.DataFrame) -> Table:
    rows = records(predictions.head(MOST_ROWS))
    columns = [
        Column("Row", [numbers.count(row["row"]) for row in rows]),
        Column("Expected", [numbers.estimate(row) for row in rows]),
        Column(source.limits_name, [numbers.limits(row) for row in rows]),
    ]
    ends = [row[end] for row in rows for end in ("pred_low", "pred_high")]
    if any(end is not None for end in ends):
        whole = all(end is None or float(end).is_integer() for end in ends)
        texts = [numbers.fixed(end, 0) for end in ends] if whole else numbers.aligned(ends)
        columns.append(Column("A new observation", list(map(numbers.between, texts[::2], texts[1::2]))))
    notes = first_of(MOST_ROWS, len(predictions), "predictions.csv")
    if any(row["estimate"] is None for row in rows):
        notes.append(f"{numbers.DASH} The row has a missing value, or the model has no estimate for it.")
    return Table(f"Predictions of {name}", columns, notes)
