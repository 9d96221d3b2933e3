"""The parameter of a residual correlation, with its limits."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.correlation import Correlation
from glmflow.engine.gls.fit import fit_gls
from glmflow.engine.problem import Batch
from glmflow.inference.frames import Rows
from glmflow.inference.profiles import MOST_ROUNDS, SecantSearch
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study
from glmflow.model.wald import critical_value

NEARLY_QUADRATIC = 0.05  # a standard error of t under which a profile would only repeat Wald's limits


def residual_rows(study: Study, index: int, members: Index) -> list[Rows]:
    """For some members of one block. The limits are Wald's for t, or a profile's for a model in detail."""
    placed, fits = study.comparison.blocks[index].correlation, study.ranking.fits[index]
    if placed is None or placed.correlation.parameter is None:
        return []
    z = float(critical_value(study.spec.confidence, np.inf))
    t, std_error = fits.coefficients[members, -1], np.sqrt(fits.variances[members, -1])
    limits = t + np.array([[-z], [z]]) * np.where(std_error > 0, std_error, np.nan)
    numbers = (members + study.comparison.starts[index]).tolist()
    for model in (model for model in study.detailed if model.number in numbers):
        if (
            model.block.is_parametric(model.member)
            and not 0 < model.fit.variances[0, -1] < NEARLY_QUADRATIC**2
        ):
            limits[:, numbers.index(model.number)] = _profile_limits(model, placed.correlation, z)
    estimate, low, high = reported_at(placed.correlation, np.vstack([t, limits]))
    return [
        {
            "structure": placed.call.name,
            "parameter": placed.correlation.parameter,
            "estimate": estimate,
            "conf_low": low,
            "conf_high": high,
            "term": placed.call.label,
            "part": "residual",
            **placed.correlation.in_other_terms(t),
        }
    ]


def reported_at(structure: Correlation, t: Array) -> Array:
    """A bound of t stands for the parameter's own limit, such as a range of zero."""
    low, high = structure.bounds
    lowest = -np.inf if structure.reported(np.array(low)) else low
    return structure.reported(np.select([t <= low + 1e-9, t >= high - 1e-9], [lowest, np.inf], t))


@np.errstate(all="ignore")
def _profile_limits(model: FittedModel, structure: Correlation, z: float) -> Array:
    """Of t, in the likelihood that gave the estimate. One that the data do not reach is t's own bound."""

    def logliks(t: Array) -> Array:
        masks = np.tile(np.r_[model.mask[:-1], False], (len(t), 1))
        x = np.c_[np.tile(model.x[:-1], (len(t), 1)), t]
        return fit_gls(model.problem, Batch(masks, held=x), restricted=model.candidate.reml).loglik

    estimate, sides = model.x[-1], np.array([-1.0, 1.0])
    room = np.abs(np.array(structure.bounds) - estimate)
    first = np.clip(z * np.sqrt(np.nan_to_num(model.fit.variances[0, -1])) or 1.0, 0, 2)
    search = SecantSearch.starting_at(np.full(2, first), np.full(2, z))
    search.found[room < 1e-9] = 0
    active = np.flatnonzero(room >= 1e-9)
    for _ in range(MOST_ROUNDS):
        if not len(active):
            break
        search.distance[:] = np.minimum(search.distance, room)
        distance = search.distance[active]
        highest, *values = logliks(np.r_[estimate, estimate + sides[active] * distance])
        root = np.nan_to_num(
            np.sqrt(np.maximum(2 * (highest - np.array(values)), 0)), nan=np.inf, posinf=np.inf
        )
        is_unbounded = (distance == room[active]) & (root < z)
        finished = search.step(active, root)
        search.found[active[is_unbounded]] = room[active[is_unbounded]]
        active = active[~finished & ~is_unbounded]
    return np.asarray(estimate + sides * search.found)
