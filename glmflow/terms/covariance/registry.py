"""Which covariance structure a random term of a formula has."""

from importlib import import_module
from typing import TYPE_CHECKING

from glmflow.engine.covariance import Covariance
from glmflow.language.structures import StructureCall
from glmflow.terms.covariance.diagonal import Diagonal
from glmflow.terms.covariance.unstructured import Unstructured

if TYPE_CHECKING:
    from glmflow.terms.covariance.structure import Structure


def structure_named(name: str) -> "Structure":
    """Each is the class of that name in the module of that name, which is imported only when used."""
    structure: Structure = getattr(import_module(f"glmflow.terms.covariance.{name}"), name.title())()
    return structure


def checked_structure(call: StructureCall, *, residual: bool) -> StructureCall:
    """With its defaults filled in. It is `residual` under the key `correlation`."""
    return structure_named(call.name).checked(call, residual=residual)


def covariance_of(width: int, *, correlated: bool) -> Covariance:
    """For `width` effects in each level. `correlated` is whether the term is written with a single bar."""
    return Unstructured(width) if correlated and width > 1 else Diagonal(width)
