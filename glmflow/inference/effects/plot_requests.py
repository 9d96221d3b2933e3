"""The spec's `report.plots`, checked against the data and the models before anything is fitted."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from glmflow.candidates.candidate import Candidate
from glmflow.errors import Faults, located, refusal, some_names
from glmflow.inference.effects.panels import MOST_LEVELS
from glmflow.inference.effects.predictors import Focus, focus_of
from glmflow.inference.means.grid import ReferenceGrid
from glmflow.inference.means.requests import asked_values
from glmflow.inference.means.variables import Variables
from glmflow.language.syntax import Name
from glmflow.language.values import Factor
from glmflow.model.plotted import effect_columns, effect_expressions
from glmflow.selection.case import Case
from glmflow.spec.plots import Plot
from glmflow.spec.schema import Spec

MOST_PANELS = 24
FEW_VALUES = 6  # a number with no more has a colour or a panel for each


def check_plots(spec: Spec, case: Case) -> None:
    """What one group's own rows rule out costs that group only the figure, and is not refused here."""
    variables = Variables(spec, case.comparison.sample)
    faults = Faults()
    for name, plot in spec.report.plots.items():
        with faults.gathering(), located(spec.place("report", "plots", name), f"the plot `{name}`"):
            variables.sample.dataset.require(map(Name, plot.variables))
            if spec.by in plot.variables:
                cause = f"`by` fits each level of `{spec.by}` on its own, so no model has that predictor."
                raise refusal(cause, "Take it out of the plot: each level gets a figure of its own.")
            if not case.comparison.refused:  # or else the model that has the predictors may be missing
                grid = _check_predictors(plot, _candidates(plot, case), variables)
                if not case.labels:
                    foci_of(plot, grid)
    faults.raise_any()


def _candidates(plot: Plot, case: Case) -> list[Candidate]:
    """The one that it names, or those named and the global ones."""
    comparison = case.comparison
    places = map(
        comparison.locate, [comparison.require(plot.model)] if plot.model else comparison.named.values()
    )
    named = [comparison.blocks[index].members.candidate(member) for index, member in places]
    dredged = [comparison.blocks[index].candidate for own in comparison.cells.values() for index in own]
    return named if plot.model else named + dredged


def _check_predictors(plot: Plot, candidates: Sequence[Candidate], variables: Variables) -> ReferenceGrid:
    expressions = list(
        dict.fromkeys(one for candidate in candidates for one in effect_expressions(candidate))
    )
    grid = ReferenceGrid(variables, variables.names_in(expressions), expressions)
    if unused := [name for name in plot.variables if name not in grid.reads(plot.variables)]:
        lack = f"the model `{plot.model}` does not have" if plot.model else "no model has"
        mend = f"Choose among {some_names(tuple(grid.names))}." if grid.names else "Name a model that has it."
        if unused[0] in variables.names_in(one for candidate in candidates for one in candidate.groups):
            mend = f"A figure shows the mean over all groups, not each group's own. {mend}"
        raise refusal(f"{lack} `{unused[0]}` among the fixed effects of its response.", mend)
    dataset = variables.sample.dataset
    if not any(effect_columns(candidate, dataset).issuperset(plot.variables) for candidate in candidates):
        cause = f"no one model has all of {some_names(tuple(plot.variables))}."
        raise refusal(cause, "Add such a model, or draw them in separate figures.")
    return grid


def foci_of(plot: Plot, grid: ReferenceGrid) -> list[Focus]:
    """For its `variables`, in order. Raises if they cannot be drawn."""
    x, *others = (focus_of(grid, name) for name in plot.variables)
    foci = [x, *(_at_its_values(focus, plot.at.get(focus.name)) for focus in others)]
    for focus in foci:
        if len(focus.variable.distinct) < 2:
            raise refusal(f"`{focus.name}` is the same in all the rows fitted.", "Take it out of the plot.")
        if len(focus.labels) > MOST_LEVELS:
            cause = (
                f"`{focus.name}` has {len(focus.labels):,} values to draw, and the limit is {MOST_LEVELS}."
            )
            raise refusal(cause, "List their estimates under `means`, or merge some.")
    panels = prod(len(focus.labels) for focus in foci if focus.name in plot.panels)
    if panels > MOST_PANELS:
        cause = f"`panels` asks for {panels:,} panels, and the limit is {MOST_PANELS}."
        raise refusal(cause, "Put the predictor with the most levels under `x`.")
    return foci


def _at_its_values(focus: Focus, written: tuple[str, ...] | None) -> Focus:
    variable = focus.variable
    if written is None:
        if focus.has_levels or len(variable.distinct) > FEW_VALUES:
            return focus
        return replace(
            focus, values=variable.distinct, labels=variable.labels(variable.distinct), has_levels=True
        )
    if isinstance(variable.column, Factor) or focus.codes is not None:
        raise refusal(
            f"`at` is for numbers, but `{focus.name}` is a factor.", "Remove it: every level is drawn."
        )
    asked = asked_values(variable, written, in_group=False)
    assert not isinstance(asked, Factor)
    values = np.unique(asked)
    return replace(focus, values=values, labels=variable.labels(values), has_levels=False)
