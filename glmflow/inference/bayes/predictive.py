"""Prior and posterior predictive checks: the data beside data simulated from the model.

Gabry, Simpson, Vehtari, Betancourt & Gelman (2019), Journal of the Royal Statistical Society A 182, 389-402.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.errors import GlmflowError
from glmflow.estimators.bayes.draws import stored_draws
from glmflow.estimators.bayes.parameters import Parameter
from glmflow.estimators.bayes.replicates import prior_draws, replicate
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import to_factor
from glmflow.language.syntax import Name, names_in
from glmflow.language.values import Factor, Matrix
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

REPLICATES = (50, 400)  # the fewest and the most
SIMULATED_CELLS = 1_000_000
BINS = 16
MOST_COLUMNS = 30
MOST_GROUPS = 20
FEWEST_IN_GROUP = 5  # a smaller group's mean says little, and could point to one person

STATISTICS: dict[str, Callable[[Array], Array]] = {
    "share of zeros": lambda y: np.mean(y == 0, axis=-1),
    "median": lambda y: np.median(y, axis=-1),
    "mean": lambda y: np.mean(y, axis=-1),
    "standard deviation": lambda y: np.std(y, axis=-1),
    "maximum": lambda y: np.max(y, axis=-1),
}


def predictive_frames(
    study: Study, model: FittedModel, parameters: list[Parameter]
) -> dict[str, pd.DataFrame]:
    """`source` is "prior" or "posterior"; `low`, `middle` and `high` are quantiles of the replicates."""
    y = model.problem.y.observed
    confidence = study.spec.confidence
    replicates = _replicates(model, parameters, study.rng("predictive", model.name))

    def compared(summary: Callable[[Array], Array], **columns: Any) -> pd.DataFrame:
        frames = [
            _compare(summary(y), summary(own), confidence).assign(source=source, **columns)
            for source, own in replicates.items()
        ]
        return pd.concat(frames, ignore_index=True).assign(model=model.name)

    names = _statistics(model)
    edges, positions, labels = _bins(model)
    lead = [
        pd.DataFrame({"model": model.name, "source": source, "value": STATISTICS[names[0]](own)})
        for source, own in replicates.items()
    ]
    frames = {
        "predictive_shares": compared(
            lambda y: _shares(y, edges), position=positions, label=labels, response=_response_name(model)
        ),
        "predictive_statistics": compared(
            lambda y: np.stack([STATISTICS[name](y) for name in names], axis=-1), statistic=names
        ),
        "predictive_values": pd.concat(lead, ignore_index=True),
    }
    if groupings := list(_groupings(study, model)):
        column, levels, means = max(groupings, key=lambda one: _misfit(y, replicates["posterior"], one[2]))
        frames["predictive_groups"] = compared(
            lambda y: y @ means, column=column, level=levels, columns=len(groupings)
        )
    return frames


def _replicates(
    model: FittedModel, parameters: list[Parameter], rng: np.random.Generator
) -> dict[str, Array]:
    """(data sets, rows) from the prior and from the posterior, kept finite however wild the prior."""
    problem = model.problem
    count = int(np.clip(SIMULATED_CELLS // len(problem.y), *REPLICATES))
    priors = {parameter.slot: parameter.prior for parameter in parameters}
    thinning = max(1, len(model.uncertainty.points) // count)
    with np.errstate(all="ignore"):
        sources = {
            "prior": prior_draws(problem, model.mask, priors, rng, count),
            "posterior": stored_draws(model.fit, 0, slice(0, None, thinning)),
        }
        return {
            source: np.clip(np.nan_to_num(replicate(problem, draws, rng)), -1e100, 1e100)
            for source, draws in sources.items()
        }


def _compare(observed: Array, simulated: Array, confidence: float) -> pd.DataFrame:
    low, middle, high = np.quantile(simulated, [(1 - confidence) / 2, 0.5, (1 + confidence) / 2], axis=0)
    above = np.mean((simulated > observed) + (simulated == observed) / 2, axis=0)
    return pd.DataFrame({"observed": observed, "low": low, "middle": middle, "high": high, "above": above})


def _response_name(model: FittedModel) -> str:
    if model.family.weights_are == "trials" and np.any(model.problem.y.size != 1):
        return "proportion"
    return deparse(model.candidate.left)


def _statistics(model: FittedModel) -> list[str]:
    """The first is drawn."""
    family = model.family
    y = model.problem.y
    if not family.support.is_numeric:
        return ["mean", "standard deviation"]
    if family.weights_are == "trials":
        return ["mean"] if np.all(y.size == 1) else ["share of zeros", "mean", "standard deviation"]
    if family.support.measure == "density":
        first = "median"
    elif (y.values == 0).any():
        first = "share of zeros"
    else:
        first = "mean"
    return list(dict.fromkeys([first, "median", "standard deviation", "maximum"]))


def _bins(model: FittedModel) -> tuple[Array, Array, list[str]]:
    """The inner edges, as the end bins are open; each bin's middle; and its name, if it is a class."""
    family = model.family
    response = model.problem.y
    y = response.observed
    levels = list(model.block.outcome.levels)
    if not family.support.is_numeric or (family.weights_are == "trials" and np.all(response.size == 1)):
        middles = np.array(list(model.block.classes) or [0, 1], float)
        return middles[1:] - 0.5, middles, levels or ["0", "1"]
    low, high = (0, 1) if family.weights_are == "trials" else np.quantile(y, [0.005, 0.98])
    if family.support.measure == "probability" and family.weights_are != "trials":
        low, width = np.floor(low), np.ceil((high - low + 1) / BINS)
        edges = np.arange(low - 0.5 + (width if low == 0 else 0), high + width + 1, width)
    else:
        width = (high - low) / BINS or 1
        steps = np.arange(1, BINS) if family.weights_are == "trials" else np.arange(BINS + 1)
        edges = low + width * steps
        if family.support.measure == "mixed" and low == 0:
            edges[0] = np.finfo(float).tiny  # zeros get a bin of their own
    middles = np.r_[edges[0] - width / 2, edges + width / 2]
    return edges, middles, [""] * len(middles)


