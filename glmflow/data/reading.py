"""From a file or a DataFrame to a `Table`. A file's kind is told by its content, not by its name."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from glmflow.data.cells import Cells, tidy
from glmflow.data.delimited import read_delimited
from glmflow.data.layout import ROW_NAMES, refuse_skipping_past
from glmflow.data.sheet_rows import Body
from glmflow.data.source import DataFile
from glmflow.data.table import Table
from glmflow.data.typed_sources import cell_text, from_arrow, from_objects
from glmflow.errors import GlmflowError, Place, ReadingOption, refusal
from glmflow.spec.data_keys import Data, FileOptions
from glmflow.spec.text_files import decoded, read_bytes

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 2_000_000_000
MOST_UNPACKED_BYTES = 500_000_000
DATAFRAME = "the DataFrame"
PACKINGS: dict[str, tuple[bytes, Any]] = {  # R packs its files in any of these
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
R_SIGNATURE = re.compile(rb"RD[XAB][23]\r?\n|X\n\0\0\0|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n(?:\d{6}\r?\n){2}")
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ENCODING_MEND = (
    "Save it as UTF-8, or name its encoding under `data`. Windows most often writes `encoding: cp1252`."
)


def read_table(path: Path, options: FileOptions, shown: str) -> Table:
    return Table.of(read_file(path, options, shown))


def read_file(path: Path, options: FileOptions, shown: str, used: Collection[str] = ()) -> DataFile:
    """`used` are the columns that the spec uses, by which a workbook's sheet is found."""
    content = read_bytes(path, shown, MOST_BYTES)
    sha256 = hashlib.sha256(content).hexdigest()
    content = _unpacked(content, shown)
    delimiter = None
    if content.startswith(WORKBOOK_SIGNATURES):
        from glmflow.data.workbooks import read_workbook

        body, shown = read_workbook(content, options, shown, MOST_UNPACKED_BYTES, used)
    elif content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:1000]):
        from glmflow.data.parquet import read_parquet

        body = _without_rows(read_parquet(content, options.decimal, shown), options, shown)
    elif R_SIGNATURE.match(content):
        from glmflow.data.r_files import read_r_file

        body = _without_rows(read_r_file(content, options, shown), options, shown)
    else:
        body, delimiter = read_delimited(_utf8(content, options.encoding, shown), options, shown)
    if body.cells.column_names[:1] == [ROW_NAMES] and ROW_NAMES not in used:  # or `y ~ .` would take them
        body = body._replace(cells=body.cells.remove_column(0))
    return _data_file(body, shown, sha256, options, delimiter)


def read_new_rows(path: Path, options: Data, shown: str, data: Table, used: Collection[str] = ()) -> Table:
    """A file to predict, which another program may have saved. The data's settings only settle its doubts."""
    own = FileOptions(na=options.na)
    try:
        file = read_file(path, own, shown, used)
    except GlmflowError:
        if options.encoding is None:
            raise
        own = own.model_copy(update={"encoding": options.encoding})
        file = read_file(path, own, shown, used)
    is_written_alike = (
        options.decimal in file.marks if file.marks else file.delimiter == data.stacked[0].delimiter
    )
    if options.decimal and is_written_alike:
        file = read_file(path, own.model_copy(update={"decimal": options.decimal}), shown, used)
    return Table.of(file)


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
    return Table.of(_data_file(Body.of(cells), DATAFRAME, _digest(cells), options, None))


def _data_file(body: Body, shown: str, sha256: str, options: FileOptions, delimiter: str | None) -> DataFile:
    if not body.cells.num_rows:
        raise refusal(
            "there are no rows under the header.", "Check that it is the right table.", Place(shown)
        )
    return DataFile(body.cells, shown, sha256, options.na, options.decimal, delimiter, body.shifts)


def _without_rows(cells: pa.Table, options: FileOptions, shown: str) -> Body:
    """A table that has no lines counts its rows from the first that holds data."""
    if not options.skip_rows:
        return Body.of(cells)
    refuse_skipping_past(options.skip_rows, cells.num_rows, shown)
    keep = ~np.isin(np.arange(cells.num_rows) + 1, options.skip_rows)
    return Body(cells.filter(keep), np.flatnonzero(keep) + 1)


def _unpacked(content: bytes, shown: str) -> bytes:
    kind = next((kind for kind, (signature, _) in PACKINGS.items() if re.match(signature, content)), None)
    if kind is None:
        return content
    unpacking = PACKINGS[kind][1]
    try:
        # Seeking measures the text without holding it.
        if unpacking(io.BytesIO(content)).seek(MOST_UNPACKED_BYTES + 1) <= MOST_UNPACKED_BYTES:
            return bytes(unpacking(io.BytesIO(content)).read())
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise refusal(f"the {kind} file is damaged or cut short.", "Copy it again.", Place(shown)) from None
    cause = f"unpacked, the file passes the limit of {MOST_UNPACKED_BYTES // 10**6} MB."
    raise refusal(cause, "Unpack it, and name the unpacked file.", Place(shown))


def _utf8(content: bytes, encoding: str | None, shown: str) -> bytes:
    is_plain = encoding is None and content.isascii()  # which saves two copies of a large file
    text = content if is_plain else decoded(content, encoding, shown, ENCODING_MEND).encode(errors="replace")
    if b"\0" in text[:1000].partition(b"\n")[0]:
        mend = "Save it as CSV, xlsx or parquet. If it is UTF-16, set `encoding: utf-16-le`."
        is_wide = encoding is None and not any(text[1:20:2])
        option = ReadingOption("encoding", "utf-16-le") if is_wide else None
        raise refusal("the file is not a table of text.", mend, Place(shown), option=option)
    return text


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
