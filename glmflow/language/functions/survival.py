"""`Surv`, the left side of a model of censored values."""

import numpy as np

from glmflow.language.deparse import deparse
from glmflow.language.functions.site import Site
from glmflow.language.syntax import Expression, Text
from glmflow.language.values import Matrix

SIDES: dict[Expression | None, int] = {None: 1, Text("right"): 1, Text("left"): -1}


def surv(
    site: Site,
    time: Expression,
    time2: Expression | None = None,
    event: Expression | None = None,
    *,
    type: Expression | None = None,
) -> Matrix:
    """The values, and 1 where each was seen. As in R, the second of two arguments is the event."""
    if (time2 is not None and event is not None) or type not in SIDES:
        raise site.refusal(
            "glmflow fits values censored on the right or on the left, but not intervals or late entry.",
            'Write `Surv(time, event)`, or `Surv(value, seen, type = "left")`. For deaths between visits, '
            "give each visit a row, and use `family: binomial` with `link: cloglog`.",
        )
    event = event or time2
    seen = np.ones(1) if event is None else site.numbers(event)
    if event is not None:
        site.flag(
            (seen != 0) & (seen != 1) & ~np.isnan(seen),
            event,
            "but `Surv` needs 1 for a value that was seen, and 0 for one that was censored.",
            f"Say which code is the event, as in `{deparse(event)} == 2`.",
        )
    return Matrix(np.stack(np.broadcast_arrays(site.numbers(time), seen)), ("time", "status"))


FUNCTIONS = {"Surv": surv}
