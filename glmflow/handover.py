"""The files in which one process hands its work to another: arrays, never pickles."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from glmflow.candidates.shards import Arrays, by_prefix, prefixed
from glmflow.data.table import Table
from glmflow.model.study import Tables
from glmflow.stages import Outcomes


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


def save_outcomes(outcomes: Outcomes, path: Path) -> None:
    """Each frame is kept as the bytes of an Arrow file."""
    arrays: Arrays = {}
    for position, outcome in outcomes.items():
        if isinstance(outcome, Tables):
            for group, frames in vars(outcome).items():
                arrays |= prefixed(f"{position}.{group}", {name: _bytes(f) for name, f in frames.items()})
        else:
            arrays |= prefixed(position, outcome)
    save_arrays(arrays, path)


def load_outcomes(path: Path) -> Outcomes:
    outcomes: Outcomes = {}
    for prefix, arrays in by_prefix([load_arrays(path)]).items():
        position, _, group = prefix.partition(".")
        if group:
            frames = getattr(outcomes.setdefault(int(position), Tables()), group)
            frames.update({name: pd.read_feather(BytesIO(array.data)) for name, array in arrays.items()})
        else:
            outcomes[int(position)] = arrays
    return outcomes


def _bytes(frame: pd.DataFrame) -> np.ndarray:
    buffer = BytesIO()
    frame.reset_index(drop=True).to_feather(buffer)
    return np.frombuffer(buffer.getvalue(), np.uint8)
