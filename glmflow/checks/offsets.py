"""Whether an offset is on the scale of the link."""

from functools import partial
from math import exp

import numpy as np

from glmflow.candidates.block import Block
from glmflow.candidates.exposure import has_log_scale, is_unlogged
from glmflow.candidates.goodness import pearson_dispersion
from glmflow.checks import mends
from glmflow.checks.amending import amended
from glmflow.checks.check import check
from glmflow.checks.finding import Finding, Verdict, judge, untested
from glmflow.checks.fit import Fit
from glmflow.engine.problem import Batch
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Expression


def _unlogged(fit: Fit) -> list[Expression]:
    model = fit.model
    if not has_log_scale(model.block.likelihood, model.block.outcome):
        return []
    return [own for own in model.candidate.terms.offsets if is_unlogged(own, model.sample.evaluator)]


@check(title="offset", applies=lambda fit: bool(_unlogged(fit)), symbol="gain", upsets_others=True)
def offset_scale(fit: Fit) -> list[Finding]:
    """The log-likelihood that the model gains when a positive offset is logged.

    Only a fit can tell an exposure from a column that holds its logarithm already. The two models have the
    same df, and a wrong one leads by g with a chance under exp(-g): Royall (2000), JASA 95, 760-768.
    """
    return [_logged(fit, offset) for offset in _unlogged(fit)]


def _logged(fit: Fit, offset: Expression) -> Finding:
    text = deparse(offset)
    formula = mends.with_logged_offset(fit, offset)
    by_likelihood = partial(amended, fit, method="ml", priors={})
    gain = _gain(by_likelihood(), by_likelihood(formula=formula))
    if np.isnan(gain):
        return untested(f"the model cannot be fitted both with `{text}` and with its logarithm")
    p_value = exp(-max(gain, 0))
    if (verdict := judge(p_value, gain, notable=0, grave=0)) == Verdict.OK:
        return Finding(gain, p_value, meaning=f"No sign that the offset `{text}` should be logged.")
    meaning = (
        f"An offset is added on the log scale, so `offset({text})` multiplies the mean by e to the power of "
        f"`{text}`. For a mean in proportion to it, write `offset(log({text}))`, which fits far better."
    )
    return Finding(gain, p_value, verdict, meaning, mends.setting("formula", formula))


def _gain(plain: Block | None, logged: Block | None) -> float:
    if plain is None or logged is None:
        return np.nan
    before, after = (block.solve(Batch(block.masks(np.arange(1)))) for block in (plain, logged))
    if not (before.usable[0] and after.usable[0]):
        return np.nan
    gain = float(after.loglik[0] - before.loglik[0])
    if logged.family.parameters or not logged.family.has_deviance:
        return gain
    return gain / float(np.fmax(pearson_dispersion(logged, after)[0], 1))  # scatter inflates any gain
