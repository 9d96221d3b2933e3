"""What every sentence about one model's effects may draw on."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from glmflow.language.factors import label_number
from glmflow.model.info import ModelInfo
from glmflow.report import numbers
from glmflow.report.effects.records import EffectModel
from glmflow.report.source import Source

LONGEST_NUMBER = 7  # characters that are shown as they are
R_EXPONENT = re.compile(r"e[+-]\d\d$")


@dataclass(frozen=True)
class DescribedModel:
    """`response` and the keys of `exposures` are in the user's words. `level` is as in "95%"."""

    about: EffectModel
    info: ModelInfo
    response: object
    exposures: dict[object, float]
    level: str

    @classmethod
    def of(cls, source: Source, about: EffectModel) -> Self:
        return cls(
            about=about,
            info=source.info[about.model],
            response=source.label(about.response),
            exposures={source.label(name): mean for name, mean in about.exposure_means.items()},
            level=source.level,
        )


@dataclass(frozen=True)
class Condition:
    """A variable, in the user's words, held at one value."""

    variable: object
    value: str


def labelled(source: Source, conditions: Iterable[tuple[str, str]]) -> list[Condition]:
    return [Condition(source.label(name), value_text(value)) for name, value in conditions]


def value_text(label: str) -> str:
    """A level as it is, and a number with no more digits than a reader wants."""
    number = label_number(label)
    if number is None:
        return label
    if len(label) <= LONGEST_NUMBER and not R_EXPONENT.search(label):
        return label.replace("-", numbers.MINUS)
    if abs(number) < 1e3:
        digits = next(
            own for own in (1, 2, 3) if own == 3 or math.isclose(float(f"{number:.{own}g}"), number)
        )
        return numbers.significant(number, digits)
    return f"{number:,.0f}".replace("-", numbers.MINUS)
