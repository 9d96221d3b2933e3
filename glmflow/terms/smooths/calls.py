"""The arguments of `s()`, `te()` and `ti()`, checked before any row is looked at."""

from dataclasses import dataclass, replace
from math import inf, prod

from glmflow.errors import refusal
from glmflow.language.deparse import deparse
from glmflow.language.keywords import checked_keywords
from glmflow.language.syntax import TRUTHS, Call, Expression, Logical, Name, Number, Text, names_in
from glmflow.terms.smooths.registry import BASES, DEFAULT_BASIS, DEFAULT_MARGIN
from glmflow.terms.smooths.spline_basis import SplineBasis

ARGUMENTS = ("k", "bs", "by", "fx", "period")
DEFAULT_K = {1: 10, 2: 30}  # by the number of variables, as in mgcv
MARGIN_K = 5
MOST_MARGINS = 3
MOST_K = 500
EACH_GROUP = "fs"


@dataclass(frozen=True)
class MarginCall:
    """One spline of a smooth: `s()` has one, and a tensor product one for each variable."""

    covariates: tuple[Expression, ...]
    basis: SplineBasis
    k: int

    @property
    def least_k(self) -> int:
        return self.basis.least_k + len(self.covariates) - 1


@dataclass(frozen=True)
class SmoothCall:
    """A `fixed` smooth has no penalty. One with a `group` has a curve for each of its levels."""

    function: str
    margins: tuple[MarginCall, ...]
    by: Expression | None
    fixed: bool
    group: Expression | None = None

    @property
    def is_tensor(self) -> bool:
        return self.function != "s"

    @property
    def is_interaction(self) -> bool:
        """Whether it leaves out the curves of its single variables."""
        return self.function == "ti" and len(self.margins) > 1

    @property
    def covariates(self) -> tuple[Expression, ...]:
        """The numbers along which it bends."""
        return tuple(covariate for margin in self.margins for covariate in margin.covariates)

    @property
    def arguments(self) -> tuple[Expression, ...]:
        return self.covariates if self.group is None else (*self.covariates, self.group)

    @property
    def k(self) -> int:
        return prod(margin.k for margin in self.margins)

    @property
    def kind(self) -> str:
        """As written in `bs`, or a tensor product's function."""
        if self.is_tensor:
            return self.function
        return self.margins[0].basis.name if self.group is None else EACH_GROUP

    @property
    def label(self) -> str:
        return f"{self.function}({','.join(map(deparse, self.arguments))})"


def read_call(call: Call) -> SmoothCall:
    given = checked_keywords(call, ARGUMENTS, "It takes `k`, `bs`, `by`, `fx` and `period`.")
    _check_columns(call)
    by = given.get("by", Logical(None))
    if by != Logical(None) and not names_in(by):
        raise refusal("`by` takes a column.", "Write its name without quotes.", excerpt=by.excerpt)
    fixed = _truth(given.get("fx", Logical(False)))
    read = SmoothCall(call.function, (), by=by if names_in(by) else None, fixed=fixed)
    if read.is_tensor:
        read = replace(read, margins=_tensor_margins(call, given))
    elif given.get("bs") == Text(EACH_GROUP):
        read = replace(read, margins=(_group_margin(call, read),), group=call.arguments[1])
    else:
        read = replace(read, margins=(_single_margin(call, given),))
    if "period" in given:
        read = replace(read, margins=_with_periods(read.margins, given["period"]))
    return _with_sizes(read, given["k"]) if "k" in given else read


def with_sizes(call: Call, sizes: list[int]) -> Call:
    """`call` as it was written, but with these values of `k`, one for each margin."""
    numbers = tuple(Number(size) for size in sizes)
    k = numbers[0] if len(set(sizes)) == 1 else Call("c", numbers)
    return Call(
        call.function, call.arguments, (("k", k), *(pair for pair in call.keywords if pair[0] != "k"))
    )


def _check_columns(call: Call) -> None:
    for argument in call.arguments:
        if not names_in(argument) or argument == Name("."):
            mend = f"Write columns without quotes, and name any setting, as in `{call.function}(x, k = 5)`."
            raise refusal(f"`{deparse(argument)}` is not a column to smooth.", mend, excerpt=argument.excerpt)


def _has_distinct(call: Call, fewest: int, most: int) -> bool:
    return fewest <= len(set(call.arguments)) == len(call.arguments) <= most


def _single_margin(call: Call, given: dict[str, Expression]) -> MarginCall:
    if not _has_distinct(call, 1, len(DEFAULT_K)):
        mend = "Write it as in `s(x)` or `s(east, north)`. `te()` takes three."
        raise refusal("`s()` takes one variable, or two different ones.", mend, excerpt=call.excerpt)
    others = f', "{EACH_GROUP}" (a curve for each group) or "re" (random effect)'
    basis = _basis(given["bs"], others) if "bs" in given else DEFAULT_BASIS
    if len(call.arguments) > basis.most_variables:
        mend = "Leave `bs` out, for a thin-plate surface, or write `te()` in place of `s()`."
        raise refusal(f'`bs = "{basis.name}"` takes one variable.', mend, excerpt=given["bs"].excerpt)
    return MarginCall(call.arguments, basis, DEFAULT_K[len(call.arguments)])


