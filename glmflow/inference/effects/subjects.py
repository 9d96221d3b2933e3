"""What the sentences about each of a model's formulas speak of, and by what measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Index
from glmflow.engine.problem import Predictor
from glmflow.families.base import Quantity
from glmflow.families.links import Scale
from glmflow.inference.means.differences import differences_of
from glmflow.inference.means.measures import EffectMeasure, effect_measure
from glmflow.model.expectation import Linked, working_predictor
from glmflow.model.fitted import FittedModel
from glmflow.model.marginal import asks_for_mean, expected_by
from glmflow.model.row_design import RowDesign
from glmflow.model.uncertainty import Estimates

WHOLE = "response"  # in place of a part: the expected response, where several formulas share in it
SCALES: dict[str, Scale] = {"difference": "identity", "ratio": "log", "odds": "logit"}


@dataclass(frozen=True, eq=False)
class Subject:
    """What a part's predictor is about: the expected response, or a `quantity` that shares in it."""

    model: FittedModel
    part: str
    reading: EffectMeasure
    quantity: Quantity | None = None
    working: Quantity | None = None  # the same on its own scale, where an extreme value keeps its digits

    @property
    def has_one_effect(self) -> bool:
        """Whether a step in the predictor can be told as one number, which holds wherever it is taken."""
        is_latent = self.model.family.latent_reading(self.model.block.likelihood.link) is not None
        return is_latent or self.reading.kind != "other"

    def differences(self, predictors: Sequence[Predictor], first: Index, second: Index) -> Estimates:
        if self.part == WHOLE:
            return self.model.linked(predictors).compared(first, second, "log").on_link_scale
        if self.quantity is None:
            return differences_of(self.model, predictors, first, second)[0]
        return self.model.linked(predictors, self.working or self.quantity).differences(first, second)

    def values(self, rows: RowDesign) -> Linked:
        quantity = self.quantity
        block = self.model.block
        family = block.family
        if quantity and self.part == "mean" and family.models_logarithm and asks_for_mean(block):
            quantity = Quantity(lambda *s: family.conditional.arithmetic_mean(*s[: family.own.stop]), "log")
        return expected_by(self.model, rows, quantity)


def subjects_of(model: FittedModel, centre: Sequence[Predictor]) -> list[Subject]:
    """`centre` holds the predictors in any one row."""
    if quantities := model.family.part_quantities():
        return [_part_subject(model, part, quantity) for part, quantity in quantities.items()]
    only = np.zeros(1, np.intp)
    _, reading = differences_of(model, centre, only, only)
    return [Subject(model, "mean", reading)]


def whole_subject(model: FittedModel) -> Subject | None:
    """The expected response with its zeros, where each formula speaks of only a part of it."""
    return Subject(model, WHOLE, EffectMeasure("ratio")) if model.family.zero_words else None


def _part_subject(model: FittedModel, part: str, quantity: Quantity) -> Subject:
    measure = effect_measure(model.block.likelihood.along(part, quantity))
    scale = SCALES.get(measure.kind, quantity.scale)
    is_working_scale = scale == quantity.scale and measure.factor == 1
    return Subject(
        model,
        part,
        reading=EffectMeasure(measure.kind),
        quantity=Quantity(quantity.of, scale),
        working=working_predictor(model.family, part) if is_working_scale else None,
    )
