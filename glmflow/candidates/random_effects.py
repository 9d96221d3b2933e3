"""A formula's random effects, as the engine takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from glmflow.engine.fits import Fits
from glmflow.engine.problem import Problem, RandomEffect
from glmflow.errors import refusal
from glmflow.language.evaluator import Evaluator
from glmflow.language.terms import RandomTerm


@dataclass(frozen=True, eq=False)
class RandomPart:
    term: RandomTerm
    effect: RandomEffect
    names: list[str]  # of the effects
    levels: Sequence[str]


def build_random_parts(terms: Sequence[RandomTerm], evaluator: Evaluator) -> list[RandomPart]:
    if terms:
        raise refusal("random effects are not supported by this version of glmflow.", "Remove them.")
    return []


def random_obstacle(small: Sequence[RandomPart], large: Sequence[RandomPart]) -> tuple[str | None, bool]:
    """Why the smaller's random effects are not among the larger's, and whether a variance is added."""
    return None, False


def random_notes(parts: Sequence[RandomPart], problem: Problem, fits: Fits, member: int) -> list[str]:
    """Sentences on a singular fit, and on a grouping factor with few levels."""
    return []
