"""What each detailed model says: sentences, effect plots, coefficients, the tests of its terms, and R²."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from glmflow.inference.effects.coefficients import AIC_LEVEL
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.effects.averaged import AveragedEffects, averaged_effects
from glmflow.report.effects.described import DescribedModel
from glmflow.report.effects.interactions import InteractionStatement, interactions
from glmflow.report.effects.records import (
    EffectCurves,
    EffectModel,
    EffectPanel,
    EffectPoints,
    PlottedCoefficient,
    RocCurve,
)
from glmflow.report.effects.statements import EffectStatement, statements
from glmflow.report.figures.coefficients import coefficient_chart
from glmflow.report.figures.effects import EffectChart
from glmflow.report.figures.roc import roc_chart
from glmflow.report.figures.svg import Figure
from glmflow.report.records import FitRow, RankingRow
from glmflow.report.source import Source
from glmflow.report.support import settled_by_profile
from glmflow.report.text import Phrase

MOST_COEFFICIENTS = 40
MOST_TERMS = 60
MOST_CURVES = 4
LINEAR_MEASURES = ("r2", "r2_adjusted")


@dataclass(frozen=True)
class TermTestRow(Record, frame="terms"):
    part: str
    term: str
    df: float | None
    df_denominator: float | None
    chisq: float | None
    f: float | None
    p_value: float | None
    test: str
    p_adjusted: float | None = None
    note: str | None = None

    @property
    def statistic(self) -> float | None:
        return self.chisq if self.f is None else self.f


@dataclass(frozen=True)
class UnprofiledModel(Record, frame="unprofiled"):
    model: str


@dataclass(frozen=True)
class TermTests:
    """The first `rows` of `total`, whose `terms` are in the user's words."""

    rows: list[TermTestRow]
    terms: list[object]
    total: int
    is_unprofiled: bool


@dataclass(frozen=True)
class ModelEffects:
    """`settled` are the coefficients whose signs only their profile limits show."""

    name: str
    described: DescribedModel
    standing: Phrase
    formula: str
    kind: Phrase
    settled: list[object]
    interactions: list[InteractionStatement]
    statements: list[EffectStatement]
    effects: Figure | None
    coefficients: Figure | None
    terms: TermTests | None
    was_chosen: bool  # by a search whose averaged effects are shown
    open: bool = False


@dataclass(frozen=True)
class FitMeasures:
    """`values` has a column for each measure that is shown, with a cell for each of `models`."""

    models: list[str]
    values: dict[str, list[str]]


@dataclass(frozen=True)
class EffectsContent:
    averaged: list[AveragedEffects]
    several_sets: bool
    models: list[ModelEffects]
    more: int  # models in detail that have no figures
    measures: FitMeasures
    has_offset: bool
    roc: Figure | None


@dataclass(frozen=True)
class DrawnCoefficients:
    """What the caption of a coefficient plot must explain."""

    has_inner_limits: bool
    follows_aic: bool
    per_sd: bool
    interacts: bool
    shown: int
    total: int


@dataclass(frozen=True)
class EffectMethods:
    has_adjusted_p: bool
    tests: list[str]
    interacts: bool
    held: list[EffectModel]  # the models whose plots hold other predictors
    measures: list[str]


def prepare(source: Source) -> EffectsContent | None:
    described = source.read(EffectModel)
    if not described:
        return None
    ranked = {row.model: row for row in source.read(RankingRow, [about.model for about in described])}
    models = [_model(source, DescribedModel.of(source, about), ranked[about.model]) for about in described]
    opened = _opened(source, models)
    return EffectsContent(
        averaged=_averaged(source),
        several_sets=len(source.sets) > 1,
        models=[replace(model, open=model.name in opened) for model in models],
        more=len(source.detailed) - len(models),
        measures=_fit_measures(source),
        has_offset=any(model.described.info.mean.offsets for model in models),
        roc=_roc_figure(source),
    )


def methods(source: Source) -> Iterator[Phrase]:
    described = source.read(EffectModel)
    tests = source.frame(TermTestRow)
    facts = EffectMethods(
        tests=[] if tests is None or source.spec.anova else tests["test"].unique().tolist(),
        has_adjusted_p=tests is not None and "p_adjusted" in tests,
        interacts=any(about.interacts for about in described),
        held=[about for about in described if about.several],
        measures=list(_fit_measures(source).values),
    )
    if sentences := source.wording("effects").methods(facts):
        yield sentences
    if _averaged(source):
        yield source.wording("averaged_effects").methods()


def _averaged(source: Source) -> list[AveragedEffects]:
    return [own for group in source.sets if (own := averaged_effects(source, group))]


