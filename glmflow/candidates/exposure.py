"""Offsets that should have been logged."""

import numpy as np

from glmflow.candidates.outcome import Outcome
from glmflow.errors import refusal
from glmflow.families.likelihood import Likelihood
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.syntax import Call, Expression, parts_of
from glmflow.language.transform import LOGARITHMS

WIDEST_OFFSET = 35  # on the log scale: means 1e15 apart, which is past the largest count


def has_log_scale(likelihood: Likelihood, outcome: Outcome) -> bool:
    """Whether the mean's predictor is the logarithm of an amount or of a rate."""
    is_logged = likelihood.family.models_logarithm or bool(outcome.transform and outcome.transform.is_log)
    return likelihood.link.name in ("log", "cloglog") or (is_logged and likelihood.link.name == "identity")


def is_unlogged(offset: Expression, evaluator: Evaluator) -> bool:
    """Whether it could be an exposure itself: it is positive, varies, and takes no logarithm."""
    values = evaluator.numbers(offset)
    return bool(not _takes_logarithm(offset) and values.min() > 0 and np.ptp(values) > 0)


def _takes_logarithm(node: Expression) -> bool:
    if not isinstance(node, Call):
        return False
    return node.function in LOGARITHMS or any(map(_takes_logarithm, parts_of(node)))


def refuse_unlogged(offsets: tuple[Expression, ...], evaluator: Evaluator) -> None:
    """On a log scale, an offset too wide to fit. The check `offset_scale` judges the narrower ones."""
    for offset in offsets:
        if is_unlogged(offset, evaluator) and (width := np.ptp(evaluator.numbers(offset))) > WIDEST_OFFSET:
            text = deparse(offset)
            raise refusal(
                f"an offset is added on the log scale, so `offset({text})` would make some means e to the "
                f"power of {width:,.0f} times as large as others.",
                f"For a mean in proportion to it, write `offset(log({text}))`.",
                excerpt=offset.excerpt,
            )
