"""Files one below another, with their columns matched by name."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from glmflow.data.cells import BadCell, Cells
from glmflow.data.columns import Typed, Wanted, typed_column
from glmflow.data.source import DataFile, respelt
from glmflow.data.typed_sources import as_text
from glmflow.errors import GlmflowError, Place, refusal, some_names
from glmflow.language.values import Factor, is_missing


def aligned(files: Sequence[DataFile]) -> list[DataFile]:
    """With each name in the letter case of the first file that has it."""
    names: dict[str, None] = {}
    found: list[DataFile] = []
    for file in files:
        if twin := next((other for other in found if other.sha256 == file.sha256), None):
            cause = f"this file is a copy of {twin.file}, so its rows would count twice."
            raise refusal(cause, "Take one out of `data.path`.", Place(file.file))
        spelling = respelt(file.names, names)
        found.append(file.renamed(spelling) if spelling else file)
        names |= dict.fromkeys(found[-1].names)
    return found


def stacked_cells(files: Sequence[DataFile], name: str) -> Cells:
    """A column of all the files, empty in those that lack it."""
    _refuse_other_name(files, name)
    columns = {file: file.column(name) for file in files if name in file.names}
    if len({cells.type for cells in columns.values()}) > 1:
        columns = {file: as_text(cells, file.decimal) for file, cells in columns.items()}
    kind = next(iter(columns.values())).type
    parts = (columns[file].chunks if file in columns else [pa.nulls(len(file), kind)] for file in files)
    return pa.chunked_array([chunk for chunks in parts for chunk in chunks], kind)


def stacked_column(files: Sequence[DataFile], name: str, wanted: Wanted, shown: str) -> Typed:
    """Each file may write numbers and dates in its own way. Levels are those of all the files together."""
    if len(files) == 1:
        return files[0].typed(name, wanted, shown)
    _refuse_other_name(files, name)
    holders = [file for file in files if name in file.names]
    try:
        parts = {file: file.typed(name, wanted, shown) for file in holders}
    except GlmflowError:
        # Files that are written alike may settle one another's doubts, such as the order of day and month.
        if len({file.delimiter for file in holders}) > 1:
            raise
    else:
        filled = {file: part for file, part in parts.items() if not is_missing(part.column).all()}
        kinds = {part.is_date for part in filled.values()}
        if len(kinds) == 1 and not any(isinstance(part.column, Factor) for part in filled.values()):
            numbers = [
                filled[file].column if file in filled else np.full(len(file), np.nan) for file in files
            ]
            return Typed(np.concatenate(numbers), kinds.pop())  # type: ignore[arg-type]
        if any(pa.types.is_dictionary(file.column(name).type) for file in holders):
            wanted = wanted._replace(as_factor=True)
    try:
        return typed_column(stacked_cells(files, name), holders[0].reading(wanted))
    except BadCell as bad:
        starts = np.cumsum([0, *map(len, files)])
        number = int(np.searchsorted(starts, bad.position, side="right")) - 1
        raise files[number].bad_cell(name, shown, bad, bad.position - int(starts[number])) from None


def _refuse_other_name(files: Sequence[DataFile], name: str) -> None:
    """A file that lacks a column but has one of its own most likely calls it something else."""
    known = {other for file in files if name in file.names for other in file.names}
    for file in files:
        if own := [other for other in file.names if other not in known]:
            cause = f"this file has no column `{name}`, but has {some_names(own)}, which those with it lack."
            raise refusal(
                cause, f"Name the column `{name}` in every file, or add it empty.", Place(file.file)
            )
