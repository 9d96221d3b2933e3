"""The bases that `bs` can name."""

from glmflow.terms.smooths.basis import SmoothBasis
from glmflow.terms.smooths.cubic import CubicBasis
from glmflow.terms.smooths.cyclic import CyclicBasis
from glmflow.terms.smooths.thin_plate import ThinPlateBasis

DEFAULT_BASIS = ThinPlateBasis()
BASES: dict[str, SmoothBasis] = {basis.name: basis for basis in (DEFAULT_BASIS, CubicBasis(), CyclicBasis())}
