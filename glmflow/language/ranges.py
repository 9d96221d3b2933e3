"""Ranges of columns, such as `columns(Achimill:Callcusp)`, written out one column at a time."""

from collections.abc import Sequence
from dataclasses import replace

from glmflow.errors import refusal
from glmflow.language.functions.summaries import SUMMARIES
from glmflow.language.syntax import Call, Expression, Name, Text, parts_of

ROW_FUNCTIONS = ("rowSums", "rowMeans")
MOST_PARTS = 1_000_000


def is_range(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function == "columns"


def range_names(call: Call, names: Sequence[str]) -> list[str]:
    """The columns of `columns(a:f, k)`. `names` are all the table's, in order, and hold those written."""
    chosen: list[str] = []
    for part in call.arguments:
        match part:
            case Name(name) | Text(name) if name in names:
                chosen.append(name)
            case Call(":", (Name(first), Name(last))) if first in names and last in names:
                start, end = sorted((names.index(first), names.index(last)))
                chosen += names[start : end + 1]
            case _:
                break
    else:
        if chosen and not call.keywords:
            return list(dict.fromkeys(chosen))
    mend = "Write it as `columns(first:last)`, or `columns(a, b, first:last)`."
    raise refusal("`columns` takes the names of columns.", mend, excerpt=call.excerpt)


def written_out(expression: Expression, names: Sequence[str]) -> Expression:
    """`rowSums(columns(a:c) > 0)` as `rowSums(a > 0, b > 0, c > 0)`, and likewise with `cbind`."""
    if not isinstance(expression, Call):
        return expression
    if expression.function in ROW_FUNCTIONS:
        arguments = [one for part in expression.arguments for one in _for_each_column(part, names)]
        return replace(expression, arguments=tuple(arguments))
    return _with_parts(expression, [written_out(part, names) for part in parts_of(expression)])


def _for_each_column(expression: Expression, names: Sequence[str]) -> list[Expression]:
    if not isinstance(expression, Call) or expression.function in ROW_FUNCTIONS:
        return [written_out(expression, names)]
    if is_range(expression):
        return [Name(name, excerpt=expression.excerpt) for name in range_names(expression, names)]
    parts = [_for_each_column(part, names) for part in parts_of(expression)]
    if expression.function == "cbind":
        return [one for part in parts for one in part]
    widths = {len(part) for part in parts} - {1}
    if len(widths) > 1:
        cause = "these ranges differ in their number of columns."
        raise refusal(cause, "Make them match, column for column.", excerpt=expression.excerpt)
    if widths and expression.function in SUMMARIES:
        cause = f"`{expression.function}` of a range could mean that of each column, or of them all."
        raise refusal(
            cause, "Work it out for named columns, or write the number.", excerpt=expression.excerpt
        )
    width = max(widths, default=1)
    if width * sum(_size(part[0]) for part in parts) > MOST_PARTS:
        cause = f"with its ranges written out, this passes the limit of {MOST_PARTS:,} names and operations."
        raise refusal(
            cause, "Give an inner `rowSums` a line of its own under data.derive.", excerpt=expression.excerpt
        )
    return [_with_parts(expression, [part[i % len(part)] for part in parts]) for i in range(width)]


def _with_parts(call: Call, parts: Sequence[Expression]) -> Call:
    count = len(call.arguments)
    keywords = zip((name for name, _ in call.keywords), parts[count:], strict=True)
    return replace(call, arguments=tuple(parts[:count]), keywords=tuple(keywords))


def _size(expression: Expression) -> int:
    return 1 + sum(map(_size, parts_of(expression)))
