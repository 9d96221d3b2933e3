"""Each model's estimates, in the order of the ranking. Only the models in detail start unfolded."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from glmflow.families.words import FamilyWords
from glmflow.model.info import ModelInfo
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.records import CoefficientRow, FitRow, RankingRow
from glmflow.report.sections.random import standard_deviations
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid
from glmflow.report.text import Phrase

MOST_FOLDED = 30
MOST_ROWS = 200


@dataclass(frozen=True)
class EstimatedModel:
    """The first `rows` of its `total` coefficients, and the values of its family's own `parameters`."""

    ranked: RankingRow
    info: ModelInfo
    rows: list[CoefficientRow]
    total: int
    parameters: dict[str, float]
    parameter_limits: dict[str, list[float]]
    small_sample_method: str | None
    standardise: str | None

    @property
    def parts(self) -> list[str]:
        return list(dict.fromkeys(row.part for row in self.rows))

    @property
    def is_profiled(self) -> bool:
        return any(row.profile_low is not None or row.profile_high is not None for row in self.rows)

    @property
    def lacks_profile_limits(self) -> bool:
        """Whether a coefficient that has Wald's limits lacks one of its profile's."""
        own = (row for row in self.rows if row.conf_low is not None)
        return self.is_profiled and any(None in (row.profile_low, row.profile_high) for row in own)


@dataclass(frozen=True)
class ModelCoefficients:
    name: str
    formula: str
    kind: Phrase
    standing: Phrase
    status: str
    open: bool
    table: Grid


@dataclass(frozen=True)
class Corrections:
    """What was done for small samples. `methods` has the models of each `small_sample_method`."""

    by_reml: list[ModelInfo]
    ranked_by_ml: bool
    methods: dict[str, list[ModelInfo]]
    partly_counted: list[FamilyWords]  # the families in which only some rows count towards the df


@dataclass(frozen=True)
class ParameterMethod(Record, frame="parameter_methods"):
    """How the limits of one of a family's own parameters were made."""

    parameter: str
    method: Literal["chi-square", "profile", "wald"]
    is_adjusted: bool


@dataclass(frozen=True)
class CoefficientsContent:
    models: list[ModelCoefficients]
    more: bool


def prepare(source: Source) -> CoefficientsContent | None:
    folded = [model.model for model in source.info.values() if model.named and not model.detail]
    wanted = source.detailed + folded[:MOST_FOLDED]
    models = [_shown(source, model) for model in _estimated(source, wanted)]
    return CoefficientsContent(models, more=len(source.info) > len(wanted)) if models else None


def methods(source: Source) -> Iterator[Phrase]:
    if source.spec.standardise and "scaling" in source.summary.tables:
        yield source.wording("coefficients").standardised_methods(source.spec.standardise)
    table = source.frame(CoefficientRow)
    if table is None or all(source.info[name].estimator.samples for name in table["model"].unique()):
        return
    profiled = []
    if "profile_low" in table:
        differs = ~np.isclose(table["profile_low"], table["conf_low"], rtol=1e-9, atol=0)
        profiled = table.loc[table["profile_low"].notna() & differs, "model"].unique().tolist()
    words, corrections = source.wording("coefficients"), _corrections(source, table["model"].unique())
    if corrections.by_reml or corrections.methods:
        yield words.small_samples(corrections)
    yield words.methods(source.level, profiled, len(source.info) > 1)
    if own := source.read(ParameterMethod, source.detailed):
        yield source.wording("methods").own_parameters(own)


def _corrections(source: Source, estimated: Iterable[str]) -> Corrections:
    fitted = [source.info[name] for name in estimated if source.info[name].estimator.maximises_likelihood]
    methods: dict[str, list[ModelInfo]] = defaultdict(list)
    for model in fitted:
        if method := model.small_sample_method(source.spec.inference):
            methods[method].append(model)
    families = dict.fromkeys(model.distribution.words for model in fitted)
    return Corrections(
        by_reml=[model for model in fitted if model.reml],
        ranked_by_ml=source.spec.rank.likelihood != "reml" and len(source.info) > 1,
        methods=dict(methods),
        partly_counted=[words for words in families if words.rows_counted],
    )


