"""How much the groups of each mixed model differ, and which of them stand out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np

from glmflow.model.info import ModelInfo
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.figures.svg import Figure
from glmflow.report.records import FitRow, NestedTestRow
from glmflow.report.source import Source
from glmflow.report.text import Phrase
from glmflow.terms.design import INTERCEPT

FEW_GROUPS = 20  # with fewer, a likelihood ratio is not yet close to chi-square
MOST_NAMED = 30  # groups that a panel can label
MOST_PANELS = 6
MOST_MODELS = 12


@dataclass(frozen=True)
class RandomRow(Record, frame="random"):
    """The `term` of a correlation is those of its two effects, with a comma between."""

    model: str
    group_factor: str
    kind: Literal["sd", "cor"]
    term: str
    estimate: float | None
    n_groups: int
    conf_low: float | None = None
    conf_high: float | None = None


@dataclass(frozen=True)
class RankedGroup(Record, frame="caterpillars"):
    """One group's effect. They run from the highest to the lowest, and may skip some ranks between."""

    group_factor: str
    term: str
    level: str
    rank: int
    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None


@dataclass(frozen=True)
class EffectCorrelation:
    slope: object | None  # of the other effect; None for the intercept
    estimate: float


@dataclass(frozen=True)
class VaryingEffect:
    """An effect that varies by `group`, with its correlations with those before it. Names are the user's."""

    group: object
    n_groups: int
    term: object
    slope: object | None  # the same as `term`, but None for the intercept
    sd: float | None
    correlations: list[EffectCorrelation]
    limits: tuple[float | None, float | None]
    is_parameter: bool  # whether `term` names a parameter of a nonlinear mean


@dataclass(frozen=True)
class ModelVariation:
    name: str
    info: ModelInfo
    response: object
    effects: list[VaryingEffect]
    has_correlations: bool
    residual_sd: float | None
    limits: list[str]  # of each effect's sd, and then of any residual one
    icc: float | None
    icc_limits: str | None
    figure: Figure | None


@dataclass(frozen=True)
class RandomContent:
    models: list[ModelVariation]
    more: bool
    level: str


@dataclass(frozen=True)
class RandomMethods:
    """`fitted` are the mixed models that maximise their likelihood."""

    effects: list[VaryingEffect]
    in_every_model: bool
    fitted: list[ModelInfo]
    quadrature: int | Literal["auto"]
    has_icc: bool
    has_r2: bool
    has_structures: bool


def prepare(source: Source) -> RandomContent | None:
    ranked = list(dict.fromkeys(row.model for row in source.read(RandomRow)))
    if not ranked:
        return None
    names = ([name for name in ranked if source.info[name].detail] or ranked[:1])[:MOST_MODELS]
    fits = {fit.model: fit for fit in source.read(FitRow, names)}
    return RandomContent(
        [_model(source, fits[name]) for name in names], more=len(ranked) > len(names), level=source.level
    )


def warnings(source: Source) -> Iterator[Phrase]:
    few = [row for row in source.read(RandomRow) if row.n_groups < FEW_GROUPS]
    if not few:
        return
    # A test of a variance errs the other way, if at all.
    tests = source.read(NestedTestRow)
    eager = {test.full for test in tests if test.test == "chi-square" and test.p_bootstrap is None}
    if doubtful := [row for row in few if row.model in eager]:
        fewest = min(doubtful, key=lambda row: row.n_groups)
        yield source.wording("random").few_groups(_effect(source, fewest), FEW_GROUPS)


def methods(source: Source) -> Iterator[Phrase]:
    mixed = [model for model in source.info.values() if model.mean.random]
    if not mixed:
        return
    sds = [row for row in source.read(RandomRow) if row.kind == "sd"]
    distinct: dict[tuple[str, str], RandomRow] = {}
    for row in sds:
        distinct.setdefault((row.group_factor, row.term), row)
    all_alike = len(sds) == len(distinct) * len({row.model for row in sds})
    fits = source.frame(FitRow)
    facts = RandomMethods(
        effects=[_effect(source, row) for row in distinct.values()],
        in_every_model=all_alike and len(mixed) == len(source.info),
        fitted=[model for model in mixed if model.estimator.maximises_likelihood],
        quadrature=source.spec.quadrature,
        has_icc=fits is not None and "icc" in fits and bool(fits["icc"].notna().any()),
        has_r2=fits is not None and "r2_marginal" in fits and bool(fits["r2_marginal"].notna().any()),
        has_structures=any(effect.structure for model in mixed for effect in model.mean.random),
    )
    if sentences := source.wording("random").methods(facts):
        yield sentences


