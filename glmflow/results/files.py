"""The files that an analysis read."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import pandas as pd

from glmflow.data.source import DataFile
from glmflow.data.table import Table
from glmflow.model.record import Record
from glmflow.results.descriptions import first_rows
from glmflow.results.privacy import private_path


@dataclass(frozen=True)
class FileRead(Record, frame="files"):
    """`key` is the spec's that names it. A join leaves `unmatched` rows of the data without a match."""

    key: str
    file: str
    sha256: str
    rows: int
    unmatched: int = 0
    unmatched_rows: str = ""  # the first of them, as a spreadsheet numbers them
    shifts: str = "[]"  # JSON: those of `SheetFile`


def files_table(inputs: Mapping[str, Table]) -> pd.DataFrame:
    """It is the same for every case."""
    return pd.DataFrame(map(asdict, _files(inputs)))


def _files(inputs: Mapping[str, Table]) -> Iterator[FileRead]:
    yield from (_read("data", file) for file in inputs["data"].stacked)
    for join in inputs["data"].joins:
        unmatched = first_rows(join.unmatched, inputs["data"].sheet_rows)
        yield _read("join", join.source, len(join.unmatched), unmatched)
    if tree := inputs["data"].tree:
        yield FileRead("tree", private_path(tree.file), tree.sha256, len(tree.tips))
    if "predict" in inputs:
        yield _read("predict", inputs["predict"].stacked[0])


def _read(key: str, file: DataFile, unmatched: int = 0, unmatched_rows: str = "") -> FileRead:
    shown = private_path(file.file)
    return FileRead(key, shown, file.sha256, len(file), unmatched, unmatched_rows, json.dumps(file.shifts))
