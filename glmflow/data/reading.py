"""From a file or a DataFrame to a `Table`. A file's kind is told by its content, not by its name."""

import gzip
import hashlib
import io
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from glmflow.data.cells import Cells, tidy
from glmflow.data.delimited import read_delimited
from glmflow.data.table import Table
from glmflow.data.typed_sources import cell_text, from_arrow, from_objects
from glmflow.errors import GlmflowError, Place, refusal
from glmflow.spec.schema import Data
from glmflow.spec.text_files import decoded, read_bytes

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 2_000_000_000
MOST_UNPACKED_BYTES = 500_000_000
MOST_PARQUET_CELLS = 250_000_000
DATAFRAME = "the DataFrame"
GZIP_SIGNATURE = b"\x1f\x8b"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ENCODING_MEND = (
    "Save it as UTF-8, or name its encoding under `data`. Windows most often writes `encoding: cp1252`."
)


def read_table(path: Path, options: Data, shown: str) -> Table:
    content = read_bytes(path, shown, MOST_BYTES)
    sha256 = hashlib.sha256(content).hexdigest()
    if content.startswith(GZIP_SIGNATURE):
        content = _unpacked(content, shown)
    delimiter = None
    if content.startswith(WORKBOOK_SIGNATURES):
        from glmflow.data.workbooks import read_workbook

        cells, shown = read_workbook(content, options, shown, MOST_UNPACKED_BYTES)
    elif content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:1000]):
        cells = _read_parquet(content, options, shown)
    else:
        content = _utf8(content, options.encoding, shown)
        cells, delimiter = read_delimited(content, options.delimiter, options.header_row, shown)
    return _table(cells, shown, sha256, options, delimiter)


def read_new_rows(path: Path, options: Data, shown: str, data: Table) -> Table:
    """A file to predict, which another program may have saved. The data's settings only settle its doubts."""
    own = Data(na=options.na)
    try:
        table = read_table(path, own, shown)
    except GlmflowError:
        if options.encoding is None:
            raise
        own = own.model_copy(update={"encoding": options.encoding})
        table = read_table(path, own, shown)
    if options.decimal and table.is_written_like(data):
        return read_table(path, own.model_copy(update={"decimal": options.decimal}), shown)
    return table


def table_from_dataframe(frame: "pd.DataFrame", options: Data) -> Table:
    """Rows are counted by position. A level of the index that has a name of its own is a column."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        cause = f"`data` must be a pandas DataFrame, not a {type(frame).__name__}."
        raise refusal(cause, "Give a file's path in the spec, under `data`.")
    if frame.columns.nlevels > 1:
        raise refusal("the columns have several levels of names.", "Give each one name.", Place(DATAFRAME))
    levels = [(i, name) for i, name in enumerate(frame.index.names) if name is not None and name not in frame]
    columns = [*((name, frame.index.get_level_values(i)) for i, name in levels), *frame.items()]
    arrays = [_from_pandas(values, options.decimal) for _, values in columns]
    cells = pa.table(arrays, [tidy(cell_text(name)) for name, _ in columns])
    return _table(cells, DATAFRAME, _digest(cells), options, None)


def _table(cells: pa.Table, shown: str, sha256: str, options: Data, delimiter: str | None) -> Table:
    if not cells.num_rows:
        raise refusal(
            "there are no rows under the header.", "Check that it is the right table.", Place(shown)
        )
    return Table(cells, shown, sha256, na=options.na, decimal=options.decimal, delimiter=delimiter)


def _unpacked(content: bytes, shown: str) -> bytes:
    try:
        # Seeking measures the text without holding it.
        if gzip.GzipFile(fileobj=io.BytesIO(content)).seek(MOST_UNPACKED_BYTES + 1) <= MOST_UNPACKED_BYTES:
            return gzip.GzipFile(fileobj=io.BytesIO(content)).read()
    except (OSError, EOFError, zlib.error):
        raise refusal("the gzip file is damaged or cut short.", "Copy it again.", Place(shown)) from None
    cause = f"unpacked, the file passes the limit of {MOST_UNPACKED_BYTES // 10**6} MB."
    raise refusal(cause, "Unpack it, and name the unpacked file.", Place(shown))


def _utf8(content: bytes, encoding: str | None, shown: str) -> bytes:
    is_plain = encoding is None and content.isascii()  # which saves two copies of a large file
    text = content if is_plain else decoded(content, encoding, shown, ENCODING_MEND).encode(errors="replace")
    if b"\0" in text[:1000].partition(b"\n")[0]:
        mend = "Save it as CSV, xlsx or parquet. If it is UTF-16, set `encoding: utf-16-le`."
        raise refusal("the file is not a table of text.", mend, Place(shown))
    return text


def _read_parquet(content: bytes, options: Data, shown: str) -> pa.Table:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        if file.metadata.num_rows * file.metadata.num_columns > MOST_PARQUET_CELLS:
            cause = f"the table passes the limit of {MOST_PARQUET_CELLS:,} cells."
            raise refusal(cause, "Save only the rows and columns that are needed.", Place(shown))
        stored = file.read(use_threads=False)
        stored.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise refusal("the parquet file is damaged or cut short.", "Copy it again.", Place(shown)) from None
    kept = [i for i, name in enumerate(stored.column_names) if not name.startswith("__index_level_")]
    columns = [from_arrow(stored.column(i), options.decimal) for i in kept]
    return pa.table(columns, [tidy(stored.column_names[i]) for i in kept])


def _from_pandas(values: Any, decimal: str | None) -> Cells:
    import pandas as pd

    if isinstance(values.dtype, pd.CategoricalDtype):
        categories = values.array.categories
        is_numeric = pd.api.types.is_numeric_dtype(categories) and not pd.api.types.is_bool_dtype(categories)
        labels = pa.array(categories if is_numeric else list(map(cell_text, categories)), from_pandas=True)
        codes = values.array.codes.copy()
        return from_arrow(pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels), decimal)
    try:
        cells = pa.array(values.copy(), from_pandas=True)  # a copy, or later edits would reach the result
    except (pa.ArrowException, TypeError, OverflowError):
        cells = None
    if cells is None or isinstance(cells.type, pa.BaseExtensionType):
        pairs = zip(values, pd.isna(values), strict=True)
        return from_objects((None if missing else cell for cell, missing in pairs), decimal)
    return from_arrow(cells, decimal)


def _digest(cells: pa.Table) -> str:
    """A hash of the names and values, whatever lies in the memory behind missing ones."""
    digest = hashlib.sha256(repr(cells.column_names).encode())
    for column in cells.columns:
        if pa.types.is_floating(column.type):
            digest.update(column.fill_null(float("nan")).to_numpy().tobytes())
        else:
            encoded = column.dictionary_encode().unify_dictionaries().combine_chunks()
            digest.update(repr(encoded.dictionary.to_pylist()).encode())
            digest.update(encoded.indices.fill_null(-1).to_numpy().tobytes())
    return digest.hexdigest()
