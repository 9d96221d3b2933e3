"""A Bayesian model's draws, in the form that ArviZ's plots and summaries take."""

from typing import Any

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.fits import Ending
from glmflow.errors import refusal
from glmflow.estimators.bayes.draws import (
    group_draws,
    pointwise_logliks,
    posterior_of,
    slot_values,
    stored_draws,
)
from glmflow.estimators.bayes.parameters import Parameter, parameters_of
from glmflow.estimators.bayes.replicates import replicate
from glmflow.model.fitted import FittedModel
from glmflow.terms.design import INTERCEPT


def to_arviz(model: FittedModel) -> Any:
    """An `InferenceData` under ArviZ 0.x, and a `DataTree` from 1.0 on. Variables are named as in brms."""
    if not model.block.estimator.samples or model.fit.endings[0] == Ending.NO_START:
        raise refusal(f"model `{model.name}` has no draws.", "Only a model with `method: bayes` is sampled.")
    import arviz

    problem = model.problem
    outcome = model.block.outcome
    draws = stored_draws(model.fit)
    values = slot_values(problem, draws)
    posterior = {_name(one): values[:, one.slot] for one in parameters_of(model.block, model.mask)}
    coords: dict[str, Any] = {"row": model.sample.frame.rows}
    dims = {"y": ["row"]}
    for part, effects in zip(model.block.random, group_draws(problem, draws.effects), strict=True):
        levels = _safe(f"{part.group}_level")
        coords[levels] = list(part.levels)
        for k, effect in enumerate(part.names):
            name = _safe(f"r_{part.group}__{effect}")
            posterior[name] = effects[..., k]
            dims[name] = [levels]
    jacobian = outcome.weighted_log_jacobian
    sampled: dict[str, dict[str, Array]] = {
        "posterior": posterior,
        "sample_stats": {"diverging": posterior_of(model.fit).diverging[0]},
        "log_likelihood": {"y": np.hstack(list(pointwise_logliks(problem, draws))) + jacobian},
        "posterior_predictive": {
            "y": replicate(problem, draws, np.random.default_rng(model.block.context.seed))
        },
    }
    chains = model.candidate.spec.chains
    groups = {
        group: {name: own.reshape(chains, -1, *own.shape[1:]) for name, own in variables.items()}
        for group, variables in sampled.items()
    }
    groups["observed_data"] = {"y": problem.y.observed}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dims)
    return arviz.from_dict(groups, coords=coords, dims=dims)


def _name(parameter: Parameter) -> str:
    if parameter.part in ("sd", "cor"):
        return _safe(f"{parameter.part}_{parameter.group}__{parameter.term.replace(',', '__')}")
    if parameter.part == "dependence":
        return _safe(f"{parameter.term}_{parameter.group}")
    prefixes = {"mean": "b_", "family": "", "smooth": f"{parameter.keys[-1]}_"}
    return _safe(prefixes.get(parameter.part, f"b_{parameter.part}_") + parameter.term)


def _safe(name: str) -> str:
    """A tree of data sets takes a slash for a path."""
    return name.replace(INTERCEPT, "Intercept").replace("/", "|")