def detailed_tables(source: Source) -> list[Grid]:
    """For a paper, where a table must say for itself what the report says elsewhere."""
    tables = []
    for model in _estimated(source, source.detailed):
        table = _table(source, model, source.labels.of)  # as `Diet: lupins`, also without labels
        context = source.wording("coefficients").context(
            model, source.label(model.info.left), standard_deviations(source, model.info.model)
        )
        title = str(source.wording("paper").coefficients_title(model.info.model))
        tables.append(replace(table, label=title, notes=[context, *table.notes], model=model.info.model))
    return tables


def _estimated(source: Source, wanted: list[str]) -> Iterator[EstimatedModel]:
    estimates = defaultdict(list)
    for row in source.read(CoefficientRow, wanted):
        estimates[row.model].append(row)
    fits = {fit.model: fit for fit in source.read(FitRow, wanted)}
    for ranked in source.read(RankingRow, wanted):
        if rows := estimates.get(ranked.model):
            info = source.info[ranked.model]
            parameters = _own_parameters(info, fits[ranked.model]) if ranked.model in fits else {}
            limits = {name: _own_limits(fits[ranked.model], name) for name in parameters}
            method = info.small_sample_method(source.spec.inference)
            yield EstimatedModel(
                ranked, info, rows[:MOST_ROWS], len(rows), parameters, limits, method, source.spec.standardise
            )


def _own_parameters(model: ModelInfo, fit: FitRow) -> dict[str, float]:
    values = {name: fit.others.get(name) for name in model.distribution.parameters}
    if not model.distribution.has_likelihood:  # Pearson's dispersion is then all that measures the scatter
        values["dispersion"] = fit.dispersion
    return {name: value for name, value in values.items() if value is not None}


def _own_limits(fit: FitRow, name: str) -> list[float]:
    """Both, or none."""
    low, high = fit.others.get(f"{name}_low"), fit.others.get(f"{name}_high")
    return [] if low is None or high is None else [low, high]


def _shown(source: Source, model: EstimatedModel) -> ModelCoefficients:
    ranked = model.ranked
    return ModelCoefficients(
        name=ranked.model,
        formula=ranked.formula,
        kind=source.kind(ranked),
        standing=source.standing_of(ranked),
        status=ranked.status,
        open=model.info.detail and (ranked.rank in (1, None) or bool(source.spec.report.detail)),
        table=_table(source, model, source.label),
    )


def _table(source: Source, model: EstimatedModel, label: Callable[[str], object]) -> Grid:
    """The page and the paper share it. A column with nothing in it is left out."""
    words = source.wording("coefficients")
    rows = model.rows
    estimates = [
        words.no_estimate(row.note) if row.estimate is None and row.note else numbers.estimate_of(row)
        for row in rows
    ]
    columns = [
        Column(words.header("term"), [label(row.term) for row in rows], "name"),
        Column(words.header("estimate"), estimates),
    ]
    if model.parts != ["mean"]:
        columns.insert(0, Column(words.header("part"), [row.part for row in rows], "text"))
    limits = [numbers.limits_of(row) for row in rows]
    profiled = [_profile_limits(row) for row in rows]
    optional = [Column(words.limits_header(source.level), limits)]
    if profiled != limits:
        optional.append(Column(words.header("profile"), profiled))
    statistics = sorted({"z" if math.isinf(row.df) else "t" for row in rows if row.df is not None})
    optional += [
        Column(words.error_header(model.info), [numbers.to_error(r.std_error, r.std_error) for r in rows]),
        Column(words.statistic_header(statistics), [numbers.fixed(row.statistic) for row in rows]),
        Column(words.header("df"), numbers.degrees(None if row.df == math.inf else row.df for row in rows)),
        Column(words.header("p_value"), [numbers.proportion(row.p_value) for row in rows]),
    ]
    columns += [column for column in optional if set(column.cells) != {numbers.DASH}]
    return Grid.of(words.title(model.info.model), columns, [words.notes(model)])


def _profile_limits(row: CoefficientRow) -> str:
    low, high = (numbers.to_error(end, row.std_error) for end in (row.profile_low, row.profile_high))
    return numbers.between(low, high)
