"""Whether a detailed model is refitted many times: decided from the job's size, never from a clock."""

from dataclasses import replace

from glmflow.candidates.shards import member_seconds
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

MODEL_SECONDS = 0.05  # for one table of one model
RUN_SECONDS = 0.5  # for one table of one model, over all the groups and responses of a run
BATCH_SECONDS = 0.003
FEW_ROWS = 1000  # up to here Wald tests and limits may be well off, so a lone study gets all of RUN_SECONDS


def is_asked_for(study: Study, model: FittedModel) -> bool:
    asked = study.spec.report.detail
    return any(name == "all" or study.comparison.find(name) == model.number for name in asked)


def affords(study: Study, model: FittedModel, members: int, batches: int = 1) -> bool:
    seconds = batches * (BATCH_SECONDS + members * member_seconds(model.block))
    return seconds <= _allowance(study) or is_asked_for(study, model)


def _allowance(study: Study) -> float:
    if study.cases == 1 and study.comparison.n <= FEW_ROWS:
        return RUN_SECONDS
    return min(MODEL_SECONDS, RUN_SECONDS / study.cases)


def has_likelihood_ratios(model: FittedModel) -> bool:
    """A smooth's penalty is chosen anew in each refit, so the likelihoods would not be nested."""
    return model.block.method == "ml" and not any(coded.smooths for coded in model.layout)


def by_likelihood(problem: Problem) -> Problem:
    """Restricted likelihoods of different means cannot be compared."""
    return replace(problem, reml=False) if problem.reml else problem


def refit(model: FittedModel, batch: Batch) -> Fits:
    return maximum_likelihood(by_likelihood(model.problem), batch, errors=False)
