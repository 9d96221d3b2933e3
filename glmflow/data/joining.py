"""Left joins, which add columns and never rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from glmflow.arrays import Index
from glmflow.data.cells import Cells, quoted
from glmflow.data.columns import Wanted
from glmflow.data.keys import KeyCodes, key_codes
from glmflow.data.layout import ROW_NAMES
from glmflow.data.source import DataFile, respelt
from glmflow.data.table import Table
from glmflow.data.typed_sources import cell_text
from glmflow.errors import Place, nearest, refusal, some_names
from glmflow.spec.data_keys import Data


def join(table: Table, source: DataFile, by: Mapping[str, str], options: Data) -> Table:
    """`by` has the key's columns, as ours: theirs."""
    table = table.spelt_as(by)
    source = source.renamed(respelt(source.names, by.values()))
    for ours, theirs in by.items():
        _require_key(ours, table.names, table.file)
        _require_key(theirs, list(source.names), source.file)
    matches = _matches(table, source, by, options)
    if (matches < 0).all():
        ours_first = _key([table.cells(name) for name in by], list(by), 0)
        theirs_first = _key([source.column(name) for name in by.values()], list(by.values()), 0)
        cause = f"no row of {table.file} has a match in {source.file}."
        raise refusal(
            cause,
            f"Spell the keys alike. In the first row of one {ours_first}; of the other, {theirs_first}.",
        )
    return table.joined(source, matches, (name for name in source.names if name not in by.values()))


def join_new_rows(table: Table, data: Table, options: Data) -> Table:
    """New rows go through each join whose key they hold, and keep the columns that they have."""
    for entry, joined in zip(options.join, data.joins, strict=True):
        held = {old: new for new, old in options.rename.items() if new in table.names}
        held |= {name: name for name in table.names}
        if held.keys() >= entry.by.keys():
            by = {held[ours]: theirs for ours, theirs in entry.by.items()}
            taken = {name.casefold() for name in (*held, *by.values())}
            added = [name for name in joined.source.names if name.casefold() not in taken]
            table = table.joined(joined.source, _matches(table, joined.source, by, options), added)
    return table


def _require_key(name: str, names: Sequence[str], file: str) -> None:
    if name not in names:
        close = nearest(name, names)
        mend = f"Its columns are {some_names(names)}." if close is None else f"Did you mean `{close}`?"
        if close is None and name != ROW_NAMES:
            mend += f" A first column that has no name, as R writes it, is `{ROW_NAMES}`."
        raise refusal(
            f"the join is by `{name}`, but {file} has no such column.",
            f"{mend} Joins come before `rename`. Where the names differ, write `by: {{ours: theirs}}`.",
        )


def _matches(table: Table, source: DataFile, by: Mapping[str, str], options: Data) -> Index:
    """Each row's position in `source`, or -1. A missing key matches nothing."""
    missing_words = [*source.reading(Wanted()).missing_words, *options.na]
    new_names = {old: new for new, old in options.rename.items()}
    keys = np.zeros(len(table) + len(source), dtype=np.intp)
    for number, (ours, theirs) in enumerate(by.items()):
        codes = key_codes(table.cells(ours), source.column(theirs), missing_words)
        if not options.factors.get(new_names.get(ours, ours)):
            _refuse_lookalikes(codes, theirs, source.file, table.file)
        own = np.concatenate([codes.ours, codes.theirs])
        keys = np.where((keys < 0) | (own < 0), -1, keys * len(codes.labels) + own)
        if number:
            keys = np.where(keys < 0, -1, pd.factorize(keys)[0])
    ours_keys, theirs_keys = keys[: len(table)], keys[len(table) :]
    keyed = np.flatnonzero(theirs_keys >= 0)
    positions = np.full(keys.max() + 2, -1)  # the last stays -1, for missing keys
    positions[theirs_keys[keyed]] = keyed
    repeated = keyed[positions[theirs_keys[keyed]] != keyed]
    if len(repeated):
        first = int(repeated[0])
        key = _key([source.column(name) for name in by.values()], list(by.values()), first)
        raise refusal(
            f"{key} both here and in row {positions[theirs_keys[first]] + 1}, so the join would repeat rows.",
            "Keep one row for each key, or add the column that tells them apart to `by`.",
            Place(source.file, row=first + 1),
        )
    return positions[ours_keys]


def _key(columns: Sequence[Cells], names: Sequence[str], position: int) -> str:
    cells = (cell_text(column[position].as_py()) or "NA" for column in columns)
    return " and ".join(f"`{name}` is {quoted(cell)}" for name, cell in zip(names, cells, strict=True))


def _refuse_lookalikes(codes: KeyCodes, name: str, theirs: str, ours: str) -> None:
    if twins := codes.lookalikes():
        other, own = twins
        holder = ours if (codes.ours == other).any() else theirs
        raise refusal(
            f"`{name}` is {quoted(codes.labels[own].as_py())}, but {holder} has "
            f"{quoted(codes.labels[other].as_py())}, which differs only in case, spacing or a full stop.",
            "Spell them alike or, if they are different keys, list all levels under `data.factors`.",
            Place(theirs, row=int(np.argmax(codes.theirs == own)) + 1),
        )
