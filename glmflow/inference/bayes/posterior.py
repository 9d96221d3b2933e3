"""What a posterior adds to the tables."""

from itertools import chain
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.engine.fits import Ending
from glmflow.estimators.bayes.density import centring
from glmflow.estimators.bayes.diagnostics import DIAGNOSTICS
from glmflow.estimators.bayes.draws import posterior_of, slot_values, stored_draws
from glmflow.estimators.bayes.given_priors import priors_of
from glmflow.estimators.bayes.notes import mixing_of, unreliable_rows
from glmflow.estimators.bayes.parameters import Parameter
from glmflow.inference.bayes.predictive import predictive_frames
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.selection.loo_groups import left_out_groups

UNMIXED_DRAWN = 3
MOST_DRAWN = 12  # parameters of a model
CHAINS_DRAWN = 6
TRACE_POINTS = 125
DENSITY_POINTS = 48
BINOMIAL_KERNEL = np.array([1, 6, 15, 20, 15, 6, 1]) / 64

Row = dict[str, Any]


def posterior_tables(study: Study) -> Tables:
    """The summaries, priors and diagnostics of every sampled model, and the data of their figures."""
    if not any(block.estimator.samples for block in study.comparison.blocks):
        return Tables()
    models = _sampled(study)
    if not models:
        return Tables()
    parameters = {model.number: priors_of(model.block, model.mask) for model in models}
    posterior = pd.concat(
        [_summaries(model, parameters[model.number], study.spec.confidence) for model in models],
        ignore_index=True,
    )
    priors = pd.DataFrame([_prior_row(model, one) for model in models for one in parameters[model.number]])
    unmixed = [model for model in models if not model.fit.usable[0]][:UNMIXED_DRAWN]
    detailed = [model for model in study.detailed if model.block.estimator.samples]
    frames = [_figure_frames(model, parameters[model.number]) for model in (*detailed, *unmixed)]
    frames += [predictive_frames(study, model, parameters[model.number]) for model in detailed]
    details = {}
    for name in dict.fromkeys(chain.from_iterable(frames)):
        details[name] = pd.concat([own[name] for own in frames if name in own], ignore_index=True)
    notes = [_prior_note(model, one) for model in models for one in parameters[model.number]]
    details["prior_notes"] = pd.DataFrame(notes)
    sampling = pd.DataFrame(map(_sampling_row, models))
    sampling["left_out"] = pd.array([_left_out(study, model) for model in models], dtype="str")
    cells = posterior.loc[
        posterior["part"].isin(("mean", "zero", "dispersion")),
        ["model", "part", "term", "conf_low", "conf_high", *DIAGNOSTICS],
    ]
    return Tables(
        {"posterior": posterior, "priors": priors, "sampling": sampling},
        details,
        {"coefficients": cells.assign(statistic=np.nan, p_value=np.nan, df=np.nan)},
    )


def _left_out(study: Study, model: FittedModel) -> str | None:
    """The factor whose groups LOO left out, if it did not leave out rows."""
    ranking = study.ranking
    groups = left_out_groups(study.comparison, ranking.fits, ranking.set_of(model.number).ranked)
    return groups.factor.group if groups else None


def _sampled(study: Study) -> list[FittedModel]:
    """In the order of the ranking, the unmixed too."""
    comparison = study.comparison
    places = ((number, *comparison.locate(number)) for number in study.tabled.tolist())
    return [
        study.model(number)
        for number, index, member in places
        if comparison.blocks[index].estimator.samples
        and study.ranking.fits[index].endings[member] != Ending.NO_START
    ]


def _labels(model: FittedModel, parameter: Parameter) -> Row:
    return {
        "model": model.name,
        "part": parameter.part,
        "group_factor": parameter.group,
        "term": parameter.term,
    }


