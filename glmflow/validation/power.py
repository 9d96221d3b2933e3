"""The chance of detecting each term in a new study of a given size, by simulation.

Johnson, Barry, Ferguson & Müller (2015), Methods in Ecology and Evolution 6, 133-142.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.shards import Arrays
from glmflow.engine.fits import Ending
from glmflow.engine.problem import Problem
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.spec.validation_keys import PowerAnalysis
from glmflow.validation.costs import simulation_seconds
from glmflow.validation.detection import p_values, tested_labels
from glmflow.validation.ledger import Ledger, ledger_tables
from glmflow.validation.pieces import Outcomes, Refit, cut, joined, of_kind, refittable
from glmflow.validation.refitter import warm_start
from glmflow.validation.units import Units, pooled, units_of

KIND = "power"
ALPHA = 0.05
BATCH_ROWS = 10_000  # simulations are fitted together until they hold this many rows
MOST_TOGETHER = 50


def assumable(block: Block, member: int) -> dict[str, tuple[int, bool]]:
    """The names that `coefficients` may set, each with its position and whether that holds its logarithm."""
    found: dict[str, tuple[int, bool]] = {}
    for name, own in block.parameters.items():
        at_one = block.family.own_values(*(np.ones(1) for _ in block.parameters))
        if own.predictor.constant and name in at_one and np.isclose(at_one[name][0], np.e):
            found[name] = own.predictor.first, True
    estimated = block.masks(np.array([member]))[0]
    for part, name, slot in zip(*block.reported(member), strict=True):
        if estimated[slot]:
            found[name if part == "mean" else f"{part}: {name}"] = int(slot), False
    return found


def _asked(study: Study) -> PowerAnalysis | None:
    return study.spec.validation.power if study.spec.validation else None


def _chosen(study: Study, asked: PowerAnalysis) -> int | None:
    if asked.model is not None:
        return study.comparison.require(asked.model)
    first = study.ranking.sets[0].about
    numbers = refittable(study, study.ranking.order)
    return next(iter(numbers[np.isin(study.comparison.block_of(numbers), first.rivals)].tolist()), None)


def _obstacle(study: Study, asked: PowerAnalysis) -> str | None:
    """What only the fit can show. All else was refused before it."""
    number = _chosen(study, asked)
    if number is None or not study.ranking.usable[number]:
        return "its model could not be fitted"
    model = study.model(number)
    if not tested_labels(model):
        return f"`{model.name}` has no terms to test; name another under `model`"
    runs_away = np.isinf(model.fit.variances[0])
    runs_away[[assumable(model.block, model.member)[name][0] for name in asked.coefficients]] = False
    if model.fit.endings[0] == Ending.SEPARATED and runs_away[model.block.mean].any():
        return f"`{model.name}` has infinite estimates; give finite ones under `coefficients`"
    return None


def _model(study: Study, asked: PowerAnalysis) -> FittedModel:
    """The one to simulate from, where there is no obstacle."""
    number = _chosen(study, asked)
    assert number is not None
    return study.model(number)


def batch_size(n: int) -> int:
    return int(np.clip(BATCH_ROWS // n, 1, MOST_TOGETHER))


def plan(study: Study, cases: int) -> Iterator[Refit]:
    if (asked := _asked(study)) and not _obstacle(study, asked):
        model = _model(study, asked)
        for n in asked.n:
            each = simulation_seconds(model.block, len(tested_labels(model)), n, batch_size(n))
            yield from cut(
                KIND, asked.simulations, each, width=model.problem.size, target=n, step=batch_size(n)
            )


def _truth(model: FittedModel, assumed: Mapping[str, float]) -> Array:
    x = model.x.copy()
    names = assumable(model.block, model.member)
    problem = model.problem
    if problem.estimates_dispersion and "sigma" in names:  # as reported, not the smaller ML value
        used = model.fit.mean_df(model.block.mean)[0]
        x[names["sigma"][0]] -= np.log1p(-used / len(problem.y)) / 2
    for name, value in assumed.items():
        slot, logged = names[name]
        x[slot] = np.log(value) if logged else value
    return x


def size_in_units(units: Units, n: int) -> int:
    return round(n * units.count / len(units.codes))


def _draw(problem: Problem, units: Units, rng: np.random.Generator, n: int) -> Index:
    """A weight that multiplies a row's density says how common such rows are."""
    if problem.weights is None or units.name:
        return units.draw(rng, size_in_units(units, n), repeats=units.repeatable)
    return rng.multinomial(n, problem.weights / problem.weights.sum())


def run(study: Study, piece: Refit) -> Arrays:
    asked = _asked(study)
    n = piece.target
    assert asked is not None
    model = _model(study, asked)
    x = _truth(model, asked.coefficients)
    units = units_of([model.block])
    ledger = Ledger()
    start = warm_start(replace(model.fit, coefficients=x[None]))
    found = []
    for first in range(piece.first, piece.stop, batch_size(n)):
        rng = study.rng(KIND, n, first)
        count = min(batch_size(n), piece.stop - first)
        counts = np.array([_draw(model.problem, units, rng, n) for _ in range(count)])
        ledger.note_draws(study.comparison, counts)
        pool, taken = pooled(replace(model.problem, weights=None), counts, units)
        responses = model.on(pool).simulate(rng, count, x)
        found.append(p_values(model, pool, taken, responses, start, ledger))
    return {"p_values": np.concatenate(found)} | ledger.arrays()


def tables(study: Study, outcomes: Outcomes) -> Iterator[Tables]:
    if not (asked := _asked(study)):
        return
    if obstacle := _obstacle(study, asked):
        yield Tables(details={"refit_notes": pd.DataFrame({"note": [f"Power was not found: {obstacle}."]})})
        return
    model = _model(study, asked)
    units = units_of([model.block])
    rows = [row for n in sorted(asked.n) for row in _power_rows(model, units, n, outcomes)]
    yield Tables({"power": pd.DataFrame(rows)})
    draws = asked.simulations * len(asked.n)
    yield ledger_tables(study, KIND, of_kind(outcomes, KIND), draws, **units.facts, repeated=units.repeatable)


def _power_rows(model: FittedModel, units: Units, n: int, outcomes: Outcomes) -> Iterator[dict[str, object]]:
    groups = size_in_units(units, n) if units.name else np.nan
    simulated = joined(of_kind(outcomes, KIND, n), "p_values")
    for label, own in zip(tested_labels(model), simulated.T, strict=True):
        power = np.mean(own < ALPHA)
        yield {
            "n": n,
            "term": label,
            "power": power,
            "mc_error": np.sqrt(power * (1 - power) / len(own)),
            "model": model.name,
            "n_groups": groups,
            "mean_rows": groups * len(units.codes) / units.count if units.name else float(n),
            "simulations": len(own),
            "untested": np.isnan(own).sum(),
        }
