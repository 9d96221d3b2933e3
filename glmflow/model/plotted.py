"""Which model each of the user's own figures draws."""

from collections.abc import Iterable

from glmflow.candidates.candidate import Candidate
from glmflow.data.dataset import Dataset
from glmflow.language.syntax import Expression, names_in
from glmflow.selection.ranking import Ranking
from glmflow.spec.plots import Plot

MOST_TRIED = 2000  # candidates, from the best down


def plotted_number(plot: Plot, ranking: Ranking) -> int | None:
    """The one named, or the best that has all its predictors: without one, the figure would be flat."""
    comparison = ranking.comparison
    if plot.model:
        number = comparison.find(plot.model)
        return number if number is not None and ranking.usable[number] else None
    for number in ranking.order[ranking.usable[ranking.order]][:MOST_TRIED].tolist():
        index, member = comparison.locate(number)
        candidate = comparison.blocks[index].members.candidate(member)
        if effect_columns(candidate, comparison.sample.dataset).issuperset(plot.variables):
            return int(number)
    return None


def effect_expressions(candidate: Candidate) -> list[Expression]:
    """What its expected response varies with, apart from offsets and random effects."""
    parts = [part for part in candidate.family.effect_parts if part in candidate.formulas]
    return [
        variable for part in parts for term in candidate.effect_terms(part) for variable in term.variables
    ]


def effect_columns(candidate: Candidate, dataset: Dataset) -> set[str]:
    """Its predictors, and the columns that those are derived from."""
    found: set[str] = set()
    expressions: Iterable[Expression] = effect_expressions(candidate)
    while new := {name.name for one in expressions for name in names_in(one)} - found:
        found |= new
        expressions = [one for one in map(dataset.definition, new) if one is not None]
    return found
