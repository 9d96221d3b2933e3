"""The line of a spec that allows for dependence in time, in space or on a tree."""

from collections.abc import Sequence

import yaml

from glmflow.checks import mends
from glmflow.checks.amending import amended
from glmflow.checks.fit import Fit
from glmflow.language.deparse import quote_name
from glmflow.language.syntax import Name

FEWEST_FOR_SURFACE = 40  # places


def in_time(fit: Fit, time: str, groups: Sequence[str], otherwise: str) -> str:
    """A series within each of `groups`, where "" is all rows; or if the model can take none, `otherwise`."""
    calls = [f"ar1({quote_name(time)}{f' | {group}' if group else ''})" for group in groups]
    of_residuals = _as_correlation(fit, calls[0]) if len(calls) == 1 else ""
    return _first_accepted(fit, of_residuals, _as_effects(fit, calls), otherwise)


def in_space(fit: Fit, names: Sequence[str], places: int) -> str:
    """In the formula, the structure leaves each row some scatter of its own, as field data have."""
    from glmflow.terms.covariance.spatial import in_degrees

    degrees = in_degrees(*map(Name, names))
    x, y = map(quote_name, names[::-1] if degrees == "swapped" else names)
    call = f"spatial({x}, {y}{', lonlat = TRUE' if degrees else ''})"
    surface = f"s({x}, {y})" if places >= FEWEST_FOR_SURFACE else f"{x} * {y}"
    straight = f"spatial({x}, {y}, lonlat = FALSE)"  # for columns that are only named as degrees
    lines = [_as_effects(fit, [call]), _as_effects(fit, [straight]) if degrees else ""]
    return _first_accepted(fit, *lines, mends.with_term(fit, surface))


def on_tree(fit: Fit, species: str) -> str:
    call = f"phylo({species})"
    return _first_accepted(fit, _as_correlation(fit, call), _as_effects(fit, [call]))


def _as_correlation(fit: Fit, call: str) -> str:
    candidate = fit.model.candidate
    return (
        mends.setting("correlation", call) if candidate.is_normal_linear and not candidate.structures else ""
    )


def _as_effects(fit: Fit, calls: Sequence[str]) -> str:
    candidate = fit.model.candidate
    present = [own.label.removesuffix(")").split(", kind")[0] + ")" for own in candidate.structures]
    added = [call for call in calls if call not in present]
    return mends.setting("formula", " + ".join([candidate.formula, *added])) if added else ""


def _first_accepted(fit: Fit, *lines: str) -> str:
    return next((line for line in lines if line and amended(fit, **yaml.safe_load(line)) is not None), "")