def _summaries(model: FittedModel, parameters: list[Parameter], confidence: float) -> pd.DataFrame:
    """An unmixed sample has diagnostics, but no estimates."""
    slots = [parameter.slot for parameter in parameters]
    values = slot_values(model.problem, stored_draws(model.fit))[:, slots]
    if not model.fit.usable[0]:
        values = values * np.nan
    low, high = np.quantile(values, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    return pd.DataFrame([_labels(model, parameter) for parameter in parameters]).assign(
        estimate=values.mean(axis=0),
        std_error=values.std(axis=0, ddof=1),
        conf_low=low,
        conf_high=high,
        **{name: getattr(posterior_of(model.fit), name)[0, slots] for name in DIAGNOSTICS},
    )


def _prior_row(model: FittedModel, parameter: Parameter) -> Row:
    prior = parameter.prior
    return _labels(model, parameter) | {
        "prior": str(prior),
        "lower": prior.low if np.isfinite(prior.low) else np.nan,
        "upper": prior.high if np.isfinite(prior.high) else np.nan,
        "centred": parameter.keys[-1].endswith("intercept") and _is_centred(model, parameter),
        "key": parameter.given_as or parameter.keys[-1],
        "default": not parameter.given_as,
    }


def _prior_note(model: FittedModel, parameter: Parameter) -> Row:
    """What the report says of a row of `priors`, beyond its columns."""
    is_sd = parameter.keys[-1] in ("sd", "sds")
    return {"model": model.name, "truncated": parameter.prior.is_truncated, "is_sd": is_sd}


def _is_centred(model: FittedModel, parameter: Parameter) -> bool:
    slot = parameter.slot
    problem = model.problem
    return slot < problem.size and bool(centring(problem, model.mask)[slot].any())


def _sampling_row(model: FittedModel) -> Row:
    settings = model.candidate.spec
    mixing = mixing_of(model.fit, 0)
    posterior = posterior_of(model.fit)
    return {
        "model": model.name,
        "chains": settings.chains,
        "draws": settings.draws,
        "warmup": settings.warmup,
        "target_accept": posterior.acceptance[0],
        "divergent": mixing.divergent,
        "max_rhat": mixing.rhat,
        "min_ess": mixing.ess,
        "max_pareto_k": posterior.pareto_k[0].max(),
        "high_pareto_k": unreliable_rows(model.fit, 0),
        "mixed": bool(model.fit.usable[0]),
    }


def _figure_frames(model: FittedModel, parameters: list[Parameter]) -> dict[str, pd.DataFrame]:
    """`parameter` counts a model's rows of `priors`. Intercepts are centred here, as their priors are."""
    problem = model.problem
    draws = stored_draws(model.fit)
    chains = model.candidate.spec.chains
    values = slot_values(problem, draws)
    values[:, : problem.size] += draws.coefficients @ centring(problem, model.mask).T
    slots = [parameter.slot for parameter in parameters]
    slowest = np.argsort(posterior_of(model.fit).ess_bulk[0, slots], kind="stable")[: MOST_DRAWN // 4]
    slowest_first = list(dict.fromkeys([*slowest.tolist(), *range(len(slots))]))
    chosen = sorted(slowest_first[:MOST_DRAWN])
    by_parameter = values[:, np.take(slots, chosen)].T
    by_chain = by_parameter.reshape(len(chosen), chains, -1)[:, :CHAINS_DRAWN]  # (parameters, chains, draws)
    thinning = ceil(by_chain.shape[2] / TRACE_POINTS)
    kept = np.arange(0, by_chain.shape[2], thinning)
    index = pd.MultiIndex.from_product(
        [[model.name], chosen, range(1, by_chain.shape[1] + 1), kept + 1],
        names=["model", "parameter", "chain", "draw"],
    )
    densities = [
        _density(model, parameters[j], values[:, slots[j]]).assign(model=model.name, parameter=j)
        for j in chosen
    ]
    return {
        "posterior_traces": index.to_frame(index=False).assign(value=by_chain[..., kept].ravel()),
        "posterior_densities": pd.concat(densities, ignore_index=True),
    }


def _density(model: FittedModel, parameter: Parameter, values: Array) -> pd.DataFrame:
    """A lightly smoothed histogram, with the prior's density at the same points."""
    prior = parameter.prior
    low, high = np.quantile(values, [0.005, 0.995])
    margin = (high - low) / 4 or abs(low) or 1
    edges = np.linspace(max(low - margin, prior.low), min(high + margin, prior.high), DENSITY_POINTS + 1)
    heights = np.histogram(values, edges)[0] / (len(values) * np.diff(edges))
    padded = np.pad(heights, len(BINOMIAL_KERNEL) // 2, "symmetric")
    posterior = np.convolve(padded, BINOMIAL_KERNEL, "valid")
    problem = model.problem
    middles = (edges[1:] + edges[:-1]) / 2
    owners = zip(problem.random, problem.random_slots, strict=True)
    effects = next((len(one.columns) for one, at in owners if at.start <= parameter.slot < at.stop), 0)
    return pd.DataFrame({"value": middles, "posterior": posterior, "prior": prior.pdf(middles, effects)})
