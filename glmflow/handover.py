"""The files in which one process hands its work to another: arrays, never pickles."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from glmflow.candidates.shards import Arrays
from glmflow.data.table import Table


def save_inputs(inputs: Mapping[str, Table], folder: Path) -> None:
    folder.mkdir()
    for name, table in inputs.items():
        table.save(folder / f"{name}.arrow")


def load_inputs(folder: Path) -> dict[str, Table]:
    return {path.stem: Table.load(path) for path in sorted(folder.glob("[!.]*.arrow"))}


def save_arrays(arrays: Arrays, path: Path) -> Path:
    np.savez(path, allow_pickle=False, **arrays)
    return path


def load_arrays(path: Path) -> Arrays:
    with np.load(path) as arrays:
        return dict(arrays)
