"""Pointing a fault at the model that caused it."""

from contextlib import AbstractContextManager

from glmflow.errors import located
from glmflow.spec.grids import ModelSpec


def blamed(model: ModelSpec, key: str) -> AbstractContextManager[None]:
    """Points a fault at the line of one of the model's keys."""
    return located(model.place_of(key), model.subject)
