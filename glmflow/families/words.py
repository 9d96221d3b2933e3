"""What a family gives to messages and to the report: its nouns, its symbols and its advice."""

from dataclasses import dataclass
from typing import NamedTuple

SPARE_SYMBOLS = "φψω"


class Objection(NamedTuple):
    """Why a family cannot do what a spec asks, as a clause, and what to write instead."""

    reason: str
    mend: str


@dataclass(frozen=True)
class FamilyWords:
    """`noun` names the family in the Methods. Its equation reads `y ~ law(symbols)`, glossed by `note`."""

    noun: str
    law: str
    symbols: str  # one letter for each argument of the law
    note: str = ""
    dispersion_symbol: str = ""  # the one that a `dispersion` formula models
    dispersion_noun: str = "the family's own parameter"
    # For a law of cumulative probabilities, whose equation sets a threshold against the linear predictor.
    threshold_symbol: str = ""
    dispersion_note: str = ""  # glosses `dispersion_symbol`, where `note` does not
    # Follows "mean y", where the mean's formula describes less than the whole response.
    mean_holds: str = ""
    mean_holds_under_dispersion: str = ""  # the same, where a `dispersion` formula moves the mean too
    rows_counted: str = ""  # those that `informs_dispersion`, if not all
    equation: str = ""  # the template in `equations/`, if it has one of its own
    ratio_of: str = "means"  # what the exponential of a difference on a log link compares

    @staticmethod
    def plain(name: str, parameters: tuple[str, ...]) -> "FamilyWords":
        """For a family that declares no words: it goes by its name, and its parameters by theirs."""
        symbols = SPARE_SYMBOLS[: len(parameters)]
        meanings = ", ".join(f"{symbol} is {own}" for symbol, own in zip(symbols, parameters, strict=False))
        note = f"The mean is μ, {meanings}." if meanings else ""
        return FamilyWords(name, name, f"μ{symbols}", note, dispersion_symbol=symbols[:1])


@dataclass(frozen=True)
class ZeroWords:
    """The words of one kind of zero part."""

    key: str  # in a spec
    label: str  # before its formula
    noun: str  # in the Methods
    event: str  # what it gives the probability of
    rest: str  # which values the other parts describe, after the law in an equation
    claims_every_zero: bool  # or only those beyond the family's own


@dataclass(frozen=True)
class Advice:
    """The family to try when a check finds fault with this one."""

    for_more_scatter: str | None = None
    for_less_scatter: str | None = None
    for_other_shape: str | None = None
    for_skew: str | None = None  # where the response is positive, and its logarithm would fit better
    for_no_zeros: str | None = None  # where many zeros are expected, and there is none
    for_proportions: str | None = None  # where the values run from 0 to 1, and some reach an end
