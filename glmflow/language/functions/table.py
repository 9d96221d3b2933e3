"""Finding a call's function, matching its arguments as R does, and checking both without data.

A function's Python signature is its R signature, with dots for underscores. A keyword-only
parameter must be named, and one whose default is a bool takes TRUE or FALSE.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cache
from inspect import Parameter, signature

from glmflow.errors import Faults, GlmflowError, nearest, refusal
from glmflow.language.functions import (
    arithmetic,
    categories,
    fixed_splines,
    learnt,
    logic,
    rows,
    summaries,
    survival,
    text,
)
from glmflow.language.functions.lists import LISTS, SEQ_PARAMETERS
from glmflow.language.functions.site import Site
from glmflow.language.outcomes import Evaluated
from glmflow.language.r_functions import INSTEAD
from glmflow.language.syntax import TRUTHS, Call, Expression, Number, names_in, parts_of


def unchanged(site: Site, x: Expression, /) -> Evaluated:
    return site.scope.outcome(x)


FUNCTIONS: dict[str, Callable[..., object]] = {
    "(": unchanged,
    "I": unchanged,
    **arithmetic.FUNCTIONS,
    **logic.FUNCTIONS,
    **categories.FUNCTIONS,
    **learnt.FUNCTIONS,
    **fixed_splines.FUNCTIONS,
    **summaries.FUNCTIONS,
    **rows.FUNCTIONS,
    **survival.FUNCTIONS,
    **text.FUNCTIONS,
}
LIST_PARAMETERS = ("table", "breaks", "levels", "labels", "knots", "Boundary_knots")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
OTHER_NAMES = {"ln": "log", "average": "mean", "arcsin": "asin"}


@dataclass(frozen=True)
class Arguments:
    """A call's arguments under their Python names; `rest` are those that cannot be named."""

    rest: tuple[Expression, ...]
    named: dict[str, Expression]
    flags: dict[str, bool]


@cache
def parameters_of(function: str) -> dict[str, Parameter]:
    _, *parameters = signature(FUNCTIONS[function]).parameters.values()
    return {parameter.name.replace("_", "."): parameter for parameter in parameters}


def unknown_function(call: Call) -> GlmflowError:
    if call.function in ("c", "seq"):
        cause = f"`{call.function}(...)` is a list, which would not line up with the rows."
        return refusal(
            cause, "To test for any of several values, write `x %in% c(...)`.", excerpt=call.excerpt
        )
    if call.function == "columns":
        mend = "It belongs under `response`, or inside `rowSums` or `rowMeans` under data.derive."
        return refusal("`columns` gives several columns, where one is needed.", mend, excerpt=call.excerpt)
    if call.function == "~":
        return refusal("`~` has no meaning here.", "It belongs inside `case_when`.", excerpt=call.excerpt)
    if advice := INSTEAD.get(call.function):
        return refusal(
            f"R has a function `{call.function}`, but glmflow does not.", advice, excerpt=call.excerpt
        )
    words = sorted((name for name in FUNCTIONS if name[0].isalpha()), key=str.casefold)
    close = OTHER_NAMES.get(call.function) or nearest(call.function, words)
    mend = f"Did you mean `{close}`?" if close else f"The functions are {', '.join(words)}."
    mend += " A column's name that holds brackets needs backticks around it."
    return refusal(f"there is no function `{call.function}`.", mend, excerpt=call.excerpt)


def match_arguments(call: Call) -> Arguments:
    """Named arguments are matched first; the others fill the remaining parameters in order."""
    if call.function not in FUNCTIONS:
        raise unknown_function(call)
    parameters = parameters_of(call.function)
    given = _by_name(call)
    given |= _by_position(call, given)
    unnamed = any(p.kind in (p.VAR_POSITIONAL, p.POSITIONAL_ONLY) for p in parameters.values())
    arguments = Arguments(call.arguments if unnamed else (), {}, {})
    for name, parameter in _single_parameters(call).items():
        if name not in given:
            if parameter.default is Parameter.empty:
                raise _misused(call, f"needs its argument `{name}`.")
        elif parameter.kind is Parameter.POSITIONAL_ONLY:
            continue
        elif not isinstance(parameter.default, bool):
            arguments.named[parameter.name] = given[name]
        elif given[name] in TRUTHS:
            arguments.flags[parameter.name] = TRUTHS[given[name]]
        else:
            mend = f"Write `{name} = TRUE` or `{name} = FALSE`."
            raise _misused(call, f"needs TRUE or FALSE for `{name}`.", mend)
    return arguments


