"""Links, and one small class for each family."""

from glmflow.families.base import Family
from glmflow.families.binomial import Binomial, QuasiBinomial
from glmflow.families.counts import NegativeBinomial, Poisson, QuasiPoisson
from glmflow.families.normal import Gaussian, Lognormal
from glmflow.families.skewed import Gamma, InverseGaussian

_CLASSES: tuple[type[Family], ...] = (
    Gaussian,
    Binomial,
    Poisson,
    Gamma,
    InverseGaussian,
    NegativeBinomial,
    Lognormal,
    QuasiBinomial,
    QuasiPoisson,
)
FAMILIES = {name: family for family in _CLASSES for name in (family.name, *family.aliases)}
