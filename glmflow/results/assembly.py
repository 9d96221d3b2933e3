"""Join what each part of an analysis adds into one summary."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from glmflow.inference.study import Tables
from glmflow.results.summary import Summary

KEYS = ("model", "part", "term", "reduced", "full")


def assemble(parts: Sequence[Tables]) -> Summary:
    tables = _stacked(part.tables for part in parts)
    for part in parts:
        for name, cells in part.columns.items():
            tables[name] = _with_cells(tables[name], cells)
    return Summary(tables, _stacked(part.details for part in parts))


def stack_cases(labelled: Sequence[tuple[Mapping[str, str], Summary]]) -> Summary:
    """One summary, in which each table starts with the `group` or `response` that its rows belong to."""

    def joined(frames: Sequence[Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
        stacked = _stacked(frames)
        for name, table in stacked.items():
            counts = [len(own.get(name, ())) for own in frames]
            for position, key in enumerate(labelled[0][0]):
                if key in table:
                    table.rename(columns={key: f"own_{key}"}, inplace=True)
                table.insert(
                    position,
                    key,
                    pd.Series(np.repeat([labels[key] for labels, _ in labelled], counts), table.index, "str"),
                )
        return stacked

    summaries = [summary for _, summary in labelled]
    return Summary(joined([one.tables for one in summaries]), joined([one.details for one in summaries]))


def _stacked(groups: Iterable[Mapping[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    frames: dict[str, list[pd.DataFrame]] = {}
    for group in groups:
        for name, frame in group.items():
            frames.setdefault(name, []).append(frame)
    return {
        name: own[0] if len(own) == 1 else pd.concat(own, ignore_index=True) for name, own in frames.items()
    }


def _with_cells(table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in KEYS if key in cells]
    near = np.flatnonzero(table[keys[0]].isin(cells[keys[0]].unique()))
    source = {key: row for row, key in enumerate(zip(*(cells[key].tolist() for key in keys), strict=True))}
    found = np.full(len(table), -1)
    found[near] = [
        source.get(key, -1)
        for key in zip(*(table[key].array.take(near).tolist() for key in keys), strict=True)
    ]
    for name in cells.columns.difference(keys, sort=False):
        values = pd.Series(cells[name].array.take(found, allow_fill=True), table.index)
        table[name] = values.where(found >= 0, table[name]) if name in table else values
    return table
