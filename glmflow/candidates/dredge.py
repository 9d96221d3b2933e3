"""A dredge's blocks: one for each cell of its grid and each subset of the parts beside the mean."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.candidates.block import Block, Context
from glmflow.candidates.building import build_block
from glmflow.candidates.candidate import PART_KEYS, Candidate
from glmflow.candidates.lattice import TooManySubsets, no_subset, subset_lattice, surely_too_many
from glmflow.candidates.scope import MEAN, DredgeScope, PartTerm, terms_of
from glmflow.candidates.subsets import Subsets
from glmflow.engine.model_matrix import distinct_rows
from glmflow.errors import Faults, located, refusal
from glmflow.spec.schema import Spec
from glmflow.spec.subset_keys import SearchKind
from glmflow.terms.design import Design
from glmflow.terms.random_effects import covariance_key

MOST_OTHER_TERMS = 10  # each subset of them is a batch of its own


@dataclass(frozen=True, eq=False)
class Dredged:
    """Until a search has found its subsets, `blocks` hold just the global model of each cell.

    `redundant` has the terms that add nothing to some subset, which would else have its weight twice,
    and whether each is constant. `stand_ins` names the named models that are rows of a cell's listing.
    """

    search: SearchKind
    blocks: list[Block] = field(default_factory=list)
    redundant: dict[PartTerm, bool] = field(default_factory=dict)
    stand_ins: dict[tuple[DredgeScope, int], str] = field(default_factory=dict)


def plan_dredge(
    wholes: Sequence[Candidate], named: Sequence[Candidate], spec: Spec, context: Context, one_of_many: bool
) -> Dredged:
    """`wholes` are the global models of its cells."""
    assert spec.dredge is not None
    known = [one for whole in wholes for one in terms_of(whole, spec.dredge.vary)]
    scopes = [DredgeScope(whole, known, spec, context.evaluator, one_of_many) for whole in wholes]
    with located(spec.place("dredge"), "the dredge"):
        _refuse_shared_subsets(scopes, context)
        search, lattices = _choose_search(scopes, spec.dredge.search)
    with located(spec.place("dredge", "vary"), "dredge.vary"):
        for scope in scopes:
            _check_other_parts(scope, search)
    dredged = Dredged(search, redundant={one: True for scope in scopes for one in scope.constant})
    faults = Faults()
    for position, scope in enumerate(scopes):
        with faults.gathering():
            if search == "all":
                with located(spec.place("dredge"), "the dredge"):
                    rows = _meeting_rule(scope, lattices[position])
                add_blocks(dredged, scope, lattices[position], named, context, rows=rows)
            else:
                add_blocks(dredged, scope, np.ones((1, len(scope.terms)), bool), (), context)
    faults.raise_any()
    return dredged


def _choose_search(scopes: Sequence[DredgeScope], asked: SearchKind | None) -> tuple[SearchKind, list[Mask]]:
    if asked in ("best", "stepwise"):
        return asked, []
    if asked is None and any(surely_too_many(scope.rules, len(scopes)) for scope in scopes):
        return "best", []
    try:
        return "all", [subset_lattice(scope.rules, len(scopes)) for scope in scopes]
    except TooManySubsets:
        if asked:
            raise
        return "best", []


def _meeting_rule(scope: DredgeScope, lattice: Mask) -> Index:
    rule = scope.rules.rule
    rows = np.arange(len(lattice)) if rule is None else np.flatnonzero(rule.may_hold(lattice, lattice))
    if not len(rows):
        raise no_subset()
    return rows


def _check_other_parts(scope: DredgeScope, search: SearchKind) -> None:
    for key, part in PART_KEYS.items():
        terms = scope.whole.parts.get(part)
        if part in scope.vary and getattr(scope.whole.spec, key) and terms and not terms.intercept:
            raise refusal(f"`{key}` needs its intercept, for the subset that has no terms.", "Put it back.")
    for part in (part for part in scope.whole.parameter_formulas if part in scope.vary):
        if not scope.whole.parts[part].intercept:
            raise refusal(f"`{part}` needs its intercept, for the subset that has no terms.", "Put it back.")
    if scope.whole.mean_form is not None and search != "all":
        cause = "a nonlinear mean has no model matrix to guide a search, so every subset must be fitted."
        raise refusal(cause, "Write `search: all`, with few enough terms.")
    free = int((~scope.rules.fixed[scope.in_mean :]).sum())
    if free > MOST_OTHER_TERMS and search != "stepwise":
        cause = f"{free} terms vary outside the mean's own formula, and the limit is {MOST_OTHER_TERMS}."
        other = "" if scope.whole.mean_form else ", or use `search: stepwise`"
        raise refusal(cause, f"Name fewer, or list some under `fixed`{other}.")


def _refuse_shared_subsets(scopes: Sequence[DredgeScope], context: Context) -> None:
    """A subset that lay in two cells would have its weight twice."""
    if len(scopes) < 2:
        return
    smallest = [
        scope.candidate(np.array([one.part not in scope.vary for one in scope.terms], dtype=bool))
        for scope in scopes
    ]
    keys = [(_setting(one, context), frozenset(term.key for term in one.terms.terms)) for one in smallest]
    for (a, first), (b, second) in combinations(zip(keys, scopes, strict=True), 2):
        if a == b:
            cells = " and ".join(f"`{(one.whole.spec.cell or '').strip()}`" for one in (first, second))
            mend = "Keep one formula with all the terms, since its subsets include the others."
            raise refusal(f"the cells {cells} would share some subsets.", mend)


def add_blocks(
    dredged: Dredged,
    scope: DredgeScope,
    listing: Mask,
    named: Sequence[Candidate],
    context: Context,
    rows: Index | None = None,
    design: Design | None = None,
) -> None:
    """Adds the `rows` of `listing`, less those that repeat a named model or a smaller subset.

    The blocks' means share one pool of columns: `design`, if that has been made already.
    """
    rows = np.arange(len(listing)) if rows is None else rows
    chosen = listing if len(rows) == len(listing) else listing[rows]
    if scope.in_mean == len(scope.terms):
        means, member_of = chosen, np.arange(len(rows))
        groups = [member_of]
    else:
        means, member_of = distinct_rows(chosen[:, : scope.in_mean])
        others_of = distinct_rows(chosen[:, scope.in_mean :])[1]
        groups = [np.flatnonzero(others_of == k) for k in range(others_of.max() + 1)]
    largest = build_block([scope.whole], context, lambda own: Subsets(scope, means, design or own))
    shared = largest.members
    assert isinstance(shared, Subsets)
    is_left_out = np.zeros(len(means), bool)
    for term, members in shared.adding_nothing() if dredged.search == "all" else ():
        dredged.redundant[PartTerm(MEAN, term)] = is_constant(largest, PartTerm(MEAN, term))
        is_left_out[members] = True
    blocks = []
    for at in groups:
        others = chosen[at[0], scope.in_mean :]
        whole = scope.whole if others.all() else scope.candidate(np.r_[np.ones(scope.in_mean, bool), others])
        at = at[~is_left_out[member_of[at]]]
        for name, same in _repeats(whole, chosen, at, named, context):
            dredged.stand_ins.update({(scope, int(row)): name for row in rows[same]})
            at = np.setdiff1d(at, same)
        if len(at):
            subsets = shared.narrowed(member_of[at], whole, listing, rows[at])
            block = largest if others.all() else build_block([whole], context, partial(_given, subsets))
            blocks.append(replace(block, design=shared.design, members=subsets))
            _refuse_taken_names(subsets, named)
    dredged.blocks.extend(_distinct_in_other_parts(blocks, dredged) if dredged.search == "all" else blocks)


def _given(subsets: Subsets, _: Design) -> Subsets:
    return subsets


def _repeats(
    whole: Candidate, subsets: Mask, at: Index, named: Sequence[Candidate], context: Context
) -> Iterator[tuple[str, Index]]:
    """Each named model that is one of the subsets `at`, and which one."""
    for candidate in named:
        if candidate.kind == whole.kind and _setting(candidate, context) == _setting(whole, context):
            keys = {term.key for term in candidate.terms.terms}
            wanted = np.array([term.key in keys for term in whole.terms.terms], dtype=bool)
            if wanted.sum() == len(keys):
                yield candidate.name, at[np.all(subsets[at, : len(wanted)] == wanted, axis=1)]


def _setting(candidate: Candidate, context: Context) -> Hashable:
    """All that a dredge never drops from the mean, and all that is not of the mean."""
    with candidate.blamed():
        random = covariance_key(candidate.terms.random, context.evaluator)
    return candidate.kind, candidate.terms.intercept, random


def _refuse_taken_names(subsets: Subsets, named: Sequence[Candidate]) -> None:
    for candidate in named:
        if subsets.find(candidate.name) is not None:
            with candidate.blamed():
                raise refusal("its name is also the name of another model, in the dredge.", "Rename it.")


def _distinct_in_other_parts(blocks: list[Block], dredged: Dredged) -> list[Block]:
    """Without those whose other parts span no more than they do with a term fewer."""
    if len(blocks) < 2:
        return blocks
    held = [frozenset(subsets_of(block).other_terms) for block in blocks]
    sizes = [int(block.masks(np.array([0]))[0, len(block.design.names) :].sum()) for block in blocks]
    size_of = dict(zip(held, sizes, strict=True))
    distinct = []
    for block, terms, size in zip(blocks, held, sizes, strict=True):
        idle = [one for one in subsets_of(block).other_terms if size_of.get(terms - {one}) == size]
        dredged.redundant.update({one: is_constant(block, one) for one in idle})
        if not idle:
            distinct.append(block)
    return distinct


def is_constant(block: Block, one: PartTerm) -> bool:
    """Whether a term of the block is the same in every row."""
    named = block.predictors[one.part]
    columns = [j for coded in named.layout if coded.term == one.term for j in coded.columns]
    design = subsets_of(block).design if one.part == MEAN else named.design
    assert design is not None
    return not np.ptp(design.columns.values[columns], axis=1).any()


def subsets_of(block: Block) -> Subsets:
    """The members of a block of the dredge."""
    assert isinstance(block.members, Subsets)
    return block.members
