"""The `random` and `group_effects` tables, and a mixed model's ICC and R²."""

from functools import cache, partial

import numpy as np
import pandas as pd

from glmflow.arrays import Array
from glmflow.inference.frames import Rows, stacked
from glmflow.inference.mixed.variance_limits import TermVariance
from glmflow.inference.mixed.variance_shares import null_coefficients, variance_shares
from glmflow.model.fitted import FittedModel, uncertainty_of
from glmflow.model.study import Study, Tables
from glmflow.model.wald import critical_value

MOST_DRAWN = 150  # groups in a panel of the caterpillar plot
ENDS_DRAWN = 20
MOST_LISTED = 100_000  # levels of a structure, which may be as many as the rows


def random_tables(study: Study) -> Tables:
    if not any(block.random for block in study.comparison.blocks):
        return Tables()
    spreads = _random_table(study)
    made = Tables() if spreads is None else Tables({"random": spreads})
    models = [model for model in study.detailed if model.block.random]
    if not models:
        return made
    effects = [rows for model in models for rows in _group_effects(model, study.spec.confidence)]
    if effects:
        made.tables["group_effects"] = stacked(effects)
    structures = {part.group for model in models for part in model.block.random if part.placed}
    if study.drawn and (drawn := [rows for rows in effects if rows["group_factor"] not in structures]):
        made.details["caterpillars"] = stacked([_thinned(rows) for rows in drawn])
    shares_of = partial(variance_shares, null_of=cache(null_coefficients), confidence=study.spec.confidence)
    if shares := [{"model": model.name, **own} for model in models if (own := shares_of(model))]:
        made.columns["fit"] = pd.DataFrame(shares)
    return made


def _random_table(study: Study) -> pd.DataFrame | None:
    comparison = study.comparison
    numbers = study.tabled[study.ranking.usable[study.tabled]]
    named = comparison.named.values() if study.drawn else ()
    has_limits = np.isin(numbers, [*study.detailed_numbers, *named])
    parts: list[Rows] = []
    for index, members, positions in comparison.by_block(numbers):
        block = comparison.blocks[index]
        points = uncertainty_of(block, study.ranking.fits[index]).points
        for place, (part, slots) in enumerate(zip(block.random, block.problem.random_slots, strict=True)):
            if part.placed:  # the table `dependence` has these
                continue
            covariance = part.effect.covariance
            values = covariance.reported(points[members, :, slots]).mean(axis=1)
            limits = np.full((2, *values.shape), np.nan)
            for at in np.flatnonzero(has_limits[positions]):
                limits[:, at] = _limits(
                    study.model(int(numbers[positions[at]])), place, study.spec.confidence
                )
            for label in covariance.labels(part.names):
                parts.append(
                    {
                        "position": positions,
                        "group_factor": part.group,
                        "kind": label.kind,
                        "term": label.term,
                        "estimate": values[:, label.parameter],
                        "conf_low": limits[0, :, label.parameter],
                        "conf_high": limits[1, :, label.parameter],
                        "n_groups": len(part.levels),
                    }
                )
    if not parts:
        return None
    table = stacked(parts).sort_values("position", kind="stable", ignore_index=True)
    table["position"] = comparison.names(numbers).take(table["position"].to_numpy())
    return table.rename(columns={"position": "model"})


def _limits(model: FittedModel, place: int, confidence: float) -> Array:
    """(2, parameters) of one random term, as they are reported."""
    points = model.uncertainty.points
    if len(points) == 1:
        return TermVariance(model, place).reported_limits(confidence)
    drawn = model.problem.random[place].covariance.reported(points[:, model.problem.random_slots[place]])
    return np.quantile(drawn, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)


def _group_effects(model: FittedModel, confidence: float) -> list[Rows]:
    z = critical_value(confidence, np.inf)
    return [
        {
            "model": model.name,
            "group_factor": part.group,
            "term": name,
            "level": list(part.levels),
            "estimate": estimate,
            "std_error": sd,
            "conf_low": estimate - z * sd,
            "conf_high": estimate + z * sd,
            "n": np.bincount(part.effect.codes, minlength=len(part.levels)),
        }
        for part, (modes, sds) in zip(model.block.random, model.group_effects, strict=True)
        if not part.placed or part.effect.levels <= MOST_LISTED
        for name, estimate, sd in zip(part.names, modes.T, sds.T, strict=True)
    ]


def _thinned(rows: Rows) -> Rows:
    """From the highest group to the lowest: all at either end, and even steps of rank between."""
    order = np.argsort(-rows["estimate"], kind="stable")
    ranks = np.arange(len(order))
    if len(order) > MOST_DRAWN:
        between = np.linspace(ENDS_DRAWN, len(order) - 1 - ENDS_DRAWN, MOST_DRAWN - 2 * ENDS_DRAWN)
        ranks = np.r_[ranks[:ENDS_DRAWN], between.round().astype(np.intp), ranks[-ENDS_DRAWN:]]
    drawn = order[ranks]
    kept = {name: own[drawn] if isinstance(own, np.ndarray) else own for name, own in rows.items()}
    return kept | {"level": [rows["level"][j] for j in drawn], "rank": ranks + 1}
