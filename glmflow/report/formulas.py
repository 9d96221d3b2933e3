"""What the report reads from the formulas of fitted models."""

from functools import lru_cache

import pandas as pd

from glmflow.language.parser import parse_formula
from glmflow.language.terms import Terms, expand
from glmflow.report.sets import records
from glmflow.results.summary import Summary
from glmflow.terms.design import INTERCEPT as INTERCEPT

DOT = "…"  # stands for the columns of `.`, which only the tables know


@lru_cache(maxsize=256)
def terms_of(formula: str) -> Terms:
    return expand(parse_formula(formula).right, [DOT])


def term_columns(summary: Summary) -> list[str]:
    """The columns of the selection table that are the intercept, a term or an offset."""
    names = list(summary.tables["selection"].columns)
    return names[names.index("set") + 1 : names.index("df")]


def term_cells(summary: Summary, models: list[str]) -> pd.DataFrame:
    """Those columns, by model. An infinite or aliased coefficient is named, lest it look absent."""
    selection, coefficients = summary.tables["selection"], summary.tables["coefficients"]
    cells = (
        selection[selection["model"].isin(models)].set_index("model")[term_columns(summary)].astype(object)
    )
    noted = coefficients[coefficients["note"].notna() & coefficients["model"].isin(models)]
    for row in records(noted[noted["part"] == "mean"]):
        column = f"`{row['term']}`" if f"`{row['term']}`" in cells else row["term"]
        if column in cells and pd.isna(cells.at[row["model"], column]):
            cells.at[row["model"], column] = row["note"]
    return cells
