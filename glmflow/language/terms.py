"""The right side of a formula, expanded into R's terms (Wilkinson & Rogers 1973; R: ?formula)."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain
from operator import or_

from glmflow.errors import GlmflowError, refusal
from glmflow.language.deparse import OPERATORS, deparse
from glmflow.language.structures import StructureCall, is_structure, read_structure
from glmflow.language.syntax import Call, Expression, Name, Number, Text

MAX_TERMS = 2_000

SMOOTH_FUNCTIONS = ("s", "te", "ti")


@dataclass(frozen=True)
class Term:
    """A main effect or an interaction, with its variables in the order that the formula first names them."""

    variables: tuple[Expression, ...]

    @cached_property
    def label(self) -> str:
        return ":".join(map(deparse, self.variables))

    @cached_property
    def key(self) -> frozenset[Expression]:
        """The same for `a:b` and `b:a`."""
        return frozenset(self.variables)


@dataclass(frozen=True)
class Terms:
    """`offsets` holds what is inside each `offset()`, and `smooths` each smooth's call as it was written.

    `cautions` are sentences about parts that are valid R but do nothing, such as a bare `x^2`.
    """

    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...] = ()
    random: tuple["RandomTerm", ...] = ()
    smooths: tuple[Call, ...] = ()
    strata: tuple[Expression, ...] = ()  # what is inside every `strata()`
    cautions: tuple[str, ...] = field(default=(), compare=False)

    @cached_property
    def variables(self) -> tuple[Expression, ...]:
        """What must be evaluated for the fixed terms and the offsets."""
        return tuple(dict.fromkeys(chain(*(term.variables for term in self.terms), self.offsets)))

    @cached_property
    def key(self) -> Hashable:
        """The same however the formula orders its parts."""
        parts = (frozenset(part.key for part in own) for own in (self.terms, self.random))
        return self.intercept, *parts, *map(frozenset, (self.offsets, self.smooths, self.strata))

    @property
    def strata_label(self) -> str:
        return f"strata({', '.join(map(deparse, self.strata))})"


@dataclass(frozen=True)
class RandomTerm:
    """`(effects | group)`, where each combination of the variables in `group` is one level.

    A `structure`, such as `ar1(year | site)`, is an intercept whose levels are correlated.
    """

    effects: Terms
    group: tuple[Expression, ...]
    correlated: bool
    structure: StructureCall | None = None

    @property
    def group_label(self) -> str:
        return self.structure.label if self.structure else ":".join(map(deparse, self.group))

    @property
    def label(self) -> str:
        if self.structure:
            return self.structure.label
        labels = [term.label for term in self.effects.terms]
        if not (self.effects.intercept and labels):
            labels.insert(0, "1" if self.effects.intercept else "0")
        return f"({' + '.join(labels)} {'|' if self.correlated else '||'} {self.group_label})"

    @property
    def key(self) -> Hashable:
        if self.structure:
            return self.structure
        return self.effects.key, frozenset(self.group), self.correlated or not self.effects.terms


def expand(right: Expression, dot: Sequence[str] = ()) -> Terms:
    """The terms of a right side, in which `.` stands for the columns `dot`."""
    return _Expansion(dot).of(right)


class _Expansion:
    """Works on terms as bit sets, in which bit i is the i-th variable met.

    `within` describes the nearest operator that an offset, a bar or a smooth cannot stand under.
    """

    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.bits: dict[Expression, int] = {}
        self.intercept = True
        self.subtracting = False
        self.offsets: dict[Expression, None] = {}
        self.smooths: dict[Call, None] = {}
        self.strata: dict[Expression, None] = {}
        self.random: dict[object, RandomTerm] = {}
        self.cautions: dict[str, None] = {}

    def of(self, right: Expression, within: str = "") -> Terms:
        found = sorted(self._terms(right, within), key=int.bit_count)
        terms = (Term(tuple(variable for variable, bit in self.bits.items() if bit & term)) for term in found)
        return Terms(
            intercept=self.intercept,
            terms=tuple(terms),
            offsets=tuple(self.offsets),
            random=tuple(self.random.values()),
            smooths=tuple(self.smooths),
            strata=tuple(self.strata),
            cautions=tuple(self.cautions),
        )

    def _terms(self, node: Expression, within: str) -> list[int]:
        match node:
            case Number(0 | 1 as value):
                self.intercept = bool(value) != self.subtracting
                return []
            case Name("."):
                return self._all_columns(node)
            case Call("(", (Call("|" | "||"),)) | Call("offset" | "strata"):
                self._set_aside(node, within)
                return []
            case Call(function) if function in SMOOTH_FUNCTIONS:
                self._set_aside(node, within)
                return []
            case Call() if is_structure(node):
                self._set_aside(node, within)
                return []
            case Call("(" | "+", parts):
                return _distinct((term for part in parts for term in self._terms(part, within)), node)
            case Call("-", (left, right)):
                return self._difference(left, right, within)
            case Call("-", (Number() as number,)):
                return self._subtracted(number)
            case Call(":" | "*" | "/" | "%in%"):
                return self._interaction(node)
            case Call("^"):
                return self._power(node)
            case Name():
                return [self._bit(node)]
            case Call(function) if function not in OPERATORS:
                return [self._bit(node)]
        raise _not_a_term(node)

    def _bit(self, variable: Expression) -> int:
        return self.bits.setdefault(variable, 1 << len(self.bits))

    def _all_columns(self, dot: Name) -> list[int]:
        if not self.dot:
            raise refusal("`.` stands for no column here.", "Name the predictors.", excerpt=dot.excerpt)
        return _distinct((self._bit(Name(name, excerpt=dot.excerpt)) for name in self.dot), dot)

    def _difference(self, left: Expression, right: Expression, within: str) -> list[int]:
        kept = self._terms(left, within)
        removed = set(self._subtracted(right))
        if removed and removed.isdisjoint(kept):
            self.cautions[f"`- {deparse(right)}` removes nothing, as no such term comes before it."] = None
        return [term for term in kept if term not in removed]

    def _subtracted(self, node: Expression) -> list[int]:
        self.subtracting = not self.subtracting
        terms = self._terms(node, "subtracted")
        self.subtracting = not self.subtracting
        return terms

    def _operand(self, node: Expression, whole: Call) -> list[int]:
        if terms := self._terms(node, "part of an interaction"):
            return terms
        raise refusal(
            f"`{deparse(node)}` holds no predictor, so it cannot be part of an interaction.",
            f"For arithmetic, write `I({deparse(whole)})`.",
            excerpt=node.excerpt,
        )

    def _interaction(self, node: Call) -> list[int]:
        left, right = (self._operand(part, node) for part in node.arguments)
        if node.function == "%in%":
            outer = reduce(or_, right)
            return _distinct((term | outer for term in left), node)
        if node.function == "/":
            outer = reduce(or_, left)
            return _distinct(chain(left, (outer | term for term in right)), node)
        pairs = (a | b for a in left for b in right)
        return _distinct(chain(left, right, pairs) if node.function == "*" else pairs, node)

    def _power(self, node: Call) -> list[int]:
        base, exponent = node.arguments
        terms = singles = self._operand(base, node)
        arithmetic = f"For arithmetic, write `I({deparse(node)})`."
        if not (isinstance(exponent, Number) and exponent.value >= 1 and exponent.value.is_integer()):
            cause = "`^` in a formula makes interactions, and needs a whole number from 1 up."
            raise refusal(cause, arithmetic, excerpt=node.excerpt)
        if len(singles) == 1 and base != Name("."):
            meaning = (
                f"`{deparse(node)}` means only `{deparse(base)}`, as `^` in a formula makes interactions."
            )
            self.cautions[f"{meaning} {arithmetic}"] = None
        for _ in range(int(exponent.value) - 1):
            previous = terms
            terms = _distinct((a | b for a in singles for b in terms), node)
            if terms == previous:
                break
        return terms

    def _set_aside(self, node: Call, within: str) -> None:
        """Keep an offset, strata, a smooth or a random effect apart from the fixed terms."""
        if within:
            mend = "Add it to the formula on its own, with `+`."
            raise refusal(f"`{deparse(node)}` cannot be {within}.", mend, excerpt=node.excerpt)
        match node:
            case Call("offset", (inner,), ()):
                self.offsets[inner] = None
            case Call("offset"):
                mend = "Write it as in `offset(log(Area))`."
                raise refusal("`offset()` takes one value, without a name.", mend, excerpt=node.excerpt)
            case Call("strata", (_, *_) as variables, ()):
                self.strata.update(dict.fromkeys(variables))
            case Call("strata"):
                mend = "Write it as in `strata(site)` or `strata(site, sex)`."
                raise refusal(
                    "`strata()` takes one or more columns, without names.", mend, excerpt=node.excerpt
                )
            case Call("(", (Call(bar, (effects, group)),)):
                self._add_random(effects, group, correlated=bar == "|")
            case Call() if is_structure(node):
                call = read_structure(node)
                self.random.setdefault(call, RandomTerm(Terms(True, ()), call.variables, True, call))
            case Call("s", (group,), (("bs", Text("re")),)):
                self._add_random(Number(1), group, correlated=True)
            case Call("s", _, keywords) if ("bs", Text("re")) in keywords:
                mend = "Write a random slope as `(0 + x | g)`, and combined groups as `(1 | a:b)`."
                raise refusal('`bs = "re"` takes one column and nothing else.', mend, excerpt=node.excerpt)
            case _:
                self.smooths[node] = None

    def _add_random(self, left: Expression, right: Expression, correlated: bool) -> None:
        effects = _Expansion(self.dot).of(left, "inside a random effect")
        if not (effects.intercept or effects.terms):
            mend = "Write `(1 | g)` for a random intercept."
            raise refusal("nothing varies in this random effect.", mend, excerpt=left.excerpt)
        self.cautions.update(dict.fromkeys(effects.cautions))
        for group in _groups(right):
            # A repeat would split one variance in two, and count both in the degrees of freedom.
            term = RandomTerm(effects, group, correlated)
            self.random.setdefault(term.key, term)


def _groups(node: Expression) -> list[tuple[Expression, ...]]:
    """The grouping factors after a bar, from the outermost, named as in lme4: `a/b` is `a` and `b:a`."""
    match node:
        case Call("(", (inner,)):
            return _groups(inner)
        case Call("/", (left, right)):
            outer = _groups(left)
            return outer + [tuple(dict.fromkeys(inner + outer[-1])) for inner in _groups(right)]
        case Call(":", (left, right)):
            firsts, seconds = _groups(left), _groups(right)
            if len(firsts) == len(seconds) == 1:
                return [tuple(dict.fromkeys(firsts[0] + seconds[0]))]
        case Name(name) if name != ".":
            return [(node,)]
        case Call(function) if function not in OPERATORS:
            return [(node,)]
    raise refusal(
        f"`{deparse(node)}` cannot group the rows of a random effect.",
        "Write `(1 | a)`, `(1 | a/b)` for b within a, or `(1 | a) + (1 | b)` for crossed groups.",
        excerpt=node.excerpt,
    )


def _distinct(terms: Iterable[int], source: Expression) -> list[int]:
    """Drop repeats, and stop as soon as there are too many."""
    found: dict[int, None] = {}
    for term in terms:
        found[term] = None
        if len(found) > MAX_TERMS:
            raise refusal(
                f"the formula expands to more than the limit of {MAX_TERMS:,} terms.",
                "Use fewer predictors, or only their pairwise interactions, as in `(a + b + c)^2`.",
                excerpt=source.excerpt,
            )
    return list(found)


def _not_a_term(node: Expression) -> GlmflowError:
    written = deparse(node)
    match node:
        case Call("|" | "||"):
            cause = "a random effect needs its own parentheses."
            mend = "Write it as in `y ~ x + (1 | group)`."
        case Call("-", (operand,)):
            cause = f"`{written}` has nothing before it to remove a term from."
            mend = (
                f"To remove it, write `... - {deparse(operand)}`. To change its sign, write `I({written})`."
            )
        case Call(sign):
            cause = f"`{sign}` cannot stand bare among the terms of a formula."
            mend = "Put the calculation inside `I()`, as in `I(week > 2)`."
        case Text(text):
            cause = f"{written} is quoted text, not a column."
            mend = f"Write the column's name without quotes, or between backticks: `{text}`."
        case _:
            cause = (
                f"`{written}` cannot be a term; the only constants are 1 and 0, with and without intercept."
            )
            mend = (
                "Put arithmetic inside `I()`, as in `I(x / 100)`, and a name such as 2019 between backticks."
            )
    return refusal(cause, mend, excerpt=node.excerpt)
