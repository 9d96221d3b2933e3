"""Figures' records as one plain frame, which a summary stores as an Arrow file, and back again.

Each row holds a `number` or a `text` of one `field`, such as `residuals.0.qq.expected`. A vector takes a
row for each element. `None` and what is empty take none.
"""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import pairwise
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.checks.figures.records import CheckFigures

_field_types = cache(get_type_hints)


class _Leaf(NamedTuple):
    field: str
    numbers: Array
    text: str = ""


def to_frame(figures: CheckFigures) -> pd.DataFrame:
    leaves = list(_leaves(figures, ()))
    owners = np.repeat(np.arange(len(leaves)), [len(leaf.numbers) for leaf in leaves])
    columns = {
        "field": pd.array([leaf.field for leaf in leaves], dtype="str").take(owners),
        "number": np.concatenate([leaf.numbers for leaf in leaves]),
        "text": pd.array([leaf.text for leaf in leaves], dtype="str").take(owners),
    }
    return pd.DataFrame(columns, copy=False)


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[_Leaf]:
    if is_dataclass(value):
        for field in fields(value):
            yield from _leaves(getattr(value, field.name), (*path, field.name))
    elif isinstance(value, tuple):
        for position, item in enumerate(value):
            yield from _leaves(item, (*path, str(position)))
    elif isinstance(value, str):
        yield _Leaf(".".join(path), np.full(1, np.nan), value)
    elif value is not None:
        yield _Leaf(".".join(path), np.array(value, float, ndmin=1))


def from_frame(frame: pd.DataFrame) -> CheckFigures:
    codes, paths = pd.factorize(frame["field"])
    edges = np.searchsorted(codes, np.arange(len(paths) + 1))
    numbers = frame["number"].to_numpy()
    texts = frame["text"].take(edges[:-1]).tolist()
    tree: dict[str, Any] = {}
    for path, text, (start, stop) in zip(paths.tolist(), texts, pairwise(edges), strict=True):
        *parents, name = path.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = _Leaf(path, numbers[start:stop], text)
    figures: CheckFigures = _built(CheckFigures, tree)
    return figures


def _built(kind: Any, node: Any) -> Any:
    """A value of the type `kind` from a branch or a leaf. `node` is None where nothing was stored."""
    if kind == Array:
        return np.zeros(0) if node is None else node.numbers
    if isinstance(kind, UnionType):
        return None if node is None else _built(get_args(kind)[0], node)
    if get_origin(kind) is tuple:
        return tuple(_built(get_args(kind)[0], item) for item in (node or {}).values())
    if kind is str:
        return node.text
    if kind in (bool, int, float):
        return kind(node.numbers[0])
    return kind(**{name: _built(own, node.get(name)) for name, own in _field_types(kind).items()})
