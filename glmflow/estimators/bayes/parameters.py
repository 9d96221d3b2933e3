"""The parameters of a Bayesian model: the names that `priors` knows them by, and their default priors."""

from collections.abc import Iterator
from dataclasses import replace
from math import floor, inf, log10
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.estimators.base import Fittable, FittablePredictor
from glmflow.estimators.bayes.density import intercept_of, smooth_effects, unpenalised
from glmflow.estimators.bayes.priors import Prior

if TYPE_CHECKING:
    from glmflow.engine.correlation import Correlation

BREADTH = 2.5  # of a default prior, in large changes of its predictor
NARROW = 0.5  # the same for a dispersion that the data cannot hold
UNSCALED = {("student", "nu"): Prior("gamma", (2, 0.1)), ("tweedie", "power"): Prior("normal", (1.5, 0.25))}


class Parameter(NamedTuple):
    """`part` is mean, zero, dispersion, family, smooth, sd, cor or dependence.

    `keys` has the most particular first.
    """

    slot: int
    part: str
    term: str
    keys: tuple[str, ...]
    prior: Prior
    group: str = ""
    given_as: str = ""  # the key that replaced the default


def parameters_of(block: Fittable, mask: Mask) -> list[Parameter]:
    """The parameters of the member of `block` that has `mask`, with their default priors."""
    problem = block.problem
    with np.errstate(all="ignore"):
        guess = [float(np.mean(value)) for value in problem.likelihood.starts(problem.y)[0]]
    unit = problem.likelihood.unit(problem.y)
    if block.design.offset is not None and problem.likelihood.link.name == "identity":
        unit = max(unit, float(block.design.offset.std()))
    found: list[Parameter] = []
    for named in block.predictors.values():
        centre = 0 if named.name == "zero" else guess[named.position]
        if named.design is None:
            found.append(_own(block, named, centre))
        else:
            found += _coefficients(block, mask, named, centre, unit if named.name == "mean" else 1)
    found += [*_spreads(block, unit), *_smooths(block, mask, unit)]
    # A predictor may be called `b` or `sigma`. The class keeps that name, and the coefficient has `b_sigma`.
    classes = {parameter.keys[-1] for parameter in found}
    return [_without_keys(parameter, classes) for parameter in found]


def _without_keys(parameter: Parameter, classes: set[str]) -> Parameter:
    """Drop those of its particular keys that name a class."""
    *particular, own_class = parameter.keys
    kept = [key for key in particular if key not in classes]
    return parameter._replace(keys=(*kept, own_class))


def _coefficients(
    block: Fittable, mask: Mask, named: FittablePredictor, centre: float, unit: float
) -> Iterator[Parameter]:
    """`centre` is a usual value of the predictor, and `unit` a large change in it."""
    predictor = named.predictor
    design = named.design
    assert design is not None
    part = named.name
    is_mean = part == "mean"
    prefix = "" if is_mean else f"{part}_"
    intercept = intercept_of(predictor, mask)
    columns = np.flatnonzero(unpenalised(block.problem, mask)[predictor.slots])
    values = predictor.columns.values[columns]
    if predictor.offset is not None:
        centre -= float(predictor.offset.mean())
    if is_mean and block.family.intercepts:
        values = np.r_[values, np.ones((1, design.rows))]
    elif intercept is None:
        unit = float(np.hypot(unit, centre))  # the coefficients must then reach the response's level too
    for j, spread in zip(columns.tolist(), _own_spreads(values), strict=False):
        slot = predictor.first + j
        name = design.names[j]
        if slot == intercept:
            keys: tuple[str, ...] = (f"{prefix}(Intercept)", f"{prefix}Intercept", f"{prefix}intercept")
            breadth = NARROW if part == "dispersion" and block.family.has_loose_scale else BREADTH
            prior = _scaled("student_t" if is_mean else "normal", centre, breadth * unit)
            yield Parameter(slot, part, name, keys, prior)
            continue
        prior = _scaled("normal", 0, BREADTH * unit / spread)
        if is_mean and not block.parametric_columns[j]:
            yield Parameter(slot, "smooth", name, (name, "bs"), prior)
        else:
            spellings = dict.fromkeys((name, name.replace("`", "")))
            bare = [f"{prefix}{spelling}" for spelling in spellings]
            marked = [f"{prefix}b_{spelling}" for spelling in spellings]
            keys = (*bare, *marked, f"{prefix}b")
            yield Parameter(slot, part, name, keys, prior)


