"""Differences between the cells of a grid, on the scale on which a model's effects add."""

from collections.abc import Sequence
from dataclasses import replace

from glmflow.arrays import Index
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor
from glmflow.inference.means.measures import EffectMeasure, effect_measure
from glmflow.model.expectation import working_predictor
from glmflow.model.fitted import FittedModel
from glmflow.model.uncertainty import Estimates


def differences_of(
    model: FittedModel, predictors: Sequence[Predictor], first: Index, second: Index
) -> tuple[Estimates, EffectMeasure]:
    """The cells `first` less the cells `second` on the link scale, and how to read that."""
    family = model.family
    latent_reading = family.latent_reading(model.block.likelihood.link)
    if not (family.has_linked_mean or latent_reading):  # several predictors share in the mean
        means = model.linked(predictors)
        return means.differences(first, second), effect_measure(means.back)
    # Differences of the model matrix's rows can be estimable, and have more df, than the rows themselves.
    mean, *others = predictors
    apart = [predictor_difference(mean, first, second), *(own.take(first) for own in others)]
    if latent_reading:
        latent = model.linked(apart, working_predictor(family, "mean"))
        return latent.on_link_scale, EffectMeasure(latent_reading)
    differences = model.linked(apart)
    return differences.on_link_scale, effect_measure(differences.back)


def predictor_difference(predictor: Predictor, first: Index, second: Index) -> Predictor:
    values = predictor.columns.values
    offset = predictor.offset
    return replace(
        predictor,
        columns=ModelMatrix(values[:, first] - values[:, second]),
        offset=None if offset is None else offset[first] - offset[second],
    )
