"""Links, and one small class for each family. Any module of this package may define a family."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from glmflow.families.base import Family


def _named_classes() -> Iterator[type[Family]]:
    for module in iter_modules(__path__):
        for value in vars(import_module(f"{__name__}.{module.name}")).values():
            if isinstance(value, type) and issubclass(value, Family) and "name" in vars(value):
                yield value


FAMILIES = {
    name: family
    for family in sorted(_named_classes(), key=lambda family: family.name)
    for name in (family.name, *family.aliases)
}
# A subclass answers to its own names alone, not to those that it inherits.
MISTAKEN_NAMES = {
    mistaken: family.name
    for family in FAMILIES.values()
    for mistaken in vars(family).get("mistaken_names", ())
}
