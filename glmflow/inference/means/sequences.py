"""R's `seq`, among the values under `at`."""

import math
import re
from collections.abc import Iterator

from glmflow.errors import refusal
from glmflow.language.parser import parse_expression
from glmflow.language.syntax import Call, Expression, Number

ARGUMENTS = ("from", "to", "by", "length.out")
MEND = 'Write numbers, as in "seq(0, 5, 0.5)" or "seq(0, 5, length.out = 11)".'


def spelt_out(written: tuple[str, ...], most: int) -> tuple[str, ...]:
    """With each `seq(...)` replaced by its numbers."""
    return tuple(
        one
        for text in written
        for one in (_numbers(text, most) if re.match(r"\s*seq\s*\(", text) else [text])
    )


def _numbers(text: str, most: int) -> Iterator[str]:
    given = _arguments(text)
    first, last = given["from"], given["to"]
    if "length.out" in given:
        steps = math.ceil(given["length.out"]) - 1.0
        step = (last - first) / max(steps, 1)
    else:
        step = given.get("by", 1 if last >= first else -1)
        steps = (last - first) / step + 1e-10 if step else -1
    if not steps >= 0:
        raise refusal(f"`{text}` never reaches its end.", MEND)
    if steps >= most:
        raise refusal(f"`{text}` has more values than the limit of {most:,}.", "Take longer steps.")
    places = 11 - math.floor(math.log10(abs(step or 1)))  # so that three steps of 0.1 make 0.3
    return (f"{round(first + k * step, places) + 0.0:.15g}" for k in range(int(steps) + 1))


def _arguments(text: str) -> dict[str, float]:
    call = parse_expression(text)
    if isinstance(call, Call) and call.function == "seq":
        named = {"length.out" if name == "length" else name: value for name, value in call.keywords}
        free = [name for name in ARGUMENTS if name not in named]
        given = {
            name: _number(one) for name, one in (*named.items(), *zip(free, call.arguments, strict=False))
        }
        is_whole = {"from", "to"} <= set(given) < set(ARGUMENTS) and len(call.arguments) <= len(free)
        if is_whole and all(map(math.isfinite, given.values())):
            return given
    raise refusal(
        f"`{text}` needs a first number, a last one, and at most one of `by` and `length.out`.", MEND
    )


def _number(expression: Expression) -> float:
    match expression:
        case Number(value):
            return value
        case Call("-", (inner,)):
            return -_number(inner)
    return math.nan