def standard_deviations(source: Source, model: str) -> list[VaryingEffect]:
    rows = source.read(RandomRow, [model])
    return [_effect(source, row, rows) for row in rows if row.kind == "sd"]


def _effect(source: Source, sd: RandomRow, beside: list[RandomRow] | None = None) -> VaryingEffect:
    """`beside` holds the rows in which to find its correlations."""
    alike = {row.term: row.estimate for row in beside or () if row.group_factor == sd.group_factor}
    correlations = [
        EffectCorrelation(_slope(source, other), estimate)
        for other in alike
        if (estimate := alike.get(f"{other},{sd.term}")) is not None
    ]
    return VaryingEffect(
        group=source.label(sd.group_factor),
        n_groups=sd.n_groups,
        term=source.label(sd.term),
        slope=_slope(source, sd.term),
        sd=sd.estimate,
        correlations=correlations,
        limits=(sd.conf_low, sd.conf_high),
        is_parameter=sd.term in source.info[sd.model].parameters,
    )


def _slope(source: Source, term: str) -> object | None:
    return None if term == INTERCEPT else source.label(term)


def _model(source: Source, fit: FitRow) -> ModelVariation:
    info = source.info[fit.model]
    effects = standard_deviations(source, fit.model)
    residual_sd = fit.others.get("sigma") if info.scatter_is_sigma else None
    ends = [end for effect in effects for end in effect.limits]
    ends += [] if residual_sd is None else [fit.others.get("sigma_low"), fit.others.get("sigma_high")]
    texts = numbers.aligned(ends)
    icc_ends = [fit.others.get("icc_low"), fit.others.get("icc_high")]
    return ModelVariation(
        name=fit.model,
        info=info,
        response=source.label(info.left),
        effects=effects,
        has_correlations=any(row.kind == "cor" for row in source.read(RandomRow, [fit.model])),
        residual_sd=residual_sd,
        limits=list(map(numbers.between, texts[::2], texts[1::2])),
        icc_limits=None if None in icc_ends else numbers.between(*map(numbers.fixed, icc_ends)),
        icc=fit.icc,
        figure=_caterpillars(source, fit.model),
    )


def _caterpillars(source: Source, name: str) -> Figure | None:
    runs = groupby(source.read(RankedGroup, [name]), lambda row: (row.group_factor, row.term))
    effects = [list(run) for _, run in runs]
    panels = [groups for groups in effects if any(group.std_error for group in groups)][:MOST_PANELS]
    chart = Chart(columns=min(len(panels), 2) or 1)
    for groups in panels:
        _add_panel(source, chart, groups, name)
    is_thinned = any(groups[-1].rank > len(groups) for groups in panels)
    caption = source.wording("random").caption(name, source.level, is_thinned)
    return source.figure(f"groups-{name}", chart, caption)


def _add_panel(source: Source, chart: Chart, groups: list[RankedGroup], name: str) -> None:
    colour = source.colour(name)
    words = source.wording("random")
    are_named = len(groups) <= MOST_NAMED
    ranks = np.array([group.rank for group in groups])
    if are_named:
        up = Axis(levels=[group.level for group in groups])
    else:
        up = Axis(words.ranks_axis(groups[-1].rank), ticks={})
    across = words.effect_axis(_slope(source, groups[0].term), groups[0].term in source.info[name].parameters)
    panel = chart.panel(across, up, title=source.label(groups[0].group_factor))
    panel.rule(x=0)
    low, high, centre = np.array([(one.conf_low, one.conf_high, one.estimate) for one in groups], float).T
    if are_named:
        panel.intervals(ranks - 1, low, high, centre, colour, horizontal=True)
    else:
        panel.intervals(-ranks, low, high, colour=colours.GREY, width=1, horizontal=True)
        panel.points(centre, -ranks, colour, size=3.5, opacity=1)
