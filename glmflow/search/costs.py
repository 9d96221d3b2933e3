"""Guesses at what a search costs on one core, from sizes alone, and the budgets that end one."""

from glmflow.candidates.costs import BATCH_SECONDS, member_seconds
from glmflow.search.best import LEAST_BEAM
from glmflow.search.bounds import Budget
from glmflow.search.duality import is_canonical
from glmflow.search.space import SubsetSpace

MOST_BRANCHES = 50_000_000  # of one proof
MOST_FITS = 500_000
SET_UP_SECONDS = 0.03
BRANCH_SECONDS = 2e-6
DUAL_ROW_SECONDS = 3e-9


def fit_seconds(space: SubsetSpace) -> float:
    """Of one subset in a large batch."""
    return member_seconds(space.block)


def _free_terms(space: SubsetSpace) -> int:
    return int((~space.rules.fixed).sum())


def branch_seconds(space: SubsetSpace) -> float:
    """Half the branches drop a term, and so need a bound of their own."""
    if space.problem.is_least_squares:
        return BRANCH_SECONDS
    if is_canonical(space.problem):
        return BRANCH_SECONDS + DUAL_ROW_SECONDS * len(space.problem.y)
    return fit_seconds(space) / 2


def proof_seconds(space: SubsetSpace, keep: int) -> float:
    """With mostly idle terms, the branches double for every four or five more."""
    doubling = 5 if space.problem.is_least_squares else 4.3
    branches = min(2 ** (_free_terms(space) / doubling) * (10 + keep) ** 0.8, 2 * space.most_subsets)
    fits = _free_terms(space) + max(3 * keep, LEAST_BEAM)
    return min(branches, MOST_BRANCHES) * branch_seconds(space) + fits * fit_seconds(space)


def path_seconds(space: SubsetSpace) -> float:
    terms = _free_terms(space)
    return (1 + terms / 2) * (BATCH_SECONDS + terms * min(fit_seconds(space), 4 * branch_seconds(space)))


def budget_of(space: SubsetSpace, seconds: float) -> Budget:
    """A budget that takes about so long."""
    return Budget(seconds / branch_seconds(space), seconds / fit_seconds(space))