def _was_chosen(source: Source, model: str) -> bool:
    """The global model was written down beforehand, and so was any that the spec names."""
    if source.info[model].named or model in source.spec.report.detail:
        return False
    chosen = (one for one in source.sets if one.best == model != one.largest)
    return any(one.search == "stepwise" or averaged_effects(source, one) for one in chosen)


def _opened(source: Source, models: list[ModelEffects]) -> set[str]:
    """A best model with no predictors says nothing, so the next one is opened too."""
    bests = set(source.bests)
    telling = [model.name for model in models if model.statements]
    return bests.union(telling[:1]) if bests.isdisjoint(telling) else bests


def _model(source: Source, model: DescribedModel, ranked: RankingRow) -> ModelEffects:
    name = ranked.model
    settled = settled_by_profile(source, name)
    return ModelEffects(
        name=name,
        described=model,
        standing=source.standing_of(ranked),
        formula=ranked.formula,
        kind=source.kind(ranked),
        settled=[source.label(term) for term in settled],
        interactions=list(interactions(source, name)),
        statements=list(statements(source, name, settled)),
        effects=_effect_figure(source, model),
        coefficients=_coefficient_figure(source, model),
        terms=_term_tests(source, name),
        was_chosen=_was_chosen(source, name),
    )


def _effect_figure(source: Source, model: DescribedModel) -> Figure | None:
    name = model.about.model
    curves = EffectCurves.read(source.summary, name)
    if not curves:
        return None
    panels = source.read(EffectPanel, [name])
    points = EffectPoints.read(source.summary, name)
    chart, drawn = EffectChart(source, model, panels, curves, points).draw()
    return source.figure(f"effects-{name}", chart, source.wording("effects").effects_caption(model, drawn))


def _coefficient_figure(source: Source, model: DescribedModel) -> Figure | None:
    name = model.about.model
    rows = source.read(PlottedCoefficient, [name])
    if len(rows) < 2:
        return None
    shown = rows[:MOST_COEFFICIENTS]
    drawn = DrawnCoefficients(
        has_inner_limits=source.spec.confidence > AIC_LEVEL,
        follows_aic=model.info.estimator.maximises_likelihood and _ranks_by_aic(source),
        per_sd=any(row.per_sd for row in rows),
        interacts=any(row.in_interaction for row in rows),
        shown=len(shown),
        total=len(rows),
    )
    caption = source.wording("effects").coefficients_caption(model, drawn)
    return source.figure(f"coefficients-{name}", coefficient_chart(source, model.info, shown), caption)


def _ranks_by_aic(source: Source) -> bool:
    return any("AIC" in group.criterion and len(group.ranked) for group in source.sets)


def _term_tests(source: Source, model: str) -> TermTests | None:
    rows = source.read(TermTestRow, [model])
    if not rows:
        return None
    shown = rows[:MOST_TERMS]
    return TermTests(
        rows=shown,
        terms=[source.label(row.term) for row in shown],
        total=len(rows),
        is_unprofiled=bool(source.read(UnprofiledModel, [model])),
    )


def _measures_of(fit: FitRow) -> dict[str, float | None]:
    return {
        "r2": fit.r2,
        "r2_adjusted": fit.r2_adjusted,
        "r2_deviance": fit.r2_deviance,
        "r2_lr": fit.r2_lr,
        "r2_marginal": fit.r2_marginal,
        "r2_conditional": fit.r2_conditional,
        "r2_tjur": fit.r2_tjur,
        "auc": fit.auc,
    }


def _fit_measures(source: Source) -> FitMeasures:
    models: list[str] = []
    columns: dict[str, list[str]] = {}
    shown: set[str] = set()
    for fit in source.read(FitRow, source.detailed):
        measures = _measures_of(fit)
        known = {name for name, value in measures.items() if value is not None}
        if not known:
            continue
        models.append(fit.model)
        for name, value in measures.items():
            columns.setdefault(name, []).append(numbers.fixed(value, 3))
        # In a linear model the other measures repeat R².
        shown |= known if fit.r2 is None else known.intersection(LINEAR_MEASURES)
    return FitMeasures(models, {name: cells for name, cells in columns.items() if name in shown})


def _roc_figure(source: Source) -> Figure | None:
    fits = [fit for fit in source.read(FitRow, source.detailed) if fit.auc is not None][:MOST_CURVES]
    curves = [(fit, curve) for fit in fits if (curve := RocCurve.read(source.summary, fit.model))]
    if not curves:
        return None
    return source.figure("roc", roc_chart(source, curves), source.wording("effects").roc_caption())
