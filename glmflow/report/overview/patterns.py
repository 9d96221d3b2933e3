"""What the cases have in common: in how many of them each averaged coefficient is clearly not zero."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtri

from glmflow.model.info import ModelInfo
from glmflow.report.labels import NAME, unquoted
from glmflow.report.overview.cases import Cases
from glmflow.report.overview.winners import CaseName
from glmflow.report.source import Source
from glmflow.results.names import NameInfo

MOST_TOLD = 4  # sentences: more would not fit a screen
MOST_RESPONSES = 4  # that are told apart, where each has groups
RISING_LINKS = {"identity", "sqrt", "log", "logit", "probit", "cloglog", "loglog", "cauchit"}

# A "slope" or a "level" moves the response the way of its sign. Of any other, only the sign is told.
Reading = Literal["slope", "level", "coefficient"]


@dataclass(frozen=True)
class SharedEffect:
    """One coefficient in `total` cases. `response` is None where the cases differ in it.

    `median` is a change in the response: a percentage if `is_relative`, and else in its own units.
    """

    response: object | None
    success: str | None
    term: object
    variable: object  # the term's first, and `level` is its level if it is a factor
    level: str
    reading: Reading
    positive: list[CaseName]
    negative: list[CaseName]
    total: int
    may_be_chance: bool
    median: float | None
    is_relative: bool

    @property
    def clear(self) -> int:
        return len(self.positive) + len(self.negative)


@dataclass(frozen=True)
class Patterns:
    """`told` are the commonest, and `further` the rest that are clear in some case."""

    noun: str
    told: list[SharedEffect]
    further: list[SharedEffect]
    unclear: dict[object, list[SharedEffect]]  # by response


@dataclass(frozen=True)
class _Scale:
    """What all the averaged models agree in."""

    rises: bool  # whether the left side rises with the linear predictor
    has_baselines: bool
    link: str | None
    success: str | None


def patterns_in(source: Source, cases: Cases, names: list[CaseName], averages: pd.DataFrame) -> Patterns:
    """`averages` are the rows of `averaged` that can be compared across the cases."""
    doubted = [number for number, own in cases.objections.items() if any(one.set == 1 for one in own)]
    averages = averages[~np.isin(cases.numbers(averages), doubted) & averages["conf_low"].notna()]
    models = cases.summary.details[ModelInfo.frame]
    models = models[models["set"] == 1]
    responses = cases.labels["response"].nunique() if "response" in cases.keys else 1
    scale = _scale(source, models, responses)
    by_response = "group" in cases.keys and "response" in cases.keys and responses <= MOST_RESPONSES
    found = []
    for key, rows in averages.groupby(["term", "response"] if by_response else ["term"], sort=False):
        left = key[1] if by_response else models["left"].iloc[0] if responses == 1 else None
        prefix = f"{source.spec.report.labels.get(str(left), left)}, " if by_response else ""
        own = (names[number] for number in cases.numbers(rows))
        own_names = [replace(case, name=case.name.removeprefix(prefix)) for case in own]
        found.append(_pattern(source, scale, str(left) if left else None, rows, own_names))
    clear = sorted((one for one in found if one.clear), key=lambda one: (one.may_be_chance, -one.clear))
    unclear: dict[object, list[SharedEffect]] = {}
    for one in found:
        if not one.clear:
            unclear.setdefault(one.response, []).append(one)
    return Patterns("group" if by_response else cases.noun, clear[:MOST_TOLD], clear[MOST_TOLD:], unclear)


def _scale(source: Source, models: pd.DataFrame, responses: int) -> _Scale:
    kinds = ModelInfo.from_frame(models.drop_duplicates(["model", "success"]))
    lefts = models["left"].unique()
    are_columns = all(unquoted(left) in source.labels.columns for left in lefts)
    is_one_variable = responses == len(lefts) == len(_columns_in(lefts[0])) == 1
    successes = {kind.success for kind in kinds}
    links = {kind.scale for kind in kinds}
    is_plain = all(kind.distribution.has_row_distribution and not kind.zero_words for kind in kinds)
    is_scaled = bool(source.spec.standardise or (source.spec.average and source.spec.average.standardise))
    is_one_response = is_one_variable or (are_columns and len(lefts) <= responses)
    return _Scale(
        rises=is_one_response and is_plain and links <= RISING_LINKS and len(successes) == 1,
        has_baselines=all(kind.mean.intercept for kind in kinds),
        link=links.pop() if len(links) == 1 and not is_scaled else None,
        success=successes.pop() if len(successes) == 1 else None,
    )


def _pattern(
    source: Source, scale: _Scale, left: str | None, rows: pd.DataFrame, names: list[CaseName]
) -> SharedEffect:
    term = rows["term"].iloc[0]
    reading = _reading(source, scale, term)
    variable, level = source.labels.factors(term)[0]
    middle = float(rows["estimate"].median())
    median = None
    if reading != "coefficient" and scale.link == "log":
        median = 100 * float(np.expm1(min(middle, 700)))
    elif reading != "coefficient" and scale.link == "identity" and left:
        median = middle
    return SharedEffect(
        response=left and source.label(left),
        success=scale.success,
        term=source.label(term),
        variable=source.label(variable),
        level=level,
        reading=reading,
        positive=[names[place] for place in np.flatnonzero(rows["conf_low"] > 0)],
        negative=[names[place] for place in np.flatnonzero(rows["conf_high"] < 0)],
        total=len(rows),
        may_be_chance=_may_be_chance(rows, 1 - source.spec.confidence),
        median=median,
        is_relative=scale.link == "log",
    )


def _reading(source: Source, scale: _Scale, coefficient: str) -> Reading:
    """Beside `x:z` or `I(x^2)`, the coefficient of `x` holds only where they are zero."""
    factors = source.labels.factors(coefficient)
    variable, level = factors[0]
    sharing = {term for term in source.remembered(_terms) if _columns_in(term) & _columns_in(variable)}
    if not scale.rises or len(factors) > 1 or sharing != {variable}:
        return "coefficient"
    if source.labels.has_levels(variable):
        return "level" if scale.has_baselines else "coefficient"
    return "coefficient" if level else "slope"


def _terms(source: Source) -> set[str]:
    names = source.summary.details[NameInfo.frame]
    return set(names.loc[names["kind"].isin(["term", "offset"]), "name"])


def _columns_in(variable: str) -> set[str]:
    return set(NAME.findall(variable))


def _may_be_chance(rows: pd.DataFrame, alpha: float) -> bool:
    """If neither the count of clear cases (binomial test) nor the clearest (Bonferroni) is a surprise."""
    half_widths = (rows["conf_high"] - rows["conf_low"]) / 2
    clear = int(((rows["conf_low"] > 0) | (rows["conf_high"] < 0)).sum())
    widening = ndtri(alpha / 2 / len(rows)) / ndtri(alpha / 2)
    stands_out = (rows["estimate"].abs() > widening * half_widths).any()
    return not stands_out and bool(bdtrc(clear - 1, len(rows), alpha) > alpha)
