"""Parquet files."""

import base64

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from glmflow.data.cells import Cells, tidy
from glmflow.data.typed_sources import from_arrow
from glmflow.errors import Place, refusal

MOST_CELLS = 250_000_000


def read_parquet(content: bytes, decimal: str | None, shown: str) -> pa.Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
            cause = f"the table passes the limit of {MOST_CELLS:,} cells."
            raise refusal(cause, "Save only the rows and columns that are needed.", Place(shown))
        stored = file.read(use_threads=False)
        stored.validate(full=True)
        categorical = _categoricals(file)
    except (pa.ArrowException, OSError, ValueError):
        raise refusal("the parquet file is damaged or cut short.", "Copy it again.", Place(shown)) from None
    kept = [
        (tidy(name), _as_categories(cells) if name in categorical else cells)
        for name, cells in zip(stored.column_names, stored.columns, strict=True)
        if not name.startswith("__index_level_")
    ]
    return pa.table([from_arrow(cells, decimal) for _, cells in kept], [name for name, _ in kept])


def _categoricals(file: pyarrow.parquet.ParquetFile) -> set[str]:
    """Arrow restores only the categories that are text, but the writer's notes name the others."""
    written = (file.metadata.metadata or {}).get(b"ARROW:schema")
    fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written))) if written else ()
    columns = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
    return {field.name for field in fields if pa.types.is_dictionary(field.type)} | {
        column.get("field_name") for column in columns if column.get("pandas_type") == "categorical"
    }


def _as_categories(cells: Cells) -> Cells:
    """The file does not keep the order of categories that are not text, so they are sorted."""
    if pa.types.is_dictionary(cells.type) or pa.types.is_null(cells.type) or pa.types.is_nested(cells.type):
        return cells
    levels = pc.unique(cells).drop_null().sort()
    return pa.DictionaryArray.from_arrays(pc.index_in(cells, levels).combine_chunks(), levels)
