"""Every check that a module of this package defines."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from glmflow import checks
from glmflow.checks.check import Check

# The order of a model's checks. Any that is not named here follows, by its name.
ORDER = (
    "offset_scale",
    "proportional_hazards",
    "uniformity",
    "dispersion",
    "zero_inflation",
    "outliers",
    "residual_pattern",
    "breusch_pagan",
    "shapiro_wilk",
    "random_slopes",
    "random_parameters",
    "group_effects",
    "moran",
    "autocorrelation",
    "phylogenetic_signal",
    "separation",
    "sample_size",
    "vif",
)


def _declared() -> Iterator[Check]:
    for module in iter_modules(checks.__path__):
        if module.name not in ("registry", "tables"):  # which import this one
            values = vars(import_module(f"{checks.__name__}.{module.name}")).values()
            yield from (value for value in values if isinstance(value, Check))


def _position(check: Check) -> tuple[int, str]:
    return (*ORDER, check.name).index(check.name), check.name


CHECKS = {check.name: check for check in sorted(_declared(), key=_position)}


def check_title(name: str) -> str:
    """What sentences call the check that the `checks` table calls `name`."""
    return CHECKS[name].title
