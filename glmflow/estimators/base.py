"""The seam between a candidate and the way that it is fitted."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Literal

from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch

if TYPE_CHECKING:
    from glmflow.candidates.block import Block


class Estimator(ABC):
    """How to fit, at what cost, and what the fit can do. `name` is its word under `method`."""

    name: str
    # What its candidates are ranked by: an information criterion, leave-one-out prediction, or nothing.
    score: Literal["likelihood", "loo"] | None = None
    # Whether a fit is the likelihood's maximum, as likelihood ratios, R² and refits to other rows need.
    maximises_likelihood = False
    # Whether outlying rows lose weight, so that the residuals need not follow the family.
    resists_outliers = False

    @abstractmethod
    def fit(self, block: "Block", batch: Batch, *, roots: bool = False) -> Fits:
        """Never raises for a model that cannot be fitted: its ending says why. `roots` keeps covariances."""
