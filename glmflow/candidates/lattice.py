"""The subsets of a global formula's terms that a dredge allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from glmflow.arrays import Mask
from glmflow.errors import GlmflowError, located, nearest, refusal
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_formula
from glmflow.language.syntax import Call, Expression, Number
from glmflow.language.terms import Term, expand
from glmflow.language.transform import unwrapped
from glmflow.language.values import Factor, Matrix
from glmflow.spec.schema import Dredge, Spec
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


def rules_of(terms: Sequence[Term], spec: Spec, evaluator: Evaluator) -> Rules:
    dredge = spec.dredge
    assert dredge is not None
    needs = margins_among(terms)
    with located(spec.place("dredge", "fixed"), "dredge.fixed"):
        fixed = np.isin(np.arange(len(terms)), [j for text in dredge.fixed for j in _positions(text, terms)])
    clashes = _too_correlated(terms, dredge, evaluator) & ~needs & ~needs.T
    with located(spec.place("dredge", "never_together"), "dredge.never_together"):
        for texts in dredge.never_together:
            for a, b in combinations(dict.fromkeys(j for text in texts for j in _positions(text, terms)), 2):
                clashes[a, b] = clashes[b, a] = True
    most = len(terms) if dredge.max_terms is None else dredge.max_terms
    return Rules(needs, clashes, fixed | np.any(needs[fixed], axis=0), dredge.min_terms, most)


def allowed_subsets(rules: Rules) -> Mask:
    """(subsets, terms), one size at a time. Each size is counted, and may be refused, before it is made."""
    free = np.flatnonzero(~rules.fixed)
    free = free[np.argsort(rules.needs[free].sum(axis=1), kind="stable")]  # so that margins come first
    limit = min(MOST_SUBSETS, MOST_CELLS // max(1, len(rules.fixed)))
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
        mend = "Loosen `fixed`, `min_terms`, `max_terms`, `never_together` or `max_correlation`."
        raise refusal("no subset meets all the conditions.", mend)
    present = np.concatenate(found, axis=1)
    if not len(present):
        return present.T
    # In this order neighbours lack the same terms, so that a batch of them needs fewer columns.
    order = np.lexsort(np.packbits(present, axis=0, bitorder="little"))
    return np.asarray(present.T[order])


def _too_many(limit: int, size: int) -> GlmflowError:
    cause = f"the subsets of up to {size} terms already pass the limit of {limit:,}."
    return refusal(cause, f"Write `max_terms: {size - 1}` or less, or name fewer terms.")


def _positions(text: str, terms: Sequence[Term]) -> list[int]:
    labels, keys = [term.label for term in terms], [term.key for term in terms]
    if f"`{text}`" in labels:
        return [labels.index(f"`{text}`")]
    written = expand(parse_formula(f"~ {text}").right)
    wanted = [*written.terms, *(Term((smooth,)) for smooth in written.smooths)]
    for term in wanted:
        if term.key not in keys:
            close = nearest(term.label, labels)
            mend = f"Write `{close}`." if close else f"Its terms are {', '.join(labels[:12])}."
            raise refusal(f"`{term.label}` is not a term of the dredge's formula.", mend)
    return [keys.index(term.key) for term in wanted]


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


def _too_correlated(terms: Sequence[Term], dredge: Dredge, evaluator: Evaluator) -> Mask:
    clashes = np.zeros((len(terms), len(terms)), bool)
    if dredge.max_correlation is None:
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
        clashes[np.ix_(list(numeric), list(numeric))] = (
            np.abs(np.corrcoef(list(numeric.values()))) > dredge.max_correlation
        )
    return clashes & ~np.eye(len(terms), dtype=bool)