def _single_parameters(call: Call) -> dict[str, Parameter]:
    """All but R's `...`."""
    return {name: p for name, p in parameters_of(call.function).items() if p.kind is not p.VAR_POSITIONAL}


def _by_name(call: Call) -> dict[str, Expression]:
    nameable = [name for name, p in _single_parameters(call).items() if p.kind is not p.POSITIONAL_ONLY]
    comparing = "To compare two values, write `==`."
    for name, value in call.keywords:
        if name not in nameable:
            close = nearest(name, nameable)
            raise _misused(call, f"has no argument `{name}`.", f"Write `{close}`." if close else comparing)
        if name == "x" and call.function != "as.Date" and not names_in(value):
            raise _misused(call, "is given `x =`, which names its argument.", comparing)
    return dict(call.keywords)


def _by_position(call: Call, named: Container[str]) -> dict[str, Expression]:
    single = _single_parameters(call)
    free = [name for name, p in single.items() if p.kind is not p.KEYWORD_ONLY and name not in named]
    variadic = len(single) < len(parameters_of(call.function))
    if variadic and not call.arguments:
        raise _misused(call, "needs at least one argument.", "Give it one.")
    if not variadic and len(call.arguments) > len(free):
        row_wise = call.function in ("min", "max")
        mend = f"To compare values row by row, write `p{call.function}`." if row_wise else ""
        raise _misused(call, "is given too many arguments without a name.", mend)
    return dict(zip(free, call.arguments, strict=False))


def _misused(call: Call, cause: str, mend: str = "") -> GlmflowError:
    known = ", ".join(f"`{name}`" for name in _single_parameters(call))
    usual = f"Its arguments are {known}." if known else ""
    return refusal(f"`{call.function}` {cause}", mend or usual, excerpt=call.excerpt)


def check_functions(expression: Expression) -> None:
    """Refuse unknown functions and wrong arguments, which needs no data."""
    if not isinstance(expression, Call):
        return
    arguments = match_arguments(expression)
    if expression.function in COMPARISONS and logic.NA in expression.arguments:
        cause = "a comparison with NA is missing in every row."
        raise refusal(cause, "Write `is.na(x)` or `!is.na(x)`.", excerpt=expression.excerpt)
    if expression.function in COMPARISONS and any(map(is_bare_date, expression.arguments)):
        cause = "a date without quotes is a subtraction."
        raise refusal(cause, 'Write it as "2024-05-31".', excerpt=expression.excerpt)
    if expression.function == ":" and not all(map(names_in, expression.arguments)):
        cause = "`from:to` is a list, which would not line up with the rows."
        raise refusal(cause, "To test for a range, write `x %in% from:to`.", excerpt=expression.excerpt)
    faults = Faults()
    for value in arguments.rest:
        with faults.gathering():
            (check_case if expression.function == "case_when" else check_functions)(value)
    for name, value in arguments.named.items():
        with faults.gathering():
            (check_list if name in LIST_PARAMETERS else check_functions)(value)
    faults.raise_any()


def is_bare_date(expression: Expression) -> bool:
    match expression:
        case Call("-", (Call("-", (Number(year), Number(month))), Number(day))):
            return year >= 1000 and month <= 12 and day <= 31
    return False


def check_case(case: Expression) -> None:
    if not (isinstance(case, Call) and case.function == "~" and len(case.arguments) == 2):
        mend = 'Write them as in `case_when(ph < 6 ~ "acid", TRUE ~ "other")`.'
        raise refusal("each case of `case_when` must be `condition ~ value`.", mend, excerpt=case.excerpt)
    for side in case.arguments:
        check_functions(side)


def check_list(expression: Expression) -> None:
    if not isinstance(expression, Call) or expression.function not in LISTS:
        check_functions(expression)
        return
    names = {name for name, _ in expression.keywords}
    if expression.function == "seq":
        filled = [name for name in SEQ_PARAMETERS if name not in names][: len(expression.arguments)]
        complete = {"from", "to"} <= {*names, *filled} <= set(SEQ_PARAMETERS)
        if not complete or len(filled) < len(expression.arguments):
            raise refusal("`seq` takes `from`, `to` and `by`.", excerpt=expression.excerpt)
    elif names or not expression.arguments:
        raise refusal("`c` needs one or more values, without names.", excerpt=expression.excerpt)
    for part in parts_of(expression):
        check_list(part)
