"""Every estimator, by its word under `method`. Each is imported when it is first asked for."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from glmflow.errors import Faults
from glmflow.estimators.base import Estimator, Fittable
from glmflow.spec.methods import METHODS


@cache
def estimator_named(name: str) -> Estimator:
    module = import_module(f"glmflow.estimators.{name}")
    for value in vars(module).values():
        if isinstance(value, type) and issubclass(value, Estimator) and vars(value).get("name") == name:
            return value()
    raise TypeError(f"{module.__name__} must define an Estimator whose `name` is {name!r}")


def all_estimators() -> list[Estimator]:
    return [estimator_named(name) for name in METHODS]


def check_before_fitting(blocks: Sequence[Fittable]) -> None:
    """Lets each estimator refuse what would stop it from fitting its blocks of one comparison."""
    by_method: dict[str, list[Fittable]] = {}
    for block in blocks:
        by_method.setdefault(block.candidate.spec.method, []).append(block)
    faults = Faults()
    for name, own in by_method.items():
        with faults.gathering():
            estimator_named(name).check(own)
    faults.raise_any()


def remedy_for_separation(block: Fittable) -> Estimator | None:
    """An estimator that would give finite estimates for this block, if there is one."""
    return next((one for one in all_estimators() if one.resists_separation and one.could_fit(block)), None)
