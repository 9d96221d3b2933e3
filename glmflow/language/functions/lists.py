"""Fixed lists of values, and the joining of numbers, text and true/false into one kind."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.language.factors import TRUTH_LEVELS, sort_key, to_factor, with_levels
from glmflow.language.functions.site import Site, as_numbers
from glmflow.language.syntax import Call, Expression
from glmflow.language.values import Column, Factor

LONGEST_SEQUENCE = 100_000
LISTS = ("c", ":", "seq", "(")
SEQ_PARAMETERS = ("from", "to", "by")


def is_text(column: Column) -> bool:
    return isinstance(column, Factor) and not column.logical


def unify(site: Site, columns: Sequence[Column]) -> tuple[list[Array], Factor | None]:
    """Numbers or level codes on one footing, and for codes a factor that holds their levels."""
    if not any(map(is_text, columns)) and not all(isinstance(column, Factor) for column in columns):
        return [as_numbers(column, site.call) for column in columns], None
    factors = [to_factor(column) for column in columns]
    logical = all(factor.logical for factor in factors)
    # A bare NA is true/false, and must not bring those levels into text.
    held = (factor for factor in factors if not factor.logical or (factor.codes >= 0).any())
    labels = {level for factor in held for level in factor.levels}
    levels = TRUTH_LEVELS if logical else tuple(sorted(labels, key=sort_key))
    codes = [with_levels(factor, levels).codes.astype(float) for factor in factors]
    return codes, Factor(np.zeros(0, dtype=np.intp), levels, logical)


def restore(numbers: Array, kind: Factor | None) -> Column:
    if kind is None:
        return numbers
    return Factor(np.nan_to_num(numbers, nan=-1).astype(np.intp), kind.levels, kind.logical)


def listed(site: Site, expression: Expression) -> Column:
    """The values of `c(...)`, `from:to`, `seq(from, to, by)` or one constant."""
    if not isinstance(expression, Call) or expression.function not in LISTS:
        return site.constant(expression)
    if expression.function in (":", "seq"):
        return sequence(site, expression)
    parts, kind = unify(site, [listed(site, part) for part in expression.arguments])
    return restore(np.concatenate(parts), kind)


def sequence(site: Site, call: Call) -> Array:
    given = dict(call.keywords)
    given |= zip((name for name in SEQ_PARAMETERS if name not in given), call.arguments, strict=False)
    first, last = site.number(given["from"]), site.number(given["to"])
    step = site.number(given["by"]) if "by" in given else 1.0 if last >= first else -1.0
    steps = (last - first) / step if step else np.inf
    if not 0 <= steps < LONGEST_SEQUENCE:
        raise site.refusal(f"this sequence does not reach its end in {LONGEST_SEQUENCE:,} steps.", at=call)
    values = first + step * np.arange(int(steps + 1e-10) + 1, dtype=float)
    return np.minimum(values, last) if step > 0 else np.maximum(values, last)


def listed_labels(site: Site, expression: Expression) -> list[str]:
    factor = to_factor(listed(site, expression))
    if (factor.codes < 0).any():
        raise site.refusal("NA cannot be a level or a label.", at=expression)
    return [factor.levels[code] for code in factor.codes]
