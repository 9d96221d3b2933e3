"""Making factors, and putting their levels in order."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.language.values import Column, Factor
from glmflow.number_text import number_label

TRUTH_LEVELS = ("FALSE", "TRUE")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def label_number(label: str) -> float | None:
    """The number that a level spells, if it spells one."""
    return float(label) if NUMBER.fullmatch(label) else None


def sort_key(label: str) -> tuple[float, str, str]:
    """Numbers by value, then words without regard to case or accents; `a` comes before `A`."""
    number = label_number(label)
    letters = label.casefold()
    if not letters.isascii():
        letters = "".join(c for c in unicodedata.normalize("NFKD", letters) if not unicodedata.combining(c))
    return math.inf if number is None else number, letters, label.swapcase()


def factor_from_labels(labels: Sequence[str], codes: Index) -> Factor:
    """The factor whose rows hold `labels[codes]`, with sorted levels. Labels may repeat; -1 is missing."""
    return with_levels(Factor(codes, tuple(labels)), sorted(dict.fromkeys(labels), key=sort_key))


def factor_from_truth(true: Mask, missing: Mask) -> Factor:
    return Factor(np.where(missing, -1, true.astype(np.intp)), TRUTH_LEVELS, logical=True)


def factor_from_numbers(numbers: Array) -> Factor:
    present = ~np.isnan(numbers)
    distinct, positions = np.unique(numbers[present], return_inverse=True)
    codes = np.full(len(numbers), -1, dtype=np.intp)
    codes[present] = positions
    labels = tuple(map(number_label, distinct.tolist()))
    return with_levels(Factor(codes, labels), list(dict.fromkeys(labels)))


def to_factor(column: Column) -> Factor:
    return column if isinstance(column, Factor) else factor_from_numbers(column)


def with_levels(factor: Factor, levels: Sequence[str]) -> Factor:
    """The same rows under other levels. A row whose level is not among them becomes missing."""
    if factor.levels == tuple(levels):
        return factor
    position = {level: code for code, level in enumerate(levels)}
    recoded = np.array([*(position.get(level, -1) for level in factor.levels), -1], dtype=np.intp)
    return Factor(recoded[factor.codes], tuple(levels), factor.logical)


def without_unused(factor: Factor) -> Factor:
    counts = np.bincount(factor.codes + 1, minlength=len(factor.levels) + 1)[1:]
    if counts.all():
        return factor
    return with_levels(factor, [factor.levels[code] for code in np.flatnonzero(counts)])


def crossed(outer: Factor, inner: Factor) -> tuple[Index, list[tuple[str, str]]]:
    """Each row's code, and the pairs of levels that occur, with `inner`'s changing fastest."""
    width = len(inner.levels)
    pairs = np.where((outer.codes < 0) | (inner.codes < 0), -1, outer.codes * width + inner.codes)
    distinct, codes = np.unique(pairs, return_inverse=True)
    present = distinct[distinct >= 0].tolist()
    levels = [(outer.levels[pair // width], inner.levels[pair % width]) for pair in present]
    return codes - (len(distinct) - len(present)), levels


def iso_labels(days: Array) -> list[str]:
    seconds = np.round(days * 86400).astype("datetime64[s]")
    written = np.datetime_as_string(seconds, unit="s" if (days % 1).any() else "D")
    return [label.replace("T", " ") for label in written.tolist()]


def cell_label(column: Column, position: int) -> str:
    """One row's value, for a message. A constant has one value for all rows."""
    position = min(position, len(column) - 1)
    if not isinstance(column, Factor):
        return "NA" if np.isnan(column[position]) else number_label(float(column[position]))
    code = column.codes[position]
    return "NA" if code < 0 else f"`{column.levels[code]}`"
