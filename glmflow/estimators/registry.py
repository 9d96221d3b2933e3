"""Every estimator, by its word under `method`."""

from functools import cache
from importlib import import_module

from glmflow.estimators.base import Estimator

MODULES = {"ml": "ml", "firth": "firth", "robust": "robust", "bayes": "bayes.estimator"}


@cache
def estimator_named(name: str) -> Estimator:
    import_module(f"glmflow.estimators.{MODULES[name]}")
    return next(kind() for kind in Estimator.__subclasses__() if kind.name == name)
