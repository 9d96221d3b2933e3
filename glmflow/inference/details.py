"""What the detailed models say: R² and effects."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from glmflow.candidates.block import Block
from glmflow.inference.effects.averaged import averaged_statements
from glmflow.inference.effects.tables import PUBLISHED, described_models, effect_rows
from glmflow.inference.frames import Rows, stacked
from glmflow.inference.means.grid import ReferenceGrid
from glmflow.inference.means.variables import Variables
from glmflow.inference.r_squared import (
    discrimination,
    explained,
    is_only_an_offset,
    listed_null_loglik,
    null_loglik,
)
from glmflow.model.drawn_rows import drawn_rows
from glmflow.model.fitted import FittedModel
from glmflow.model.omissions import Omissions
from glmflow.model.study import Study, Tables

Gathered = defaultdict[str, list[Rows | None]]


def detail_tables(study: Study) -> Tables:
    if not study.detailed:
        return Tables()
    tables: Gathered = defaultdict(list)
    details: Gathered = defaultdict(list)
    columns: Gathered = defaultdict(list)
    variables = Variables(study.spec, study.comparison.sample)
    null_of = cache(partial(_null_loglik, study))
    grids = {model: ReferenceGrid.of(variables, model) for model in study.detailed}
    omissions = Omissions()
    for model in grids:
        with omissions.guard("table", "fit", model.name):
            measures, curve = _fit_measures(model, null_of)
            columns["fit"].append(measures)
            details["roc"].append(curve)
    for model in described_models(study) if study.drawn else ():
        with omissions.guard("table", "effects", model.name):
            for name, rows in list(effect_rows(study, model, grids[model])):  # all of them, or none
                (tables if name in PUBLISHED else details)[name].append(rows)
    for plot in study.spec.report.plots:
        from glmflow.inference.effects.plots import plot_rows

        with omissions.guard("figure", f"plot-{plot}"):
            for name, rows in list(plot_rows(study, plot, variables)):
                (tables if name in PUBLISHED else details)[name].append(rows)
    if study.drawn:
        with omissions.guard("table", "averaged_effects"):
            details["averaged_statements"] += averaged_statements(study, variables)
    points = filter(None, (*details["effect_points"], *details["plot_points"]))
    drawn = drawn_rows(study, (own["row"] for own in points))
    return Tables(_frames(tables), _frames(details) | drawn | omissions.details, _frames(columns))


def _null_loglik(study: Study, block: Block) -> float:
    listed = listed_null_loglik(block, study.ranking.fits[study.comparison.blocks.index(block)])
    return null_loglik(block) if listed is None else listed


def _fit_measures(model: FittedModel, null_of: Callable[[Block], float]) -> tuple[Rows | None, Rows | None]:
    """The model's cells of `fit`, and its ROC curve."""
    measures = explained(model, null_of(model.block)) if model.block.estimator.maximises_likelihood else {}
    if is_only_an_offset(model):
        measures = dict.fromkeys(measures, np.nan)
    curve = None
    if roc := discrimination(model):
        measures |= {"r2_tjur": roc.r2_tjur, "auc": roc.auc}
        curve = {
            "model": model.name,
            "false_positive": roc.false_positive,
            "true_positive": roc.true_positive,
        }
    return {"model": model.name, **measures} if measures else None, curve


def _frames(gathered: Gathered) -> dict[str, pd.DataFrame]:
    kept = {name: [rows for rows in parts if rows] for name, parts in gathered.items()}
    return {name: stacked(parts) for name, parts in kept.items() if parts}
