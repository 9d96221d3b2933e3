"""Reading all the files that a spec names."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from glmflow.data.joining import join, join_new_rows
from glmflow.data.reading import MOST_BYTES, read_file, read_new_rows, table_from_dataframe
from glmflow.data.source import of_joined_file
from glmflow.data.table import Table
from glmflow.errors import located, refusal
from glmflow.spec.column_names import file_columns
from glmflow.spec.schema import Spec

if TYPE_CHECKING:
    import pandas as pd


def read_inputs(spec: Spec, frame: "pd.DataFrame | None" = None) -> dict[str, Table]:
    """The tables "data" and, if the spec has it, "predict". `frame` takes the place of `data.path`."""
    options = spec.data
    used = [*file_columns(spec), *(ours for entry in options.join for ours in entry.by)]
    with located(spec.place("data", "path")):
        _check_total_size(spec)
        table = _stacked(spec, used) if frame is None else table_from_dataframe(frame, options)
    for number, entry in enumerate(options.join):
        with located(spec.place("data", "join", number)):
            own = entry if entry.na else entry.model_copy(update={"na": options.na})
            with of_joined_file():
                source = read_file(spec.resolve(entry.path), own, entry.path, [*entry.by.values(), *used])
            table = join(table, source, entry.by, options)
    if options.tree is not None:
        from glmflow.data.trees import read_tree

        with located(spec.place("data", "tree")):
            table = replace(table, tree=read_tree(spec.resolve(options.tree), options.tree, options.encoding))
    if spec.predict is None:
        return {"data": table}
    with located(spec.place("predict")):
        new = read_new_rows(spec.resolve(spec.predict.path), options, spec.predict.path, table, used)
        names = [
            *table.spelt_as(used).names,
            *options.rename,
            *options.derive,
            *spec.predict.keep,
            *spec.predict.coordinates,
        ]
        return {"data": table, "predict": join_new_rows(new.spelt_as(names), table, options).spelt_as(names)}


def _stacked(spec: Spec, used: Collection[str]) -> Table:
    if not spec.data.paths:
        raise refusal("the spec names no data.", "Add a line such as `data: plots.csv`.")
    return Table.of(*(read_file(spec.resolve(path), spec.data, path, used) for path in spec.data.paths))


def _check_total_size(spec: Spec) -> None:
    paths = [*spec.data.paths, *(entry.path for entry in spec.data.join)]
    files = [spec.resolve(path) for path in paths] if len(paths) > 1 else []
    if sum(file.stat().st_size for file in files if file.is_file()) > MOST_BYTES:
        cause = f"together, the files to stack and join pass the limit of {MOST_BYTES:,} bytes."
        raise refusal(cause, "Save only the rows and columns that are needed.")
