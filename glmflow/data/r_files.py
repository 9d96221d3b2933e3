"""R's own data files. The `rdata` library only parses them, so no function or promise in one can run."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RObject, RObjectType, parse_data

from glmflow.data.cells import Cells, tidy
from glmflow.data.typed_sources import from_arrow
from glmflow.errors import Place, ReadingOption, refusal, some_names
from glmflow.number_text import number_label
from glmflow.spec.data_keys import FileOptions

MOST_BYTES = 200_000_000
MOST_TEXTS = 2_000_000  # the parser makes a Python object of each
MOST_SEQUENCE_VALUES = 50_000_000  # R saves `1:n` as three numbers
MEND = "Save the data frame alone with `saveRDS`, or as CSV or parquet."
TOO_LARGE = "Save the data frame as CSV or parquet, which can be far larger."
# What stands before a text that is ASCII, UTF-8, Latin-1 or missing.
TEXT_HEADS = (b"\0\x04\0\x09", b"\0\0\x80\x09\0\0", b"\0\0\x40\x09\0\0", b"\0\0\0\x09\xff\xff\xff\xff")


def read_r_file(content: bytes, options: FileOptions, file: str) -> pa.Table:
    if len(content) > MOST_BYTES:
        raise refusal(
            f"unpacked, the R file passes the limit of {MOST_BYTES // 10**6} MB.", TOO_LARGE, Place(file)
        )
    if sum(map(content.count, TEXT_HEADS)) > MOST_TEXTS:
        raise refusal(f"the R file passes the limit of {MOST_TEXTS:,} cells of text.", TOO_LARGE, Place(file))
    try:
        with warnings.catch_warnings(action="ignore"):  # of a file's extension, which we do not go by
            parsed = parse_data(content, altrep_constructor_dict=_compact_forms(file))
        reader = FrameReader(options.encoding or parsed.extra.encoding or "utf-8", options.decimal)
        objects = reader.pairs(parsed.object) if content.startswith(b"RD") else {"": parsed.object}
        frames = {name: one for name, one in objects.items() if "data.frame" in reader.classes(one)}
        return reader.table(_chosen(frames, options.sheet, file))
    except UnicodeDecodeError as error:
        cause = f"the R file holds text that is not {error.encoding.upper()}."
        mend = "Name its encoding under `data`. Windows most often writes `encoding: cp1252`."
        raise refusal(cause, mend, Place(file), option=ReadingOption("encoding", "cp1252")) from None
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ):
        cause = "the R file is damaged, or holds an object that cannot be read."
        raise refusal(cause, MEND, Place(file)) from None


def _compact_forms(file: str) -> dict[bytes, Any]:
    """How to write out the vectors that R saves in short."""
    lengths = []

    def sequence(kind: bytes, state: RObject) -> Any:
        lengths.append(abs(state.value[0]))
        if not sum(lengths) <= MOST_SEQUENCE_VALUES:
            cause = f"the R file passes the limit of {MOST_SEQUENCE_VALUES:,} values in sequences."
            raise refusal(cause, TOO_LARGE, Place(file))
        return DEFAULT_ALTREP_MAP[kind](state)

    def numbers_as_text(state: RObject) -> Any:
        """They stay numbers, since the library would spell NA as a word."""
        return replace(state.value[0].info, attributes=False), state.value[0].value

    sequences = {kind: partial(sequence, kind) for kind in (b"compact_intseq", b"compact_realseq")}
    return {**DEFAULT_ALTREP_MAP, **sequences, b"deferred_string": numbers_as_text}


def _chosen(frames: dict[str, RObject], wanted: str | None, file: str) -> RObject:
    if not frames:
        raise refusal("the R file holds no data frame.", MEND, Place(file))
    if len(frames) == 1 and (wanted is None or "" in frames):
        return next(iter(frames.values()))
    if wanted not in frames:
        held = "several data frames" if wanted is None else f"no data frame `{wanted}`"
        mend = f"Name one under `data.sheet`: {some_names(list(frames))}."
        option = ReadingOption("sheet", next(iter(frames)))
        raise refusal(f"the R file holds {held}.", mend, Place(file), option=option)
    return frames[wanted]


class FrameReader:
    """From R's objects to cells. `encoding` is that of the text that R has not marked."""

    def __init__(self, encoding: str, decimal: str | None) -> None:
        self.encoding = encoding
        self.decimal = decimal

    def text(self, cell: RObject) -> str | None:
        flags = cell.info.gp
        encoding = (
            "utf-8" if flags & CharFlags.UTF8 else "cp1252" if flags & CharFlags.LATIN1 else self.encoding
        )
        return None if cell.value is None else str(cell.value, encoding)

    def texts(self, vector: RObject | None) -> list[str | None]:
        if vector is None:
            return []
        if vector.info.type in (RObjectType.INT, RObjectType.REAL):
            return [number_label(float(number)) for number in vector.value]
        return list(map(self.text, vector.value)) if vector.info.type is RObjectType.STR else []

    def pairs(self, chain: RObject | None) -> dict[str, RObject]:
        """The entries of a pairlist, by name."""
        return {
            self.text((link.tag.referenced_object or link.tag).value) or "": link.value[0]
            for link in _links(chain)
            if link.tag
        }

    def classes(self, one: RObject) -> list[str | None]:
        return self.texts(self.pairs(one.attributes).get("class"))

    def table(self, frame: RObject) -> pa.Table:
        """Lists and matrices of several columns are left out, as no term could use them."""
        names = self.texts(self.pairs(frame.attributes).get("names"))
        named = [(tidy(name or ""), self.cells(one)) for name, one in zip(names, frame.value, strict=True)]
        kept = [
            (name, from_arrow(cells, self.decimal)) for name, cells in named if name and cells is not None
        ]
        return pa.table([cells for _, cells in kept], [name for name, _ in kept])

    def cells(self, column: RObject) -> Cells | None:
        attributes = self.pairs(column.attributes)
        classes = self.classes(column)
        if "dim" in attributes and np.prod(attributes["dim"].value[1:]) != 1:
            return None
        if column.info.type is RObjectType.STR:
            return pa.array(self.texts(column), pa.string())
        if column.info.type not in (RObjectType.LGL, RObjectType.INT, RObjectType.REAL):
            return None
        values = np.ma.getdata(column.value)
        missing = np.ma.getmaskarray(column.value) | np.isnan(values)
        if "factor" in classes:
            levels = pa.array([level or "" for level in self.texts(attributes["levels"])], pa.string())
            return pa.DictionaryArray.from_arrays(pa.array(values - 1, mask=missing), levels)
        if "integer64" in classes:
            whole = values.view(np.int64)
            return pa.array(whole, mask=whole == np.iinfo(np.int64).min)
        if "Date" in classes or "POSIXct" in classes:
            return self.moments(values, missing | np.isinf(values), attributes, "Date" in classes)
        return pa.array(values, mask=missing)

    def moments(self, values: Any, missing: Any, attributes: dict[str, RObject], are_days: bool) -> Cells:
        values = np.where(missing, 0, values)
        if are_days:
            return pa.array(np.floor(values).astype(np.int32), pa.date32(), mask=missing)
        zone = next(iter(self.texts(attributes.get("tzone"))), None) or ""
        kind = pa.timestamp("ms", zone if zone in available_timezones() else None)
        return pa.array(np.round(values * 1000).astype(np.int64), kind, mask=missing)


def _links(chain: RObject | None) -> Iterator[RObject]:
    while chain is not None and chain.info.type is RObjectType.LIST:
        yield chain
        chain = chain.value[1]
