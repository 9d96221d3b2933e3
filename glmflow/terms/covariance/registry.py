"""Which covariance structure a random term of a formula has."""

from glmflow.engine.covariance import Covariance
from glmflow.terms.covariance.diagonal import Diagonal
from glmflow.terms.covariance.unstructured import Unstructured


def covariance_of(width: int, *, correlated: bool) -> Covariance:
    """For `width` effects in each level. `correlated` is whether the term is written with a single bar."""
    return Unstructured(width) if correlated and width > 1 else Diagonal(width)
