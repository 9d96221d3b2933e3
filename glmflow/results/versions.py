"""The versions of all that can change a number."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING

from glmflow import __version__

if TYPE_CHECKING:
    from glmflow.selection.case import Case

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "statsmodels")


def installed_versions(more: Iterable[str] = ()) -> dict[str, str]:
    """`more` names the libraries that only some estimators use."""
    return {name: _version(name) for name in ("glmflow", "Python", *LIBRARIES, *more)}


def fitting_versions(cases: Iterable["Case"]) -> dict[str, str]:
    blocks = (block for case in cases for block in case.comparison.blocks)
    return installed_versions(sorted({name for block in blocks for name in block.estimator.libraries}))


@cache
def _version(name: str) -> str:
    own = {"glmflow": __version__, "Python": platform.python_version()}
    try:
        return own.get(name) or metadata.version(name)
    except metadata.PackageNotFoundError:
        return "not installed"
