"""The subsets of a global formula's terms that a dredge allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from glmflow.arrays import Mask
from glmflow.candidates.rule import Rule
from glmflow.errors import Fault, GlmflowError, refusal
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Expression, Number
from glmflow.language.terms import Term
from glmflow.language.transform import unwrapped
from glmflow.language.values import Factor, Matrix
from glmflow.terms.smooths.variables import is_evaluable, is_margin_of, margins_of

MOST_SUBSETS = 2**22
MOST_CELLS = 2**27  # subsets times terms, which sets the memory that their estimates take


@dataclass(frozen=True, eq=False)
class Rules:
    """Each (terms, terms) mask is true where the first term needs, or may not stand beside, the second."""

    needs: Mask
    clashes: Mask
    fixed: Mask
    fewest: int
    most: int
    rule: Rule | None = None

    def may_allow(self, held: Mask, possible: Mask) -> Mask:
        """For (subsets, terms) that are not all decided: False if their number or the `rule` forbids them."""
        fits = (held.sum(axis=1) <= self.most) & (possible.sum(axis=1) >= self.fewest)
        return np.asarray(fits if self.rule is None else fits & self.rule.may_hold(held, possible))

    def allows(self, present: Mask) -> Mask:
        """For a few whole subsets, (subsets, terms)."""
        missing = ((present @ self.needs) | self.fixed) & ~present
        clashing = (present @ self.clashes) & present
        return np.asarray(self.may_allow(present, present) & ~(missing | clashing).any(axis=1))


class TooManySubsets(GlmflowError):
    """They are more than can be listed."""


def subset_lattice(rules: Rules, cells: int = 1) -> Mask:
    """(subsets, terms): all that meet the conditions, but for `rules.rule`. A grid's `cells` share the limit.

    Each size is counted, and may be refused, before it is made.
    """
    free = np.flatnonzero(~rules.fixed)
    free = free[np.argsort(rules.needs[free].sum(axis=1), kind="stable")]  # so that margins come first
    limit = _limit(rules, cells)
    layer = rules.fixed[:, None]
    size = int(rules.fixed.sum())
    ends = np.ones(len(free), np.intp)  # how many subsets of the layer hold only terms before each free one
    found: list[Mask] = []
    while layer.shape[1] and size <= rules.most and not rules.clashes[np.ix_(rules.fixed, rules.fixed)].any():
        if size >= rules.fewest:
            found.append(layer)
        size += 1
        if size > rules.most or not len(free):
            break
        count = sum(part.shape[1] for part in found)
        parents = []
        for position, (term, end) in enumerate(zip(free, ends, strict=True)):
            earlier = layer[:, : end if size + len(free) - position > rules.fewest else 0]
            takes = np.all(earlier[rules.needs[term]], axis=0) & ~np.any(earlier[rules.clashes[term]], axis=0)
            parents.append(np.flatnonzero(takes))
            count += len(parents[-1])
            if count > limit:
                raise _too_many(limit, size)
        sizes = [len(chosen) for chosen in parents]
        layer = layer.take(np.concatenate(parents), axis=1)
        layer[np.repeat(free, sizes), np.arange(layer.shape[1])] = True
        ends = np.cumsum(sizes) - sizes
    if not found:
        raise no_subset()
    present = np.concatenate(found, axis=1)
    if not len(present):
        return present.T
    # In this order neighbours lack the same terms, so that a batch of them needs fewer columns.
    order = np.lexsort(np.packbits(present, axis=0, bitorder="little"))
    return np.asarray(present.T[order])


def no_subset() -> GlmflowError:
    mend = "Loosen `fixed`, `min_terms`, `max_terms`, `never_together`, `max_correlation` or `rule`."
    return refusal("no subset meets all the conditions.", mend)


def surely_too_many(rules: Rules, cells: int) -> bool:
    """Whether the terms that are bound to no other already make more subsets than can be listed."""
    is_loose = ~(rules.fixed | (rules.needs & ~rules.fixed).any(axis=1) | rules.clashes.any(axis=1))
    loose = int(is_loose.sum())
    fixed = int(rules.fixed.sum())
    sizes = range(max(rules.fewest - fixed, 0), min(rules.most - fixed, loose) + 1)
    return sum(comb(loose, size) for size in sizes) > _limit(rules, cells)


def _limit(rules: Rules, cells: int) -> int:
    return min(MOST_SUBSETS, MOST_CELLS // max(1, len(rules.fixed))) // cells


def _too_many(limit: int, size: int) -> TooManySubsets:
    cause = f"the subsets of up to {size} terms already pass the limit of {limit:,}."
    mend = f"Write `max_terms: {size - 1}` or less, name fewer terms, or use `search: best` or `stepwise`."
    return TooManySubsets(Fault(cause, mend))


def margins_among(terms: Sequence[Term]) -> Mask:
    """A term needs each other one whose variables it holds, to the same power or a higher."""
    powers = [_powers(term) for term in terms]
    bases = {base: j for j, base in enumerate(dict.fromkeys(base for own in powers for base in own))}
    table = np.zeros((len(terms), len(bases)), np.float32)
    for row, own in zip(table, powers, strict=True):
        row[[bases[base] for base in own]] = list(own.values())
    needs = np.zeros((len(terms), len(terms)), bool)
    for j, row in enumerate(table):
        needs[:, j] = np.all(table[:, row > 0] >= row[row > 0], axis=1)
    for j, term in enumerate(terms):
        if not is_evaluable(term.variables[0]):
            needs[j] |= [is_margin_of(other.variables, term.variables) for other in terms]
    return needs & ~needs.T


def _powers(term: Term) -> dict[Expression, float]:
    powers: dict[Expression, float] = {}
    for variable in term.variables:
        base = variable
        power = 1.0
        match unwrapped(variable):
            case Call("^", (inner, Number(value))) if value >= 2 and value.is_integer():
                base = unwrapped(inner)
                power = value
        powers[unwrapped(base)] = powers.get(unwrapped(base), 0) + power
        powers |= dict.fromkeys(margins_of(variable), 1)
    return powers


def too_correlated(terms: Sequence[Term], most: float | None, evaluator: Evaluator) -> Mask:
    clashes = np.zeros((len(terms), len(terms)), bool)
    if most is None:
        return clashes
    numeric = {}
    for j, term in enumerate(terms):
        variable, *others = term.variables
        if others or not is_evaluable(variable):
            continue
        if not isinstance(value := evaluator.value(variable), Factor):
            columns = value.values if isinstance(value, Matrix) else value[None]
            if len(columns) == 1 and np.ptp(columns) > 0:
                numeric[j] = columns[0]
    if len(numeric) > 1:
        clashes[np.ix_(list(numeric), list(numeric))] = np.abs(np.corrcoef(list(numeric.values()))) > most
    return clashes & ~np.eye(len(terms), dtype=bool)
