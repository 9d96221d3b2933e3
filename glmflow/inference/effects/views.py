"""What an effect plot draws along each predictor: the expected response, its factors, or each class."""

from typing import NamedTuple

from glmflow.families.base import Quantity
from glmflow.inference.effects.predictors import FocalPredictors
from glmflow.model.expectation import Linked, working_predictor
from glmflow.model.fitted import FittedModel
from glmflow.model.marginal import expected_by
from glmflow.model.row_design import RowDesign


class View(NamedTuple):
    """A quantity to draw; None for the expected response. With a `line`, it is that line of its panels."""

    name: str
    quantity: Quantity | None = None
    line: int | None = None

    def at(self, model: FittedModel, rows: RowDesign) -> Linked:
        if self.quantity is None or self.name not in model.family.parts:
            return expected_by(model, rows, self.quantity)
        own = model.linked(rows.predictors, working_predictor(model.family, self.name))
        return own.read_on(self.quantity.scale)

    def varies_with(self, predictors: FocalPredictors, name: str) -> bool:
        """One part of the response is flat along a predictor that only the other has."""
        if self.quantity is None or self.line is not None:
            return True
        part = self.name if self.name in predictors.model.family.parts else "mean"
        return any(name in group for group in predictors.groups(part))


def views_of(predictors: FocalPredictors) -> list[View]:
    """Views of different names have panels of their own."""
    family = predictors.model.family
    if classes := family.class_quantities():
        return [View("classes", quantity, line) for line, quantity in enumerate(classes.values())]
    components = family.component_quantities()
    varying = [name for name in components if predictors.groups(name)]  # a constant has nothing to show
    if not varying:
        return [View("expected")]
    return [View("expected"), *(View(name, quantity) for name, quantity in components.items())]