def _own_spreads(columns: Array) -> Array:
    """The root mean square of what the other columns leave of each of (columns, rows).

    Scaling by it keeps a prior weak where columns are collinear, as a year and its square are.
    """
    lengths = np.linalg.norm(columns, axis=1)
    lengths[lengths == 0] = 1
    root = np.linalg.pinv(np.linalg.qr(columns.T / lengths, mode="r"), rtol=1e-13)
    return np.asarray(lengths / np.maximum(np.linalg.norm(root, axis=1), 1) / np.sqrt(columns.shape[1]))


def _own(block: Fittable, named: FittablePredictor, guess: float) -> Parameter:
    """A threshold, or a parameter of the family. `guess` is on the scale of its predictor."""
    family = block.family
    name = named.name
    slot = named.predictor.first
    if name in family.intercepts:
        keys = (name, "(Intercept)", "Intercept", "intercept")
        return Parameter(slot, "mean", name, keys, _scaled("student_t", 0, BREADTH))
    low, high = family.own_range(name)
    if name == "sigma":
        prior = _scaled("student_t", 0, BREADTH * np.exp(guess))
    elif low == -inf:  # a cut point
        prior = _scaled("student_t", 0, BREADTH)
    elif named.position == 1 and block.family.has_loose_scale:
        prior = _scaled("normal", 0, np.exp(guess + NARROW))
    else:
        prior = UNSCALED.get((family.name, name)) or _scaled("cauchy", 0, 2 * BREADTH * np.exp(guess))
    return Parameter(slot, "family", name, (name,), replace(prior, low=low, high=high))


def _spreads(block: Fittable, unit: float) -> Iterator[Parameter]:
    """The standard deviations and correlations of the random effects."""
    for part, slots in zip(block.random, block.problem.random_slots, strict=True):
        group = part.group
        if correlation := part.effect.correlation:
            yield from _of_structure(correlation, group, slots.start, unit)
            continue
        spreads = _own_spreads(part.effect.columns)
        for slot, (k, j) in enumerate(zip(*part.effect.entries, strict=True), slots.start):
            if k == j:
                name = part.names[k].replace("(Intercept)", "intercept")
                keys = (f"sd_{group}_{name}", f"sd_{group}", "sd")
                prior = replace(_scaled("student_t", 0, BREADTH * unit / spreads[k]), low=0)
                yield Parameter(slot, "sd", part.names[k], keys=keys, prior=prior, group=group)
            else:
                term = f"{part.names[j]},{part.names[k]}"
                prior = Prior("lkj", (1,), -1, 1)
                yield Parameter(slot, "cor", term, keys=(f"cor_{group}", "cor"), prior=prior, group=group)


def _of_structure(correlation: "Correlation", label: str, slot: int, unit: float) -> Iterator[Parameter]:
    """A range's prior keeps it from zero and from infinity, where the data could not move it."""
    prior = replace(_scaled("student_t", 0, BREADTH * unit), low=0)
    yield Parameter(slot, "dependence", "sd", (f"sd_{correlation.name}", "sd"), prior, label)
    if correlation.parameter:
        name, low, high, typical, *_ = correlation.prior_scale
        prior = Prior("normal", (0, 1)) if high < inf else Prior("gamma", (2, float(f"{2 / typical:.2g}")))
        yield Parameter(
            slot + 1, "dependence", name, (correlation.parameter,), replace(prior, low=low, high=high), label
        )


def _smooths(block: Fittable, mask: Mask, unit: float) -> Iterator[Parameter]:
    """The standard deviation that goes with each penalty of a smooth."""
    problem = block.problem
    for smooth, _ in smooth_effects(problem, mask):
        for slot, size in zip(smooth.slots, smooth.sizes, strict=True):
            label = problem.penalties[slot - problem.size].label
            prior = replace(_scaled("student_t", 0, BREADTH * unit / size), low=0)
            yield Parameter(slot, "smooth", label, (f"sds_{label}", "sds"), prior)


def _scaled(name: str, location: float, scale: float) -> Prior:
    """Rounded, so that the prior that is printed is the one that is used."""
    scale = float(scale) if 0 < scale < inf else 1.0
    digits = 1 - floor(log10(scale))
    arguments = (round(location, digits) if np.isfinite(location) else 0, round(scale, digits))
    return Prior(name, (3, *arguments) if name == "student_t" else arguments)
