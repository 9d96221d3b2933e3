"""From a column's distinct cells to the levels of a factor."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.data.cells import BadCell, quoted
from glmflow.data.numbers import is_number
from glmflow.language.factors import TRUTH_LEVELS, factor_from_labels, label_number, with_levels
from glmflow.language.values import Factor
from glmflow.number_text import number_label

EXACT_BELOW = 1e15  # longer numbers, such as tag codes, would lose digits as labels


def factor_with_levels(
    written: Sequence[str],
    values: Sequence[str] | None,
    codes: Index,
    declared: Sequence[str],
    any_case: bool = False,
) -> Factor:
    """`written` are the distinct cells; `values` are the same in one spelling, if numbers or dates."""
    if values is None and written and all(label.upper() in TRUTH_LEVELS for label in written):
        return _logical(written, codes, declared)
    by_value = {_spelling(level): level for level in reversed(declared)}
    exact = set(declared)
    labels = [
        cell if cell in exact else by_value.get(value, value)
        for cell, value in zip(written, written if values is None else values, strict=True)
    ]
    if not declared:
        _refuse_lookalikes(written, labels, any_case)
    factor = factor_from_labels(labels, codes)
    return with_levels(factor, list(dict.fromkeys((*declared, *factor.levels))))


def number_labels(written: Sequence[str], numbers: Array) -> list[str]:
    pairs = zip(written, numbers.tolist(), strict=True)
    return [number_label(number) if abs(number) < EXACT_BELOW else cell for cell, number in pairs]


def _spelling(level: str) -> str:
    number = label_number(level)
    return level if number is None or abs(number) >= EXACT_BELOW else number_label(number)


def _logical(written: Sequence[str], codes: Index, declared: Sequence[str]) -> Factor:
    first = (level.upper() if level.upper() in TRUTH_LEVELS else level for level in declared)
    levels = tuple(dict.fromkeys((*first, *TRUTH_LEVELS)))
    recoded = np.array([*(levels.index(cell.upper()) for cell in written), -1], dtype=np.intp)
    return Factor(recoded[codes], levels, logical=levels == TRUTH_LEVELS)


def folded_label(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().removesuffix(".").split())


def _refuse_lookalikes(written: Sequence[str], labels: Sequence[str], any_case: bool) -> None:
    """`Male` and `male` are most likely one level, and plots `1.1` and `1.10` most likely two."""
    seen: dict[str, str] = {}
    for position, (cell, label) in enumerate(zip(written, labels, strict=True)):
        other = seen.setdefault(folded_label(label), cell)
        if other == cell or (any_case and other.lower() == cell.lower()):
            continue
        if folded_label(other) == folded_label(cell):
            why = f"and also {quoted(other)}, which differs only in case, spacing or a full stop"
        elif is_number(cell) and not (label.isdigit() and cell.lstrip("0") != other.lstrip("0")):
            why = f"and also {quoted(other)}, which is the same number"
        else:
            continue  # 2 and 2.0, or one date in two notations
        mend = "Spell them alike or, if they are different levels, list all levels under `data.factors`."
        raise BadCell(position, why, mend)
