"""Fit, rank and report candidate regression models."""

from typing import TYPE_CHECKING

from glmflow.errors import GlmflowError

if TYPE_CHECKING:
    from glmflow.analysis import Result, analyse

__version__ = "0.1.0"
__all__ = ["GlmflowError", "Result", "__version__", "analyse"]


def __getattr__(name: str) -> object:
    # The numerical stack is imported on first use, so that `glmflow --help` answers at once.
    if name not in ("Result", "analyse"):
        raise AttributeError(f"module 'glmflow' has no attribute {name!r}")
    from glmflow import analysis

    return getattr(analysis, name)
