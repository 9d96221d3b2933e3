"""The arguments of `s()`, checked before any row is looked at."""

from dataclasses import dataclass

from glmflow.errors import nearest, refusal
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Call, Expression, Logical, Name, Number, Text, names_in

ARGUMENTS = ("k", "bs", "by", "fx")
LEAST_K = {"tp": 3, "cr": 3, "cc": 4}
DEFAULT_K = {1: 10, 2: 30}
MOST_K = 500


@dataclass(frozen=True)
class SmoothCall:
    """`kind` is the basis, `bs`. A `fixed` smooth has no penalty."""

    covariates: tuple[Expression, ...]
    kind: str
    k: int
    by: Expression | None
    fixed: bool

    @property
    def label(self) -> str:
        return f"s({','.join(map(deparse, self.covariates))})"

    @property
    def least_k(self) -> int:
        return LEAST_K[self.kind] + len(self.covariates) - 1


def read_call(call: Call) -> SmoothCall:
    given = _keywords(call)
    covariates = _covariates(call)
    kind = _kind(given.get("bs", Text("tp")), len(covariates))
    k = _size(given["k"]) if "k" in given else None
    by = given.get("by", Logical(None))
    if by != Logical(None) and not names_in(by):
        raise refusal("`by` takes a column.", "Write its name without quotes.", excerpt=by.excerpt)
    read = SmoothCall(
        covariates,
        kind,
        DEFAULT_K[len(covariates)] if k is None else k,
        by if names_in(by) else None,
        _truth(given.get("fx", Logical(False))),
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
            mend = f"Write `{close}`." if close else "It takes `k`, `bs`, `by` and `fx`."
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


def _kind(written: Expression, variables: int) -> str:
    if not (isinstance(written, Text) and written.value in LEAST_K):
        mend = 'Write "tp" (thin plate), "cr" (cubic), "cc" (cyclic) or "re" (random effect), in quotes.'
        raise refusal(f"`bs` cannot be {deparse(written)}.", mend, excerpt=written.excerpt)
    if variables > 1 and written.value != "tp":
        mend = "Leave `bs` out, for a thin-plate surface."
        raise refusal(f'`bs = "{written.value}"` takes one variable.', mend, excerpt=written.excerpt)
    return written.value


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
