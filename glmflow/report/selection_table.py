"""The terms' columns of the wide `selection` table."""

import numpy as np
import pandas as pd

from glmflow.results.summary import Summary


def term_cells(summary: Summary, models: list[str]) -> pd.DataFrame:
    """A row for each model. An infinite or aliased coefficient is named, lest it look absent."""
    selection = summary.tables["selection"]
    names = list(selection.columns)
    terms = names[names.index("set") + 1 : names.index("df")]
    cells = selection[selection["model"].isin(models)].set_index("model")[terms].astype(object)
    coefficients = summary.tables["coefficients"]
    noted = coefficients[coefficients["note"].notna() & coefficients["model"].isin(models)]
    noted = noted[noted["part"] == "mean"]
    # A term named like one of the table's own columns is in backticks there.
    own = [f"`{term}`" if f"`{term}`" in terms else term for term in noted["term"].tolist()]
    rows, columns = (
        cells.index.get_indexer(pd.Index(noted["model"])),
        cells.columns.get_indexer(pd.Index(own)),
    )
    is_empty = np.pad(cells.isna().to_numpy(), (0, 1))  # where -1 finds a term that has no column
    for k in np.flatnonzero(is_empty[rows, columns]).tolist():
        cells.iat[rows[k], columns[k]] = noted["note"].iat[k]
    return cells
