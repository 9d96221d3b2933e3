"""The arguments of `s()`, checked before any row is looked at."""

from dataclasses import dataclass
from math import inf

from glmflow.errors import nearest, refusal
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Call, Expression, Logical, Name, Number, Text, names_in
from glmflow.terms.smooths.basis import SmoothBasis
from glmflow.terms.smooths.registry import BASES, DEFAULT_BASIS

ARGUMENTS = ("k", "bs", "by", "fx", "period")
DEFAULT_K = {1: 10, 2: 30}  # by the number of variables, as in mgcv
MOST_K = 500


@dataclass(frozen=True)
class SmoothCall:
    """A `fixed` smooth has no penalty."""

    covariates: tuple[Expression, ...]
    basis: SmoothBasis
    k: int
    by: Expression | None
    fixed: bool

    @property
    def kind(self) -> str:
        """As written in `bs`."""
        return self.basis.name

    @property
    def label(self) -> str:
        return f"s({','.join(map(deparse, self.covariates))})"

    @property
    def least_k(self) -> int:
        return self.basis.least_k + len(self.covariates) - 1


def read_call(call: Call) -> SmoothCall:
    given = _keywords(call)
    covariates = _covariates(call)
    basis = _basis(given["bs"], len(covariates)) if "bs" in given else DEFAULT_BASIS
    if "period" in given:
        basis = _with_period(basis, given["period"])
    k = _size(given["k"]) if "k" in given else None
    by = given.get("by", Logical(None))
    if by != Logical(None) and not names_in(by):
        raise refusal("`by` takes a column.", "Write its name without quotes.", excerpt=by.excerpt)
    read = SmoothCall(
        covariates,
        basis,
        k=DEFAULT_K[len(covariates)] if k is None else k,
        by=by if names_in(by) else None,
        fixed=_truth(given.get("fx", Logical(False))),
    )
    if not read.least_k <= read.k <= MOST_K:
        cause = f"`k` is {read.k}, but this smooth takes from {read.least_k} to {MOST_K}."
        mend = "Choose a `k` in that range. For a straight line, write the variable without `s()`."
        raise refusal(cause, mend, excerpt=given["k"].excerpt)
    return read


def _keywords(call: Call) -> dict[str, Expression]:
    given: dict[str, Expression] = {}
    for name, value in call.keywords:
        if name not in ARGUMENTS:
            close = nearest(name, ARGUMENTS)
            mend = f"Write `{close}`." if close else "It takes `k`, `bs`, `by`, `fx` and `period`."
            raise refusal(f"`s()` has no argument `{name}`.", mend, excerpt=call.excerpt)
        if name in given:
            raise refusal(f"`s()` is given `{name}` twice.", "Keep one.", excerpt=value.excerpt)
        given[name] = value
    return given


def _covariates(call: Call) -> tuple[Expression, ...]:
    for argument in call.arguments:
        if not names_in(argument) or argument == Name("."):
            mend = "Write columns without quotes, and name any setting, as in `s(x, k = 5)`."
            raise refusal(f"`{deparse(argument)}` is not a column to smooth.", mend, excerpt=argument.excerpt)
    if len(call.arguments) not in DEFAULT_K or len(set(call.arguments)) < len(call.arguments):
        mend = "Write it as in `s(x)` or `s(east, north)`."
        raise refusal("`s()` takes one variable, or two different ones.", mend, excerpt=call.excerpt)
    return call.arguments


def _basis(written: Expression, variables: int) -> SmoothBasis:
    if not (isinstance(written, Text) and written.value in BASES):
        choices = ", ".join(f'"{basis.name}" ({basis.label})' for basis in BASES.values())
        mend = f'Write {choices} or "re" (random effect), in quotes.'
        raise refusal(f"`bs` cannot be {deparse(written)}.", mend, excerpt=written.excerpt)
    basis = BASES[written.value]
    if variables > basis.most_variables:
        mend = "Leave `bs` out, for a thin-plate surface."
        raise refusal(f'`bs = "{basis.name}"` takes one variable.', mend, excerpt=written.excerpt)
    return basis


def _with_period(basis: SmoothBasis, written: Expression) -> SmoothBasis:
    mend = 'Write it as in `s(month, bs = "cc", period = 12)`.'
    if not (isinstance(written, Number) and 0 < written.value < inf):
        raise refusal("`period` must be a number above zero.", mend, excerpt=written.excerpt)
    repeating = basis.with_period(float(written.value))
    if repeating is None:
        raise refusal("only a cyclic smooth has a `period`.", mend, excerpt=written.excerpt)
    return repeating


def _size(written: Expression) -> int | None:
    match written:
        case Number(value) if float(value).is_integer():
            return int(value)
        case Call("-", (Number(1),)):
            return None  # R's way to ask for the default
    raise refusal("`k` must be a whole number.", "Write it as in `s(x, k = 5)`.", excerpt=written.excerpt)


def _truth(written: Expression) -> bool:
    if written not in (Logical(True), Logical(False), Name("T"), Name("F")):
        raise refusal("`fx` must be TRUE or FALSE.", "Write it without quotes.", excerpt=written.excerpt)
    return written in (Logical(True), Name("T"))
