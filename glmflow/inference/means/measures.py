"""What a difference on the link scale means for the response."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import logit

from glmflow.arrays import Array

PROBES = np.array([0.5, 1.25, 2.0])

Kind = Literal["difference", "ratio", "odds", "other"]


class EffectMeasure(NamedTuple):
    """A difference d is one of `factor` * d in the response, its log or its log odds, or is none."""

    kind: Kind
    factor: float = 1.0

    def of(self, difference: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(self.factor * difference) if self.is_ratio else self.factor * difference

    @property
    def is_ratio(self) -> bool:
        return self.kind in ("ratio", "odds")


def effect_measure(back: Callable[[Array], Array]) -> EffectMeasure:
    """Found from `back` itself, so that any link, family and left side, as `log10(y)`, is read rightly."""
    scales: dict[Kind, Callable[[Array], Array]] = {"difference": np.asarray, "ratio": np.log, "odds": logit}
    with np.errstate(all="ignore"):
        for probes in (PROBES, -PROBES):  # a link may allow only one sign
            values = back(probes)
            for kind, forward in scales.items():
                first, second = np.diff(forward(values)) / np.diff(probes)
                if abs(first - second) < 1e-7 * abs(first) < np.inf:
                    return EffectMeasure(kind, float(f"{first:.12g}"))
    return EffectMeasure("other")
