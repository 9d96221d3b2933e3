"""The reasons to name no winner in a set, though its candidates are ranked.

A reason is a function in `FINDERS`, and the macro of the same name as its `NoWinner.reason` in
`wording/objections.html`. The answer, the overview, the terminal, the index and the Methods all follow.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import fdtrc

from glmflow.arrays import Index, Mask
from glmflow.candidates.copies import constant_within
from glmflow.engine.fits import Ending
from glmflow.engine.multistart import may_spike
from glmflow.language.deparse import deparse
from glmflow.language.transform import unwrapped
from glmflow.model.record import Record
from glmflow.model.study import Study
from glmflow.results.descriptions import by_column
from glmflow.selection.loo_groups import group_predictors, left_out_groups
from glmflow.selection.ranking import RankedSet, Ranking
from glmflow.selection.stack import CASE, Cells

FAR_BETTER = 10  # in AIC: the other has "essentially no support" (Burnham & Anderson 2002, section 2.6)
CHANCE = 0.05


@dataclass(frozen=True)
class NoWinner(Record, frame="objections"):
    """The fields after `reason` are for its sentence, which says what each holds."""

    set: int
    reason: str
    model: str | None = None
    name: str | None = None  # of a column, a left side or another model
    size: float | None = None
    term: str | None = None
    coefficient: str | None = None
    conf_low: float | None = None
    conf_high: float | None = None


def unranked_fits_better(study: Study, ranked: RankedSet) -> Iterator[NoWinner]:
    """The top of a ranking is no winner if the candidate that would beat it was left out."""
    ranking = study.ranking
    best = ranked.ranked[0]
    if not (len(ranked.unranked) and ranked.about.scoring.by_likelihood) or any(copied_rows(study, ranked)):
        return
    others = ranked.unranked[_is_comparable(study, ranked)]
    if not len(others):
        return
    spare_rows = study.comparison.n - ranking.parameters[others] + 1  # the variance takes no row
    exact = others[(ranking.endings[others] == Ending.EXACT) & (spare_rows > 0)]
    if len(exact):
        simplest = exact[np.argmin(ranking.parameters[exact])]
        yield NoWinner(ranked.about.number, "unranked_fits_exactly", _name(study, simplest))
        return
    gain = 2 * (ranking.loglik[others] - ranking.loglik[best]) / (ranked.c_hat or 1)
    lead = gain - 2 * (ranking.parameters[others] - ranking.parameters[best])
    counts = np.isfinite(lead) & (lead > FAR_BETTER) & ~_could_be_chance(ranking, others, best)
    if counts.any():
        top = np.argmax(np.where(counts, lead, -np.inf))
        model = _name(study, others[top])
        yield NoWinner(ranked.about.number, "unranked_fits_better", model, size=float(gain[top] / 2))


def constant_decides(study: Study, ranked: RankedSet) -> Iterator[NoWinner]:
    """The Jacobian of log(y + c) is 1 / c at each zero, so the choice of c ranks such a left side."""
    blocks = study.comparison.blocks
    if len({unwrapped(blocks[index].candidate.left) for index in ranked.about.rivals}) < 2:
        return
    lefts = {
        unwrapped(blocks[index].candidate.left): blocks[index].outcome.transform
        for index, _, _ in study.comparison.by_block(ranked.ranked)
    }
    shifted = [left for left, transform in lefts.items() if transform and transform.is_shifted]
    if shifted and len(lefts) > 1:
        yield NoWinner(ranked.about.number, "constant_decides", name=deparse(shifted[0]))


def _is_comparable(study: Study, ranked: RankedSet) -> Mask:
    """Over the unranked: whether each has a log-likelihood of the same kind as the ranked.

    One that grew without bound, by piling its density on a few rows, says nothing of the fit to the rest.
    """
    blocks = study.comparison.blocks
    kind = blocks[ranked.about.rivals[0]].family.has_likelihood
    alike = np.array([block.family.has_likelihood == kind for block in blocks])
    spikes = np.array([may_spike(block.problem) for block in blocks])
    of_block = study.comparison.block_of(ranked.unranked)
    ran_away = spikes[of_block] & (study.ranking.endings[ranked.unranked] == Ending.NOT_CONVERGED)
    return np.asarray(alike[of_block] & ~ran_away)


@np.errstate(all="ignore")
def _could_be_chance(ranking: Ranking, others: Index, best: int) -> Mask:
    """With almost no rows to spare, a fitted variance can be tiny by luck. A normal model's F test tells."""
    comparison = ranking.comparison
    has_spread = np.array([bool(block.family.parameters) for block in comparison.blocks])
    added = np.maximum(ranking.parameters[others] - ranking.parameters[best], 1)
    spare_rows = comparison.n - ranking.parameters[others] + 1
    f = np.expm1(2 * (ranking.loglik[others] - ranking.loglik[best]) / comparison.n) * spare_rows / added
    is_significant = fdtrc(added, spare_rows, f) < CHANCE / len(others)
    return np.asarray(has_spread[comparison.block_of(others)] & ~is_significant)


