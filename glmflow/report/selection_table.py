"""The terms' columns of the wide `selection` table."""

import pandas as pd

from glmflow.report.records import CoefficientRow
from glmflow.results.summary import Summary


def term_cells(summary: Summary, models: list[str]) -> pd.DataFrame:
    """A row for each model. An infinite or aliased coefficient is named, lest it look absent."""
    selection = summary.tables["selection"]
    names = list(selection.columns)
    terms = names[names.index("set") + 1 : names.index("df")]
    cells = selection[selection["model"].isin(models)].set_index("model")[terms].astype(object)
    coefficients = summary.tables["coefficients"]
    noted = coefficients[coefficients["note"].notna() & coefficients["model"].isin(models)]
    for row in CoefficientRow.from_frame(noted[noted["part"] == "mean"]):
        # A term named like one of the table's own columns is in backticks there.
        column = f"`{row.term}`" if f"`{row.term}`" in cells else row.term
        if column in cells and pd.isna(cells.at[row.model, column]):
            cells.at[row.model, column] = row.note
    return cells
