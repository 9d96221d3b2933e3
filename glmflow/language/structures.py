"""The calls that name a structure of dependence, such as `ar1(year | site)`, taken apart.

What each one accepts, and means, is in its own module of `terms/covariance/`.
"""

from dataclasses import dataclass, field

from glmflow.errors import Excerpt, refusal
from glmflow.language.deparse import OPERATORS, deparse
from glmflow.language.keywords import checked_keywords
from glmflow.language.syntax import TRUTHS, Call, Expression, Name, Number, Text, names_in

EXAMPLES = {"ar1": "ar1(year | site)", "spatial": "spatial(east, north)", "phylo": "phylo(species)"}
FOR_R_CORRELATIONS = {
    "corAR1": EXAMPLES["ar1"],
    "corCAR1": EXAMPLES["ar1"],
    "corExp": EXAMPLES["spatial"],
    "corGaus": 'spatial(east, north, kind = "gaussian")',
    "corSpher": 'spatial(east, north, kind = "spherical")',
    "corPagel": EXAMPLES["phylo"],
    "corBrownian": 'phylo(species, kind = "brownian")',
    "corMartins": 'phylo(species, kind = "ou")',
}
KEYWORDS = ("kind", "lonlat")


@dataclass(frozen=True)
class StructureCall:
    """Rows are alike by their `positions`, and independent between the combinations of `group`."""

    name: str
    positions: tuple[Expression, ...]
    group: tuple[Expression, ...] = ()
    kind: str | None = None
    lonlat: bool | None = None
    label: str = field(default="", compare=False)  # as it was written
    excerpt: Excerpt | None = field(default=None, compare=False, repr=False)

    @property
    def variables(self) -> tuple[Expression, ...]:
        return *self.positions, *self.group

    @property
    def group_label(self) -> str:
        return ":".join(map(deparse, self.group))

    @property
    def example(self) -> str:
        return f"Write it as in `{EXAMPLES[self.name]}`."


def is_structure(node: Expression) -> bool:
    return isinstance(node, Call) and node.function in EXAMPLES


def read_structure(node: Expression) -> StructureCall:
    if not (isinstance(node, Call) and is_structure(node)):
        examples = ", ".join(f"`{example}`" for example in EXAMPLES.values())
        cause = f"`{deparse(node)}` is not a structure of correlation."
        raise refusal(cause, f"Write one as in {examples}.", excerpt=node.excerpt)
    positions = list(node.arguments)
    group: tuple[Expression, ...] = ()
    match positions:
        case [*_, Call("|", (last, after_bar))]:
            positions[-1], group = _without_intercept(last), _grouping(after_bar)
    for position in positions:
        is_formula = isinstance(position, Call) and position.function in ("+", "|", "||", "~", ":")
        if is_formula or not names_in(position) or position == Name("."):
            cause = f"`{deparse(position)}` is not a column that places the rows."
            raise refusal(cause, f"Write it as in `{EXAMPLES[node.function]}`.", excerpt=position.excerpt)
    given = checked_keywords(node, KEYWORDS, f"Write it as in `{EXAMPLES[node.function]}`.")
    return StructureCall(
        name=node.function,
        positions=tuple(positions),
        group=group,
        kind=_kind(given["kind"]) if "kind" in given else None,
        lonlat=_truth(given["lonlat"]) if "lonlat" in given else None,
        label=deparse(node),
        excerpt=node.excerpt,
    )


def _without_intercept(node: Expression) -> Expression:
    """glmmTMB writes `ar1(f + 0 | g)`."""
    match node:
        case Call("+", (one, Number(0)) | (Number(0), one)) | Call("-", (one, Number(1))):
            return one
    return node


def _grouping(node: Expression) -> tuple[Expression, ...]:
    """As in nlme, `a/b` correlates the rows within each b of each a, so it is `a:b`."""
    match node:
        case Call("(" | ":" | "/", parts):
            return tuple(dict.fromkeys(variable for part in parts for variable in _grouping(part)))
        case Name(name) if name != ".":
            return (node,)
        case Call(function) if function not in OPERATORS:
            return (node,)
    mend = "After the bar write a column, or `a:b` for the combinations of two."
    raise refusal(f"`{deparse(node)}` cannot group the rows.", mend, excerpt=node.excerpt)


def _kind(written: Expression) -> str:
    if not isinstance(written, Text):
        mend = "Write it in quotes, and last: after the bar and the group, if there is one."
        raise refusal(f"`kind` cannot be `{deparse(written)}`.", mend, excerpt=written.excerpt)
    return written.value


def _truth(written: Expression) -> bool:
    if written not in TRUTHS:
        mend = "Write it without quotes, and after the bar and the group, if there is one."
        raise refusal("`lonlat` must be TRUE or FALSE.", mend, excerpt=written.excerpt)
    return TRUTHS[written]
