"""What particular methods and families add to the tables: Firth's penalised tests, and beta's pseudo-R²."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from glmflow.arrays import Array
from glmflow.engine.problem import Batch
from glmflow.inference.dropped_terms import droppable
from glmflow.inference.profiles import search_limits
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables


def method_tables(study: Study) -> Tables:
    penalised = [model for model in study.detailed if model.block.estimator.penalised_test]
    frames = {
        "coefficients": [_penalised_limits(model, study) for model in penalised],
        "terms": [_penalised_tests(model, study) for model in penalised if droppable(model)],
        "fit": _pseudo_r2(study),
    }
    return Tables(columns={name: pd.concat(own, ignore_index=True) for name, own in frames.items() if own})


def _shortfall(model: FittedModel, variance_factor: float, batch: Batch) -> tuple[Array, Array]:
    """Twice the penalised log-likelihood that each member loses, under the whole model's penalty."""
    fits = model.block.estimator.fit_restricted(model.problem, batch, model.mask)
    assert model.fit.penalised_loglik is not None and fits.penalised_loglik is not None
    lost = model.fit.penalised_loglik - fits.penalised_loglik
    return np.where(fits.usable, 2 * np.maximum(lost, 0) / variance_factor, np.inf), fits.coefficients


def _penalised_limits(model: FittedModel, study: Study) -> pd.DataFrame:
    _, names, slots = model.block.reported(model.member)
    kept = model.mask[slots]
    shortfall = partial(_shortfall, model, study.ranking.variance_factor)
    low, high = search_limits(model, slots[kept], study.spec.confidence, shortfall)
    terms = [name for name, is_kept in zip(names, kept, strict=True) if is_kept]
    return pd.DataFrame(
        {"model": model.name, "part": "mean", "term": terms, "profile_low": low, "profile_high": high}
    )


def _penalised_tests(model: FittedModel, study: Study) -> pd.DataFrame:
    """As `drop1` of a `logistf` fit: each term's coefficients are held at zero."""
    terms = [one.coded for one in droppable(model)]
    masks = np.array([model.mask & ~np.isin(np.arange(len(model.mask)), coded.columns) for coded in terms])
    chisq = _shortfall(model, study.ranking.variance_factor, Batch(masks))[0]
    df = model.mask.sum() - masks.sum(axis=1)
    chisq = np.where(np.isfinite(chisq) & (df > 0), chisq, np.nan)
    return pd.DataFrame(
        {
            "model": model.name,
            "term": [coded.label for coded in terms],
            "chisq": chisq,
            "p_value": chdtrc(df, chisq),
            "test": model.block.estimator.penalised_test,
        }
    )


def _pseudo_r2(study: Study) -> list[pd.DataFrame]:
    """The squared correlation of the linear predictor with the linked response.

    Ferrari & Cribari-Neto (2004), Journal of Applied Statistics 31, 799-815.
    """
    frames = []
    comparison = study.comparison
    numbers = study.tabled[study.ranking.usable[study.tabled]]
    for index, members, positions in comparison.by_block(numbers):
        block = comparison.blocks[index]
        if block.family.has_pseudo_r2 and block.rows_are_independent:
            linked = block.likelihood.link.forward(block.outcome.y.values)
            etas = map(block.problem.mean.at, study.ranking.fits[index].coefficients[members])
            r2 = [np.corrcoef(eta, linked)[0, 1] ** 2 if np.ptp(eta) > 0 else np.nan for eta in etas]
            frames.append(pd.DataFrame({"model": comparison.names(numbers[positions]), "r2_pseudo": r2}))
    return frames
