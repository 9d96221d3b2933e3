"""The user's own figures: the same frames as an effect plot's, with the panels that the spec asks for."""

from collections.abc import Iterator
from itertools import product

from glmflow.errors import GlmflowError, refusal
from glmflow.inference.effects.figure_rows import figure_curves, figure_panels, points_shown
from glmflow.inference.effects.observed import observed_for
from glmflow.inference.effects.panels import PanelPlan, held_predictors, plan_panel
from glmflow.inference.effects.plot_requests import MOST_PANELS, foci_of
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.inference.effects.tables import about_model
from glmflow.inference.effects.views import View, views_of
from glmflow.inference.frames import Rows
from glmflow.inference.means.grid import ReferenceGrid
from glmflow.inference.means.variables import Variables
from glmflow.model.study import Study
from glmflow.spec.plots import Plot


def plot_rows(study: Study, name: str, variables: Variables) -> Iterator[tuple[str, Rows | None]]:
    """Rows for frames, by name. A figure that these rows or fits rule out has only its `reason`."""
    plot = study.spec.report.plots[name]
    try:
        predictors = _predictors(study, name, variables)
        views = [view for view in views_of(predictors) if view.name in ("expected", "classes")]
        panels = _panels(plot, predictors, views)
    except GlmflowError as error:
        yield "plots", {"plot": name, "reason": error.faults[0].cause}
        return
    first = list(study.spec.report.plots).index(name) * MOST_PANELS  # so that no two figures share a panel

    def own(rows: Rows | None) -> Rows | None:
        return rows and rows | {"plot": name, "panel": first + rows["panel"]}

    about = about_model(predictors)
    for curves, values in figure_curves(predictors, panels, views, about["response"], study.spec.confidence):
        yield "plot_curves", own(curves)
        yield "effects", values | {"plot": name, "pred_low": None, "pred_high": None}
    observed = None if plot.points == "none" else observed_for(predictors, panels, study.rng("effects"))
    for panel, points in figure_panels(predictors, panels, about["response"], observed, plot.points == "raw"):
        yield "plot_panels", own(panel)
        yield "plot_points", own(points)
    held = [predictors[one] for one in held_predictors(predictors, panels[0])]
    about |= {
        "several": bool(held),
        "has_numbers": any(not focus.has_levels for focus in held),
        "has_factors": any(focus.has_levels for focus in held),
        "undrawn": "[]",
        "is_rounded": not all(focus.has_levels for focus in panels[0].others),
    }
    yield "plots", {"plot": name, "reason": ""}
    yield "plot_models", {"plot": name, "model": predictors.model.name, **about, **points_shown(observed)}


def _predictors(study: Study, name: str, variables: Variables) -> FocalPredictors:
    plot = study.spec.report.plots[name]
    if (number := study.plotted[name]) is None:
        lacking = (
            f"`{plot.model}` could not be fitted."
            if plot.model
            else "no model that was ranked has these predictors."
        )
        raise refusal(lacking)
    model = study.model(number)
    grid = ReferenceGrid.of(variables, model)
    if unused := [one for one in plot.variables if one not in grid.reads(plot.variables)]:
        raise refusal(f"`{model.name}` does not have `{unused[0]}` among its fixed effects.")
    return FocalPredictors(model, grid)


def _panels(plot: Plot, predictors: FocalPredictors, views: list[View]) -> list[PanelPlan]:
    """Where the colours are the response's own classes, the predictor under `colour` takes panels."""
    x, *others = foci_of(plot, predictors.grid)
    lines = others.pop(0) if plot.colour and views[0].line is None else None
    splits = list(product(*([(focus, at) for at in range(len(focus.labels))] for focus in others)))
    if len(splits) > MOST_PANELS:
        raise refusal(f"it needs {len(splits):,} panels, and the limit is {MOST_PANELS}.")
    panels = [panel for fixed in splits if (panel := plan_panel(predictors, x, lines, fixed))]
    if not panels:
        raise refusal("no row that was fitted lies in any of its panels.")
    return panels
