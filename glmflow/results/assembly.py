"""Join what each part of an analysis adds into one summary."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from glmflow.inference.false_discoveries import with_adjusted_p
from glmflow.model.study import Tables
from glmflow.results.rankings import LAST_IN_SELECTION
from glmflow.results.summary import Summary
from glmflow.selection.stack import CASE

KEYS = (CASE, "model", "part", "term", "reduced", "full")


def of_cases(part: Tables, cases: Sequence[int]) -> Tables:
    """Number each row's case in the whole run. A frame of several cases has their places among `cases`."""

    def numbered(frames: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        return {
            name: f.assign(**{CASE: np.take(cases, f[CASE]) if CASE in f else cases[0]})
            for name, f in frames.items()
        }

    return Tables(numbered(part.tables), numbered(part.details), numbered(part.columns))


def assemble(parts: Sequence[Tables], labels: Sequence[Mapping[str, str]]) -> Summary:
    """With several cases, tables start with their `labels`, and details keep the case's number."""
    tables = _stacked(part.tables for part in parts)
    details = _stacked(part.details for part in parts)
    layers: dict[tuple[str, tuple[str, ...]], list[pd.DataFrame]] = {}
    for name, cells in (item for part in parts for item in part.columns.items()):
        layers.setdefault((name, tuple(cells.columns)), []).append(cells)
    for (name, _), frames in layers.items():
        tables[name] = _with_cells(tables[name], pd.concat(frames, ignore_index=True))
    last = [name for name in LAST_IN_SELECTION if name in tables["selection"]]
    tables["selection"] = tables["selection"][[*tables["selection"].columns.drop(last), *last]]
    if not labels[0]:
        tables, details = (
            {name: f.drop(columns=CASE) for name, f in own.items()} for own in (tables, details)
        )
        return Summary(tables, details)
    tables |= {name: with_adjusted_p(tables[name]) for name in ("terms", "anova") if name in tables}
    cases = pd.DataFrame(list(labels), dtype="str")
    return Summary(
        {name: _labelled(table, cases) for name, table in tables.items()}, details | {"cases": cases}
    )


def _stacked(groups: Iterable[Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    frames: dict[str, list[pd.DataFrame]] = {}
    for group in groups:
        for name, frame in group.items():
            frames.setdefault(name, []).append(frame)
    return {
        name: own[0] if len(own) == 1 else pd.concat(own).sort_values(CASE, kind="stable", ignore_index=True)
        for name, own in frames.items()
    }


def _labelled(table: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    own = table.drop(columns=CASE).rename(columns={name: f"`{name}`" for name in cases})
    return pd.concat([cases.take(table[CASE].to_numpy()).set_axis(table.index), own], axis=1)


def _with_cells(table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in KEYS if key in cells]
    near = np.flatnonzero(table[keys[1]].isin(cells[keys[1]].unique()))
    source = {key: row for row, key in enumerate(zip(*(cells[key].tolist() for key in keys), strict=True))}
    found = np.full(len(table), -1)
    found[near] = [
        source.get(key, -1) for key in zip(*(table[key].take(near).tolist() for key in keys), strict=True)
    ]
    for name in cells.columns.difference(keys, sort=False):
        values = pd.Series(cells[name].array.take(found, allow_fill=True), table.index)
        table[name] = values.where(found >= 0, table[name]) if name in table else values
    return table