def unseen_by_loo(study: Study, ranked: RankedSet) -> Iterator[NoWinner]:
    """A predictor of groups that could not be left out. Its clearest coefficient is quoted."""
    comparison = study.comparison
    if ranked.about.scoring.by_likelihood or left_out_groups(comparison, study.ranking.fits, ranked.ranked):
        return
    for coded, number, within in group_predictors(comparison, ranked.ranked):
        estimates = study.model(number).uncertainty.coefficients().take(coded.columns)
        clearest = int(np.argmax(np.nan_to_num(np.abs(estimates.value / estimates.std_error))))
        low, high = estimates.limits(study.spec.confidence)[:, clearest].tolist()
        yield NoWinner(
            ranked.about.number,
            "unseen_by_loo",
            model=_name(study, number),
            name=within.group,
            size=float(estimates.value[clearest]),
            term=coded.label,
            coefficient=coded.names[clearest] if coded.is_parametric else None,
            conf_low=low,
            conf_high=high,
        )


def copied_rows(study: Study, ranked: RankedSet) -> Iterator[NoWinner]:
    """Rows that repeat their group's one value overstate the evidence, with or without a random effect."""
    blocks = study.comparison.blocks
    response = blocks[ranked.about.blocks[0]].outcome.label
    for block in blocks:
        if block.outcome.label == response and (group := constant_within(block)):
            yield NoWinner(ranked.about.number, "copied_rows", name=group)
            return


def within_integral_error(study: Study, ranked: RankedSet) -> Iterator[NoWinner]:
    """A rival trails by less than the error of integrating the random effects. What both share cancels."""
    ranking, numbers = study.ranking, ranked.ranked
    errors = ranking.loglik_error[numbers]
    doubt = 2 * np.abs(errors - errors[0]) / (ranked.c_hat or 1)
    within = np.flatnonzero(ranking.delta[numbers] < doubt)
    if len(within):
        rival = _name(study, numbers[within[0]])
        yield NoWinner(ranked.about.number, "within_integral_error", rival, size=float(doubt[within[0]]))


def _name(study: Study, number: int) -> str:
    return str(study.comparison.names(np.array([number]))[0])


# Each is asked about every set that has a ranked candidate, in every case, so it must be quick to say no.
FINDERS: tuple[Callable[[Study, RankedSet], Iterator[NoWinner]], ...] = (
    copied_rows,
    constant_decides,
    unseen_by_loo,
    unranked_fits_better,
    within_integral_error,
)


def objections_table(studies: Sequence[Study]) -> Cells:
    rows = (
        {CASE: case, **asdict(objection)}
        for case, study in enumerate(studies)
        for ranked in study.ranking.sets
        if ranked.best is not None
        for find in FINDERS
        for objection in find(study, ranked)
    )
    texts = dict.fromkeys(("reason", "model", "name", "term", "coefficient"), "string")
    numbers = dict.fromkeys(("size", "conf_low", "conf_high"), "double")
    return by_column(rows, {CASE: "int64", "set": "int64", **texts, **numbers})