def _shares(y: Array, edges: Array) -> Array:
    """(..., bins): the share of each data set in `y`, (..., rows), that falls in each bin."""
    below = np.stack([np.mean(y < edge, axis=-1) for edge in edges], axis=-1)
    return np.diff(below, prepend=0, append=1)


def _groupings(study: Study, model: FittedModel) -> Iterator[tuple[str, list[str], Array]]:
    """Each column with few values that the model lacks: its levels, and (rows, levels) to average by."""
    dataset = model.sample.dataset
    frame = model.sample.frame
    candidate = model.candidate
    expressions = (
        candidate.left,
        *candidate.variables,
        *candidate.groups,
        *filter(None, [candidate.weights]),
    )
    names = [name.name for expression in expressions for name in names_in(expression)]
    used = {source for name in names for source in dataset.sources(name)}
    if study.spec.data.id:
        used.add(study.spec.data.id)
    unused = [name for name in dataset.names if used.isdisjoint(dataset.sources(name))]
    for name in unused[:MOST_COLUMNS]:
        with suppress(GlmflowError):  # a column that no model uses may be faulty, and stops nothing
            whole = dataset.frame([name], (), len(frame))
            value = Evaluator(whole).value(Name(name))
            if isinstance(value, Matrix) or (
                not isinstance(value, Factor) and len(np.unique(value)) > MOST_GROUPS
            ):
                continue
            factor = to_factor(value)
            codes = factor.codes[np.searchsorted(whole.rows, frame.rows)]
            sizes = np.bincount(codes[codes >= 0])
            shown = np.flatnonzero(sizes >= FEWEST_IN_GROUP)
            if 2 <= len(shown) <= MOST_GROUPS:
                levels = [factor.levels[code] for code in shown]
                indicators = codes[:, None] == shown
                yield name, levels, indicators / sizes[shown]


def _misfit(y: Array, replicates: Array, means: Array) -> float:
    """The mean squared z-score of the groups' observed means among those of the replicates."""
    simulated = replicates @ means
    gaps = y @ means - simulated.mean(axis=0)
    return float(np.mean(gaps**2 / np.maximum(simulated.var(axis=0), 1e-200)))
