"""What to say of a sample."""

import numpy as np

from glmflow.engine.fits import Ending, Fits
from glmflow.estimators.bayes.diagnostics import RANKABLE, SOUND, Limits, Mixing
from glmflow.estimators.bayes.draws import posterior_of
from glmflow.estimators.bayes.importance import pareto_limit


def mixing_of(fits: Fits, member: int) -> Mixing:
    return Mixing.of(posterior_of(fits), member)


def unreliable_rows(fits: Fits, member: int) -> int:
    limit = pareto_limit(posterior_of(fits).draws.shape[1])
    return int(np.sum(~(posterior_of(fits).pareto_k[member] <= limit)))


def sampling_note(fits: Fits, member: int) -> str:
    """Empty for a sound sample."""
    if fits.endings[member] == Ending.NO_START:
        return "No coefficients keep every mean inside the link's range. Try `link: log` or `link: logit`."
    mixing = mixing_of(fits, member)
    if not fits.usable[member]:
        faults = _faults(mixing, RANKABLE) or "some rows have no predictive density"
        return f"The chains did not mix: {faults}. {_mend(mixing, RANKABLE)}"
    notes = []
    if faults := _faults(mixing, SOUND):
        notes.append(f"The sample is rough: {faults}. {_mend(mixing, SOUND)}")
    if rows := unreliable_rows(fits, member):
        noun = "rows" if rows > 1 else "row"
        notes.append(
            f"Pareto k is over {pareto_limit(mixing.draws):.2g} in {rows:,} {noun}, "
            "so LOO may flatter this model. Check those rows, or try a family with heavier tails."
        )
    return " ".join(notes)


def _faults(mixing: Mixing, limits: Limits) -> str:
    words = (
        f"R-hat reaches {mixing.rhat:.3f} (limit {limits.rhat})",
        f"the effective sample size falls to {np.floor(mixing.ess):.0f} (at least {limits.ess} needed)",
        f"{mixing.divergent:,} of {mixing.draws:,} draws diverged",
    )
    if np.isnan(mixing.rhat + mixing.ess):
        return "a chain did not move"
    return "; ".join(fault for fault, passed in zip(words, mixing.passes(limits), strict=True) if not passed)


def _mend(mixing: Mixing, limits: Limits) -> str:
    if not mixing.passes(limits)[2]:
        return (
            "Give narrower `priors`, use a link without bounds such as log or logit, or simplify the model."
        )
    return f"Set `draws: {min(max(1000, mixing.draws), 100_000)}` and `warmup: 1000`, or simplify the model."
