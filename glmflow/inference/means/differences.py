"""Differences between the cells of a grid, on the scale on which a model's effects add."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from glmflow.arrays import Index
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor
from glmflow.inference.means.measures import EffectMeasure, effect_measure
from glmflow.model.expectation import Linked, linked, summed, working_predictor
from glmflow.model.fitted import FittedModel
from glmflow.model.sums import RowWeights
from glmflow.model.uncertainty import Estimates, Uncertainty


def differences_of(
    model: FittedModel, predictors: Sequence[Predictor], first: Index, second: Index
) -> tuple[Estimates, EffectMeasure]:
    """The cells `first` less the cells `second` on the link scale, and how to read that."""
    sums = [RowWeights.differences(first, second)]
    differences, reading = link_sums(model.uncertainty, np.array([model.member]), predictors, sums)
    return differences.on_link_scale, reading


def link_sums(
    uncertainty: Uncertainty, members: Index, predictors: Sequence[Predictor], sums: Sequence[RowWeights]
) -> tuple[Linked, EffectMeasure]:
    """On the link scale, with random effects at zero; and how to read them."""
    block = uncertainty.block
    family = block.family
    latent_reading = family.latent_reading(block.likelihood.link)
    # Several predictors, or the parameters of a nonlinear one, may share in the mean.
    if not ((family.has_linked_mean or latent_reading) and predictors[0].is_linear):
        means = linked(uncertainty, members, predictors)
        return summed(means.estimand, uncertainty, sums), effect_measure(means.back)
    # Differences of the model matrix's rows can be estimable, and have more df, than the rows themselves.
    apart = reduce(_summed_predictors, sums, predictors)
    found = linked(uncertainty, members, apart, working_predictor(family, "mean") if latent_reading else None)
    reading = EffectMeasure(latent_reading) if latent_reading else effect_measure(found.back)
    return summed(found.estimand, uncertainty, ()), reading


def _summed_predictors(predictors: Sequence[Predictor], sums: RowWeights) -> Sequence[Predictor]:
    mean, *others = predictors
    return [_summed_predictor(mean, sums), *(own.take(sums.rows[:, 0]) for own in others)]


def predictor_difference(predictor: Predictor, first: Index, second: Index) -> Predictor:
    return _summed_predictor(predictor, RowWeights.differences(first, second))


def _summed_predictor(predictor: Predictor, sums: RowWeights) -> Predictor:
    offset = None if predictor.offset is None else sums.of(predictor.offset)
    return replace(predictor, columns=ModelMatrix(sums.of(predictor.columns.values)), offset=offset)
