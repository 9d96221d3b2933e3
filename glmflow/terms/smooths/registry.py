"""The kinds of spline that `bs` can name."""

from glmflow.terms.smooths.cubic import CubicBasis, ShrinkingCubicBasis
from glmflow.terms.smooths.cyclic import CyclicBasis
from glmflow.terms.smooths.spline_basis import SplineBasis
from glmflow.terms.smooths.thin_plate import ShrinkingThinPlateBasis, ThinPlateBasis

DEFAULT_BASIS = ThinPlateBasis()
DEFAULT_MARGIN = CubicBasis()
_KINDS = (DEFAULT_BASIS, DEFAULT_MARGIN, CyclicBasis(), ShrinkingThinPlateBasis(), ShrinkingCubicBasis())
BASES: dict[str, SplineBasis] = {basis.name: basis for basis in _KINDS}