def _group_margin(call: Call, read: SmoothCall) -> MarginCall:
    if not _has_distinct(call, 2, 2) or read.by is not None or read.fixed:
        cause = f'`bs = "{EACH_GROUP}"` takes one number and then one factor, and no `by` or `fx`.'
        raise refusal(cause, f'Write it as in `s(day, animal, bs = "{EACH_GROUP}")`.', excerpt=call.excerpt)
    return MarginCall(call.arguments[:1], DEFAULT_BASIS, DEFAULT_K[1])


def _tensor_margins(call: Call, given: dict[str, Expression]) -> tuple[MarginCall, ...]:
    if not _has_distinct(call, 1, MOST_MARGINS):
        cause = f"`{call.function}()` takes from one to {MOST_MARGINS} different variables."
        raise refusal(cause, f"Write it as in `{call.function}(x, z)`.", excerpt=call.excerpt)
    written = _each(given.get("bs", Text(DEFAULT_MARGIN.name)), "bs", len(call.arguments))
    return tuple(
        MarginCall((covariate,), _basis(basis), MARGIN_K)
        for covariate, basis in zip(call.arguments, written, strict=True)
    )


def _each(written: Expression, name: str, count: int) -> tuple[Expression, ...]:
    """A setting for each of `count` margins, from one for all or from `c(...)`."""
    match written:
        case Call("c", values, ()) if len(values) in (1, count):
            return values * (count // len(values))
        case Call("c"):
            wanted = "one value" if count == 1 else f"one value, or {count} in `c(...)`"
            raise refusal(f"`{name}` takes {wanted} here.", "Count them again.", excerpt=written.excerpt)
    return (written,) * count


def _basis(written: Expression, others: str = "") -> SplineBasis:
    if not (isinstance(written, Text) and written.value in BASES):
        choices = ", ".join(f'"{basis.name}" ({basis.label})' for basis in BASES.values())
        mend = f"Write {choices}{others}, in quotes."
        raise refusal(f"`bs` cannot be {deparse(written)}.", mend, excerpt=written.excerpt)
    return BASES[written.value]


def _with_periods(margins: tuple[MarginCall, ...], written: Expression) -> tuple[MarginCall, ...]:
    """`written` has a period for each cyclic margin, or one for all."""
    mend = 'Write it as in `s(month, bs = "cc", period = 12)`.'
    cyclic = [j for j, margin in enumerate(margins) if margin.basis.with_period(1) is not None]
    if not cyclic:
        raise refusal("only a cyclic smooth has a `period`.", mend, excerpt=written.excerpt)
    changed = list(margins)
    for j, period in zip(cyclic, _each(written, "period", len(cyclic)), strict=True):
        if not (isinstance(period, Number) and 0 < period.value < inf):
            raise refusal("`period` must be a number above zero.", mend, excerpt=period.excerpt)
        repeating = margins[j].basis.with_period(float(period.value))
        assert repeating is not None
        changed[j] = replace(margins[j], basis=repeating)
    return tuple(changed)


def _with_sizes(read: SmoothCall, written: Expression) -> SmoothCall:
    margins = []
    for margin, size in zip(read.margins, map(_size, _each(written, "k", len(read.margins))), strict=True):
        k = margin.k if size is None else size
        if not margin.least_k <= k <= MOST_K:
            cause = f"`k` is {k}, but this smooth takes from {margin.least_k} to {MOST_K}."
            mend = "Choose a `k` in that range. For a straight line, write the variable on its own."
            raise refusal(cause, mend, excerpt=written.excerpt)
        margins.append(replace(margin, k=k))
    read = replace(read, margins=tuple(margins))
    if read.k > MOST_K:
        cause = f"the values of `k` multiply to {read.k:,} columns, and the limit is {MOST_K}."
        raise refusal(cause, "Lower `k`, which is for each variable.", excerpt=written.excerpt)
    return read


def _size(written: Expression) -> int | None:
    match written:
        case Number(value) if float(value).is_integer():
            return int(value)
        case Call("-", (Number(1),)) | Logical(None):
            return None  # R's ways to ask for the default
    raise refusal("`k` must be a whole number.", "Write it as in `s(x, k = 5)`.", excerpt=written.excerpt)


def _truth(written: Expression) -> bool:
    if written not in TRUTHS:
        raise refusal("`fx` must be TRUE or FALSE.", "Write it without quotes.", excerpt=written.excerpt)
    return TRUTHS[written]
