"""The values that a response may take, and which likelihoods on them can be compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from glmflow.arrays import Array, Mask

# Likelihoods of different measures cannot be compared. "mixed" is a density with some masses.
Measure = Literal["density", "probability", "mixed", "partial"]

MEASURE_WORDS = {
    "density": "a density of measurements",
    "probability": "a probability of counts",
    "mixed": "a density with a mass at zero",
}


@dataclass(frozen=True)
class Support:
    """The values that a response may take, and what to try when it takes others."""

    words: str
    measure: Measure
    holds: Callable[[Array], Mask]
    advice: str = ""
    # Whether values are amounts, so that the distance between two of them means something.
    is_numeric: bool = True
    # The values that a "mixed" measure gives a probability in every row.
    masses: tuple[float, ...] = ()

    @property
    def has_negatives(self) -> bool:
        return bool(self.holds(-np.ones(1))[0])

    def obstacle_to_comparing(self, other: "Support") -> str | None:
        """Why a likelihood on `other` cannot be ranked beside one on this, if it cannot."""
        if self.is_numeric != other.is_numeric:
            return "the likelihood of ordered classes is not compared with that of other families"
        if (self.measure == "partial") != (other.measure == "partial"):
            return "a Cox model uses only the order of the events, so it is not compared with other families"
        if self.measure != other.measure:
            theirs, ours = MEASURE_WORDS[other.measure], MEASURE_WORDS[self.measure]
            return f"the likelihood is {theirs}, which cannot be compared with {ours}"
        if unshared := {*self.masses} ^ {*other.masses}:
            return f"a {max(unshared):g} has a probability in one likelihood, and a density in the other"
        return None
