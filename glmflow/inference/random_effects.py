"""The `random` and `group_effects` tables, and a mixed model's ICC and R²."""

from typing import Any

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index
from glmflow.candidates.random_effects import RandomPart
from glmflow.engine.fits import Fits
from glmflow.inference.model import FittedModel
from glmflow.inference.study import Study, Tables
from glmflow.inference.variance_shares import variance_shares
from glmflow.inference.wald import critical_value

MOST_DRAWN = 150  # groups in a panel of the caterpillar plot
ENDS_DRAWN = 20

Rows = dict[str, Any]  # columns of one length; a single value stands for a whole column


def random_tables(study: Study) -> Tables:
    if not any(block.random for block in study.comparison.blocks):
        return Tables()
    spreads = _random_table(study)
    made = Tables() if spreads is None else Tables({"random": spreads})
    models = [model for model in study.detailed if model.block.random]
    if not models:
        return made
    effects = [rows for model in models for rows in _group_effects(model, study.spec.confidence)]
    made.tables["group_effects"] = _stacked(effects)
    if study.drawn:
        made.details["caterpillars"] = _stacked([_thinned(rows) for rows in effects])
    if shares := [{"model": model.name, **own} for model in models if (own := variance_shares(model))]:
        made.columns["fit"] = pd.DataFrame(shares)
    return made


def _stacked(parts: list[Rows]) -> pd.DataFrame:
    def whole(rows: Rows, name: str) -> np.ndarray:
        value = rows[name]
        return np.broadcast_to(
            np.array(value, object) if isinstance(value, str) else value, len(rows["estimate"])
        )

    columns = {name: np.concatenate([whole(rows, name) for rows in parts]) for name in parts[0]}
    return pd.DataFrame(
        {name: pd.array(own, dtype="str") if own.dtype == object else own for name, own in columns.items()}
    )


def _random_table(study: Study) -> pd.DataFrame | None:
    comparison, numbers = study.comparison, study.tabled[study.ranking.usable[study.tabled]]
    parts: list[Rows] = []
    for index, members, positions in comparison.by_block(numbers):
        block, fits = comparison.blocks[index], study.ranking.fits[index]
        for part, slots in zip(block.random, block.problem.random_slots, strict=True):
            values, (rows, columns) = _entries(fits, members, part, slots), part.effect.entries
            for entry in np.lexsort((rows, columns, rows != columns)):
                row, column = part.names[rows[entry]], part.names[columns[entry]]
                parts.append(
                    {
                        "position": positions,
                        "group_factor": part.group,
                        "kind": "sd" if row == column else "cor",
                        "term": row if row == column else f"{column},{row}",
                        "estimate": values[:, entry],
                        "n_groups": len(part.levels),
                    }
                )
    if not parts:
        return None
    table = _stacked(parts).sort_values("position", kind="stable", ignore_index=True)
    table["position"] = comparison.names(numbers).take(table["position"].to_numpy())
    return table.rename(columns={"position": "model"})


def _entries(fits: Fits, members: Index, part: RandomPart, slots: slice) -> Array:
    """(members, entries): a standard deviation for each on the factor's diagonal, else a correlation."""
    if "draws" in fits.extras:
        parameters = fits.extras["draws"][members][..., slots]
    else:
        parameters = fits.coefficients[members][:, None, slots]
    factor, (rows, columns) = part.effect.factor(parameters), part.effect.entries
    sds = np.linalg.norm(factor, axis=-1)
    with np.errstate(invalid="ignore"):  # an effect that does not vary has no correlation
        correlations = (factor @ factor.mT)[..., rows, columns] / (sds[..., rows] * sds[..., columns])
    return np.asarray(np.where(rows == columns, sds[..., rows], correlations.clip(-1, 1)).mean(axis=1))


def _group_effects(model: FittedModel, confidence: float) -> list[Rows]:
    reach = critical_value(confidence, np.inf)
    return [
        {
            "model": model.name,
            "group_factor": part.group,
            "term": name,
            "level": np.array(part.levels, object),
            "estimate": estimate,
            "std_error": sd,
            "conf_low": estimate - reach * sd,
            "conf_high": estimate + reach * sd,
            "n": np.bincount(part.effect.codes, minlength=len(part.levels)),
        }
        for part, (modes, sds) in zip(model.block.random, model.group_effects, strict=True)
        for name, estimate, sd in zip(part.names, modes.T, sds.T, strict=True)
    ]


def _thinned(rows: Rows) -> Rows:
    """From the highest group to the lowest: all at either end, and even steps of rank between."""
    order = np.argsort(-rows["estimate"], kind="stable")
    ranks = np.arange(len(order))
    if len(order) > MOST_DRAWN:
        between = np.linspace(ENDS_DRAWN, len(order) - 1 - ENDS_DRAWN, MOST_DRAWN - 2 * ENDS_DRAWN)
        ranks = np.r_[ranks[:ENDS_DRAWN], between.round().astype(np.intp), ranks[-ENDS_DRAWN:]]
    kept = {name: own[order[ranks]] if isinstance(own, np.ndarray) else own for name, own in rows.items()}
    return kept | {"rank": ranks + 1}
