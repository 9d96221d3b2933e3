"""How a set's winner is chosen again on each draw, and at what cost: among its candidates, or by a search."""

from glmflow.arrays import Index
from glmflow.candidates.comparison import Comparison
from glmflow.selection.ranking import RankedSet
from glmflow.validation.contest import Contest
from glmflow.validation.costs import contest_seconds
from glmflow.validation.refitter import Refitter


def contest_of(refitter: Refitter, ranked: RankedSet, numbers: Index | None = None) -> Contest:
    if ranked.about.search == "all":
        return Contest(refitter, ranked, numbers)
    from glmflow.validation.repeated_search import SearchedContest

    return SearchedContest(refitter, ranked, numbers)


def choosing_seconds(comparison: Comparison) -> float:
    """To find the winners on one draw."""
    if comparison.dredged.search == "all":
        return contest_seconds(comparison.blocks)
    from glmflow.validation.repeated_search import search_seconds

    named = [block for block in comparison.blocks if block.members.named]
    return search_seconds(comparison) + (contest_seconds(named) if named else 0)
