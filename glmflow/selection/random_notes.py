"""What the ranking's notes say of a fit's random effects."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Problem
from glmflow.terms.random_effects import RandomPart, tied_slopes

FEW_LEVELS = 5
NEAR_ZERO = 0.5  # standard deviations outside the data, which lets visits be numbered from 1
EXTREME_SD = 5  # on the link scale of a probability


def random_notes(parts: Sequence[RandomPart], problem: Problem, fits: Fits, member: int) -> list[str]:
    """Sentences on a singular fit, a variance too large to integrate, and a factor with few levels."""
    notes = []
    for part, slots in zip(parts, problem.random_slots, strict=True):
        factor = part.effect.factor(fits.coefficients[member, slots])
        tied = [name for own, name, distance in tied_slopes(parts) if own is part and distance > NEAR_ZERO]
        if fits.usable[member] and fits.masks[member, slots].all() and not factor.diagonal().all():
            notes.append(_singular_note(part, factor, bool(tied)))
        if tied:
            notes.append(
                f"The slopes of `{tied[0]}` are uncorrelated with the intercepts, which ties them to where "
                f"`{tied[0]}` is 0. That is outside the data, so centre it, or write a single `|`."
            )
        if fits.loglik_error[member] and fits.usable[member] and _is_extreme(problem, part, factor):
            notes.append(
                f"Levels of `{part.group}` differ so much that most are all or nothing. The integral "
                "over them was not found accurately, so doubt this likelihood and these estimates."
            )
        if part.placed and not fits.usable[member] and _is_extreme(problem, part, factor):
            notes.append(
                f"The sd of `{part.group}` runs away, as it can where each of its levels has one outcome. "
                "`method: bayes` does not need the approximation that fails here."
            )
    few = {part.group: part for part in parts if not part.placed and len(part.levels) < FEW_LEVELS}
    return notes + [_few_levels_note(part, problem, fits.masks[member]) for part in few.values()]


def _few_levels_note(part: RandomPart, problem: Problem, mask: Mask) -> str:
    """As a fixed effect, the factor would swallow any term that is constant within its levels."""
    columns = problem.mean.columns.values[mask[problem.mean.slots]]
    codes = part.effect.codes
    firsts = np.unique(codes, return_index=True)[1]
    is_between = any(np.ptp(own) and (own == own[firsts][codes]).all() for own in columns)
    advice = "" if is_between else ": try it as a fixed effect"
    return f"`{part.group}` has only {len(part.levels)} levels, so its variance is poorly known{advice}."


def singular_terms(block: Block, fits: Fits) -> Mask:
    """(members, any): members that agree in these get the same notes."""
    marks: list[Mask] = [np.zeros((len(fits), 0), bool)]
    for part, slots in zip(block.random, block.problem.random_slots, strict=True):
        factor = part.effect.factor(fits.coefficients[:, slots])
        extreme = _is_extreme(block.problem, part, factor) & ((fits.loglik_error != 0) | ~fits.usable)
        marks += [np.einsum("mii->mi", factor) == 0, np.count_nonzero(factor, axis=2) == 0, extreme[:, None]]
    return np.concatenate(marks, axis=1)


def _is_extreme(problem: Problem, part: RandomPart, factor: Array) -> Mask:
    family = problem.likelihood.family
    columns = part.effect.columns
    variance = np.einsum("...ik,ij,...jk->...", factor, columns @ columns.T / columns.shape[1], factor)
    return np.asarray((variance > EXTREME_SD**2) & family.is_categorical & part.is_on_link_scale)


def _singular_note(part: RandomPart, factor: Array, is_tied: bool) -> str:
    if part.placed:
        return f"The variance of `{part.group}` is estimated as zero: it adds nothing. It still counts in df."
    flat = [f"`{name}`" for name, row in zip(part.names, factor, strict=True) if not row.any()]
    if not flat:
        how = "perfectly correlated" if len(factor) == 2 else "so correlated that one follows from the others"
        return f"The random effects of `{part.group}` are estimated as {how}: {_simpler(part)}."
    which = "" if len(flat) == len(factor) and part.predictor == "mean" else f" in {' and '.join(flat)}"
    reading = "" if is_tied else ": they differ no more than chance would make them"
    return (
        f"The variance{which} between levels of `{part.group}` is estimated as zero{reading}. "
        "It still counts in df."
    )


def _simpler(part: RandomPart) -> str:
    columns = part.effect.columns[1:]
    holds_zero = ((columns.min(axis=1) <= 0) & (columns.max(axis=1) >= 0)).all()
    return f"try `||`{'' if holds_zero else ' with centred variables'}, or fewer slopes"
