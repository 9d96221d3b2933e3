"""The `means` and `contrasts` tables: estimated marginal means, as in emmeans."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.families.links import Scale, from_scale
from glmflow.inference.frames import Rows
from glmflow.inference.means.differences import differences_of
from glmflow.inference.means.grid import Cells, ReferenceGrid, count_of, crossed
from glmflow.inference.means.measures import EffectMeasure
from glmflow.inference.means.requests import Request, block_expressions
from glmflow.inference.means.shared_grid import SharedGrid
from glmflow.inference.means.tukey import Tukey
from glmflow.inference.means.variables import Variables
from glmflow.inference.prediction.averaged import AVERAGED, Weighted, averaged_columns, averaged_values
from glmflow.language.factors import label_number
from glmflow.language.values import Factor
from glmflow.model.expectation import Linked
from glmflow.model.fitted import FittedModel
from glmflow.model.marginal import expectation_of, expected_by, keeps_effects
from glmflow.model.study import Study
from glmflow.model.uncertainty import Estimates, RowTests

OWN_COLUMNS = (
    *("model", "name", "set", "contrast", "estimate", "std_error", "df", "statistic", "p_value"),
    *("conf_low", "conf_high", "ratio", "ratio_low", "ratio_high", "ratio_of"),
    *("difference", "difference_low", "difference_high", "mean_ratio", "mean_ratio_low", "mean_ratio_high"),
    *("expectation", "left_out", "weight_left_out"),
)
REPORTED_CONTRASTS: dict[str, Scale] = {"difference": "identity", "mean_ratio": "log"}


class ModelMeans(NamedTuple):
    """`pairs` names the two cells of each contrast."""

    means: Rows | None = None
    contrasts: Rows | None = None
    pairs: Rows | None = None


def model_means(study: Study, request: Request, model: FittedModel, grid: ReferenceGrid) -> ModelMeans:
    """The means, and any contrasts. There are none if the model lacks a variable."""
    if not request.needs <= grid.reads(request.values):
        return ModelMeans()
    cells = crossed(request.values)
    confidence = study.spec.confidence
    design = grid.design_of(cells, model)
    means = expected_by(model, design)
    keys = {"model": model.name, "name": request.name}
    in_set = {"set": study.ranking.set_of(model.number).about.number}
    shown = _variable_columns(study, grid.variables, cells)
    rows = {**keys, **shown, **means.estimate(confidence)._asdict(), **in_set}
    rows["expectation"] = expectation_of(model.block)
    if not (request.pairwise and request.compared > 1):
        return ModelMeans(rows)
    first, second = _pairs(request)
    labels = _cell_labels(request, grid.variables, cells)
    within = _variable_columns(study, grid.variables, {name: cells[name][first] for name in request.within})
    contrast = [f"{labels[i]} - {labels[j]}" for i, j in zip(first, second, strict=True)]
    differences, reading = differences_of(model, design.predictors, first, second)
    families = count_of(cells) // request.compared
    tests = _adjusted(differences, families, confidence)
    contrasts = {**keys, "contrast": contrast, **within, **tests, **_ratios(tests, reading), **in_set}
    contrasts |= _of_reported_means(means, first, second, differences, families, confidence)
    pairs: Rows = {**keys, "first": [labels[i] for i in first], "second": [labels[j] for j in second]}
    pairs["holds_for_means"] = keeps_effects(model.block)
    return ModelMeans(rows, contrasts, pairs)


def averaged_means(study: Study, request: Request, variables: Variables) -> Iterator[Rows]:
    """A candidate that lacks a variable takes part too: it says that the variable makes no difference."""
    cells = crossed(request.values)
    for averaged in study.averaged:
        blocks = (
            study.comparison.blocks[index] for index, _, _ in study.comparison.by_block(averaged.numbers)
        )
        names = variables.names_in(one for block in blocks for one in block_expressions(block))
        if len(averaged.numbers) > 1 and request.needs <= ReferenceGrid(variables, names).reads(cells):
            grid = SharedGrid(variables, study.comparison, Weighted.of(averaged).numbers).grid
            values = averaged_values(study, averaged, partial(grid.design, cells))
            keys = {"model": AVERAGED, "name": request.name, **_variable_columns(study, variables, cells)}
            about = {"set": averaged.set, **averaged_columns(study, averaged, values)}
            yield {**keys, **values.estimate._asdict(), **about}


def _pairs(request: Request) -> tuple[Index, Index]:
    size = request.compared
    starts = np.arange(0, count_of(crossed(request.values)), size)[:, None]
    first, second = np.triu_indices(size, 1)
    return (starts + first).ravel(), (starts + second).ravel()


def _adjusted(differences: Estimates, families: int, confidence: float) -> dict[str, Array]:
    """Tukey's adjustment within each family, for the means that can be estimated."""
    tests = []
    for rows in np.arange(len(differences.value)).reshape(families, -1):
        family = differences.take(rows)
        means = _means_with(int(np.isfinite(family.value).sum()))
        tests.append(family.tests(confidence, Tukey(means)))
    return dict(zip(RowTests._fields, np.concatenate(tests, axis=1), strict=True))


@np.errstate(all="ignore")  # a ratio needs means above zero
def _of_reported_means(
    means: Linked, first: Index, second: Index, on_link_scale: Estimates, families: int, confidence: float
) -> Rows:
    """Their differences and ratios, with the df and the adjustment of the contrasts `on_link_scale`."""
    columns: Rows = {}
    for name, scale in REPORTED_CONTRASTS.items():
        compared = replace(means.compared(first, second, scale).on_link_scale, df=on_link_scale.df)
        tests = _adjusted(compared, families, confidence)
        for suffix, column in (("", "estimate"), ("_low", "conf_low"), ("_high", "conf_high")):
            columns[name + suffix] = from_scale(scale, tests[column])
    return columns


def _means_with(pairs: int) -> int:
    """The fewest means that make so many pairs."""
    return int(np.ceil((1 + np.sqrt(1 + 8 * pairs)) / 2))


def _ratios(tests: dict[str, Array], reading: EffectMeasure) -> Rows:
    if not reading.is_ratio:
        return {}
    low, high = np.sort(reading.of(np.array([tests["conf_low"], tests["conf_high"]])), axis=0)
    of = "odds" if reading.kind == "odds" else "means"
    return {"ratio": reading.of(tests["estimate"]), "ratio_low": low, "ratio_high": high, "ratio_of": of}


def _variable_columns(study: Study, variables: Variables, cells: Cells) -> Rows:
    taken = (*OWN_COLUMNS, *study.case.labels)
    return {
        f"`{name}`" if name in taken else name: (
            variables[name].labels(column)
            if isinstance(column, Factor) or variables[name].is_date
            else column
        )
        for name, column in cells.items()
    }


def _cell_labels(request: Request, variables: Variables, cells: Cells) -> list[str]:
    """As in emmeans, a number follows its variable's name, so that `dose1 - dose2` is not read as a sum."""
    compared = [
        name for name, values in request.values.items() if len(values) > 1 and name not in request.within
    ]
    words = [
        [
            label if label_number(label) is None else name + label
            for label in variables[name].labels(cells[name])
        ]
        for name in compared
    ]
    labels = map(" ".join, zip(*words, strict=True))
    return [f"({label})" if " - " in label else label for label in labels]
