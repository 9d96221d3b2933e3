"""Cox's proportional hazards: times to an event, with no distribution assumed for them.

Cox (1972), JRSS B 34, 187-220. Its likelihood compares rows, so it is in `engine/partial_likelihood.py`.
"""

from typing import NoReturn

import numpy as np

from glmflow.arrays import Array
from glmflow.families.base import Family
from glmflow.families.response import Response
from glmflow.families.support import Support
from glmflow.families.words import Advice, FamilyWords, Objection

TIMES = Support("times from zero up", "partial", lambda y: y >= 0, "Correct the cell.")
FOR_A_DISTRIBUTION = "Use `family: weibull`, whose hazards are proportional too."


class Cox(Family):
    """Its mean is the hazard, relative to that of the average row. Agrees with `survival::coxph`."""

    name = "cox"
    mistaken_names = ("coxph", "cox_ph")
    links = unimodal_links = ("log",)
    scale = "log"
    support = TIMES
    has_row_distribution = False
    has_intercept = False
    words = FamilyWords(
        "Cox's proportional hazards",
        "Cox",
        "",
        "h is a row's hazard at the time t, and h₀ the baseline hazard, which may take any shape.",
        equation="hazards",
        ratio_of="hazards",
    )
    advice = Advice(for_other_shape="lognormal")

    def _undefined(self, *_: object) -> NoReturn:
        raise TypeError("a row of Cox's model has no distribution of its own")

    derivatives = variance = cdf = draw = _undefined

    def rough_means(self, y: Response) -> Array:
        return np.ones(y.values.shape)

    def objection_to(self, key: str) -> Objection:
        mend = "For hazards of another shape in each group, add `strata(group)` to the formula."
        return Objection("it leaves the distribution of the times open", mend)

    def objection_to_no_intercept(self) -> Objection:
        reason = "the baseline hazard of the cox family stands for the intercept"
        return Objection(reason, "Take the `0` or `- 1` out of the formula.")
