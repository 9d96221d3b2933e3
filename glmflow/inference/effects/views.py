"""What an effect plot draws along each predictor: the expected response, its factors, or each class."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from glmflow.engine.problem import Predictor
from glmflow.families.base import Quantity
from glmflow.families.links import from_scale
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.model.expectation import Linked, working_predictor
from glmflow.model.fitted import FittedModel


class View(NamedTuple):
    """A quantity to draw; None for the expected response. With a `line`, it is that line of its panels."""

    name: str
    quantity: Quantity | None = None
    line: int | None = None

    def at(self, model: FittedModel, predictors: Sequence[Predictor]) -> Linked:
        if self.quantity is None or self.name not in model.family.parts:
            return model.linked(predictors, self.quantity)
        own = model.linked(predictors, working_predictor(model.family, self.name))
        return replace(own, back=partial(from_scale, self.quantity.scale))


def views_of(predictors: FocalPredictors) -> list[View]:
    """Views of different names stand side by side."""
    family = predictors.model.family
    if classes := family.class_quantities():
        return [View("classes", quantity, line) for line, quantity in enumerate(classes.values())]
    components = family.component_quantities()
    varying = [name for name in components if predictors.groups(name)]  # a constant has nothing to show
    if not varying:
        return [View("expected")]
    return [View("expected"), *(View(name, quantity) for name, quantity in components.items())]
