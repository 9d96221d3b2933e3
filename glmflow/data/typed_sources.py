"""Columns that come with types, from parquet, a DataFrame or a workbook: as numbers, text or categories."""

import datetime
import math
import re
from collections.abc import Iterable
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.data.cells import Cells, to_floats
from glmflow.data.levels import EXACT_BELOW
from glmflow.data.numbers import AMBIGUOUS
from glmflow.number_text import number_label

DAY_ZERO = datetime.datetime(1899, 12, 31)  # of a spreadsheet's calendar


def from_arrow(cells: Cells, decimal: str | None) -> Cells:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        encoded = pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells
        encoded = encoded.unify_dictionaries().combine_chunks()
        labels = from_arrow(encoded.dictionary, decimal)
        if pa.types.is_floating(labels.type):
            labels = pa.array(map(number_label, to_floats(labels).tolist()), pa.string())
        return pa.DictionaryArray.from_arrays(encoded.indices, labels)
    if pa.types.is_float32(kind):
        return cells.cast(pa.string()).cast(pa.float64())  # 0.1, as its file would say, not 0.10000000149
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = cells.cast(pa.float64(), safe=False)
        is_code = pa.types.is_integer(kind) and (pc.max(pc.abs(numbers)).as_py() or 0) >= EXACT_BELOW
        return cells.cast(pa.string()) if is_code else numbers
    if pa.types.is_duration(kind):
        return pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"), from_pandas=True)
    if pa.types.is_timestamp(kind) and kind.tz:
        cells = pc.local_timestamp(cells)
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return from_objects(cells.to_pylist(), decimal)


def as_text(cells: Cells, decimal: str | None = None) -> Cells:
    """A chunked column of numbers or categories as a file would spell it."""
    if not pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    encoded = pc.dictionary_encode(cells).combine_chunks()
    labels = pa.array([cell_text(number, decimal) for number in encoded.dictionary.to_pylist()], pa.string())
    return pa.chunked_array([labels.take(encoded.indices)])


def from_objects(cells: Iterable[object], decimal: str | None) -> Cells:
    """Numbers if every cell is one or is empty; else text, to be typed as a file's would be."""
    values = [None if isinstance(cell, str) and not cell else cell for cell in cells]
    kinds = set(map(type, values))
    if (
        any(issubclass(kind, datetime.timedelta) for kind in kinds)
        or {datetime.time, datetime.datetime} <= kinds
    ):
        values = list(map(_in_days, values))
    if set(map(type, values)) <= {float, type(None)}:
        return pa.array(values, pa.float64())
    return pa.array([cell_text(cell, decimal) for cell in values], pa.string())


def _in_days(cell: object) -> object:
    """A cell of a column of durations, where a spreadsheet takes those under a day for times of day."""
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(DAY_ZERO, cell)
    if isinstance(cell, datetime.datetime) and cell.year <= 1900:
        cell = cell - DAY_ZERO
    return cell / datetime.timedelta(days=1) if isinstance(cell, datetime.timedelta) else cell


def cell_text(cell: object, decimal: str | None = None) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if isinstance(cell, Real) and not isinstance(cell, int):
        number = float(cell)
        text = "" if math.isnan(number) else repr(number).removesuffix(".0")
        padding = "0" if re.fullmatch(AMBIGUOUS, text) else ""  # so that 1.234 cannot pass for 1234
        return text.replace(".", decimal or ".") + padding
    if isinstance(cell, datetime.datetime):
        return cell.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    return "" if cell is None else str(cell)
