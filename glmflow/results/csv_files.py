"""Tables as CSV files that keep every digit and are safe to open in a spreadsheet."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

STARTS_A_FORMULA = r"^[\t\r\n]*[=+\-@＝＋－＠]"
HARMLESS = r"^[+-]((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?$"  # a number, or a lone sign


def write_csv(table: pd.DataFrame, path: Path) -> None:
    headers = _defused(pa.array([str(name) for name in table.columns], pa.string())).to_pylist()
    columns = [_cells(column) for _, column in table.items()]
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # without it, Excel reads the file in the system's own code page
        pyarrow.csv.write_csv(pa.table(columns, names=headers), file)


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    return _defused(pa.array(column.astype("string"), from_pandas=True))


def _defused(texts: pa.Array) -> pa.Array:
    """Put a space before text that a spreadsheet would run. Unlike an apostrophe, it reads as typed."""
    risky = pc.match_substring_regex(texts, STARTS_A_FORMULA)
    if not pc.any(risky).as_py():
        return texts
    risky = pc.and_not(risky, pc.match_substring_regex(texts, HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, " "), texts)
