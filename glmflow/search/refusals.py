"""Searches that cannot be made, or could prove nothing, found before anything is fitted."""

import numpy as np

from glmflow.arrays import Mask
from glmflow.candidates.lattice import no_subset
from glmflow.errors import GlmflowError, refusal
from glmflow.language.coding import full_codings
from glmflow.search.space import SubsetSpace
from glmflow.search.stepwise import start_of
from glmflow.spec.schema import Dredge
from glmflow.spec.subset_keys import Direction

MOST_TERMS = 100  # that `best` may keep or drop
MOST_COLUMNS = 300  # of those terms


def check_best(space: SubsetSpace, *, was_asked: bool) -> None:
    if obstacle := _obstacle_to_bounds(space):
        opening = "" if was_asked else "the subsets are too many to fit them all, and "
        raise refusal(f"{opening}`search: best` {obstacle}.", instead_of_best(space))
    rules = space.rules
    if rules.fixed.sum() > rules.most or rules.clashes[np.ix_(rules.fixed, rules.fixed)].any():
        raise no_subset()


def instead_of_best(space: SubsetSpace) -> str:
    mend = "Write `search: all`, and give `max_terms` if the subsets are too many."
    if not _obstacle_to_steps(space, "both"):
        return f"{mend} Or use `search: stepwise`."
    if not _obstacle_to_steps(space, "forward"):
        return f"{mend} Or use `search: stepwise` with `direction: forward`."
    return mend


def has_bounds(space: SubsetSpace) -> bool:
    return _obstacle_to_bounds(space) is None


def _obstacle_to_bounds(space: SubsetSpace) -> str | None:
    block = space.block
    is_free = ~space.rules.fixed
    if not block.estimator.maximises_likelihood:
        return f"bounds a maximum of the likelihood, which `method: {block.method}` does not give"
    if block.is_penalised:
        return "has no bound with smooths: a model with fewer terms can fit better, if its curves bend more"
    if is_free.sum() > MOST_TERMS or space.columns[is_free].sum() > MOST_COLUMNS:
        return f"takes at most {MOST_TERMS} terms that come and go, with {MOST_COLUMNS} columns"
    if term := _recoded_term(space):
        return _recoding(term)
    everything = np.ones((1, len(is_free)), bool)
    if space.columns.sum() + 1 >= block.design.rows:
        return f"starts from the global model, which has too many parameters for {block.design.rows:,} rows"
    # With its margins alone, a term has all the columns that it can ever add.
    beside_margins = space.masks(space.rules.needs | np.eye(len(is_free), dtype=bool)) & space.columns
    lost = (beside_margins & ~space.masks(everything)).any(axis=1) & is_free
    if lost.any():
        term = space.scope.terms[np.argmax(lost)].label
        return (
            f"needs every term of the global model, and `{term}` follows from the others, wholly or in part"
        )
    return None


def check_stepwise(space: SubsetSpace, direction: Direction) -> None:
    if not (obstacle := _obstacle_to_steps(space, direction)):
        return
    if not _obstacle_to_steps(space, "forward"):
        raise refusal(obstacle, "Write `direction: forward`.")
    if not _obstacle_to_steps(space, "both"):
        raise refusal(obstacle, "Add to `fixed` until it is allowed, or write `direction: both`.")
    raise refusal(obstacle, f"Write `search: {'best' if has_bounds(space) else 'all'}`, with no `direction`.")


def _obstacle_to_steps(space: SubsetSpace, direction: Direction) -> str | None:
    block = space.block
    if not block.estimator.maximises_likelihood:
        return f"`search: stepwise` compares maxima of the likelihood, and `method: {block.method}` has none."
    if term := _recoded_term(space):
        return f"`search: stepwise` {_recoding(term)}."
    start = start_of(space.rules, direction)[None]
    if not space.rules.allows(start)[0]:
        first = "the `fixed` terms alone" if direction == "forward" else "the global model"
        return f"the steps start from {first}, a subset that the conditions forbid."
    if direction != "forward" and whole_lacks_criterion(space):
        size = _least_size(space)
        return f"the steps start from the global model, whose {size} parameters are too many for these rows."
    return None


def whole_lacks_criterion(space: SubsetSpace) -> bool:
    size = _least_size(space)
    return size > space.block.design.rows or bool(np.isinf(space.criterion.values(0.0, np.array([size])))[0])


def no_c_hat(space: SubsetSpace, dredge: Dredge) -> GlmflowError:
    cause = "the global model cannot be fitted with rows to spare, so it gives no `c_hat`."
    is_stepwise = dredge.search == "stepwise"
    obstacle = _obstacle_to_steps(space, dredge.direction) if is_stepwise else _obstacle_to_bounds(space)
    return refusal(
        cause, "Name fewer terms." if obstacle else "Give `c_hat` under `rank`, or name fewer terms."
    )


def _least_size(space: SubsetSpace) -> int:
    """Of the global model, in which a smooth may cost as little as its straight part."""
    free = space.masks(np.ones((1, len(space.scope.terms)), bool))[0]
    free[space.block.mean] &= ~space.block.design.shrunk
    return int(free.sum())


def _recoding(term: str) -> str:
    return f"needs each term to keep its columns, and those of `{term}` depend on which others are present"


def _recoded_term(space: SubsetSpace) -> str | None:
    """A factor has the most columns beside the fewest terms, so two subsets show if its coding can change."""
    scope = space.scope
    smallest: Mask = space.rules.needs | np.eye(len(scope.terms), dtype=bool) | space.rules.fixed
    for part in dict.fromkeys(one.part for one in scope.terms):
        at = [j for j, one in enumerate(scope.terms) if one.part == part]
        formula = scope.whole.formulas[part]
        present = np.vstack([smallest[np.ix_(at, at)], np.ones(len(at), bool)])
        codings = full_codings(formula.terms, formula.intercept, space.block.design.is_factor, present)
        for position, full in enumerate(codings):
            if (full[position] != full[-1]).any():
                return scope.terms[at[position]].label
    return None
