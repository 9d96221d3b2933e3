"""What the Methods say of the rows, the candidates, their ranking and the software.

The sentences are in `templates/wording/methods.html`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from glmflow.estimators.base import Estimator
from glmflow.families.words import FamilyWords, ZeroWords
from glmflow.families.zeros import ZERO_PARTS
from glmflow.model.info import ModelInfo
from glmflow.report.labels import unquoted
from glmflow.report.paper.predictors import PredictorFacts, predictor_facts
from glmflow.report.records import DroppedRows, NestedTestRow, RowCounts
from glmflow.report.sections.subsets import searched_formulas
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.results.files import FileRead
from glmflow.selection.statuses import UNRANKED
from glmflow.spec.schema import Dredge

Item = TypeVar("Item")
# Which of the models have something. "only" is the one model of the analysis.
Extent = Literal["only", "all", "one", "some"]


@dataclass(frozen=True)
class CandidateCounts:
    total: int
    named: int
    responses: list[str]
    by: object | None
    dredge: Dredge | None  # None too if it added no candidate
    formulas: list[tuple[str, str]]  # the dredge's
    grid: list[str]  # its keys that hold lists
    search: str
    tables: list[int]  # the numbers of those that describe them; none in one case of several


@dataclass(frozen=True)
class Exclusions:
    counts: RowCounts
    filter: str | None  # None too if it left no row out
    reasons: list[str]  # why rows were dropped


@dataclass(frozen=True)
class JoinMade:
    file: FileRead
    keys: list[object]


@dataclass(frozen=True)
class FamilyUsed:
    words: FamilyWords
    links: list[str]  # none for a nonlinear mean, or a model of hazards
    models_logarithm: bool


@dataclass(frozen=True)
class EstimationUsed:
    estimator: Estimator
    likelihood: str | None  # as `ModelInfo.likelihood_maximised`


@dataclass(frozen=True)
class EventModelled:
    response: object
    level: str


@dataclass(frozen=True)
class SettingUsed:
    """The distinct values of a setting, such as the weights, and which models have one."""

    values: list[str]
    extent: Extent


@dataclass(frozen=True)
class PartUsed:
    """`terms` are those that any model has in the part. `symbols` are the parameters that it models."""

    extent: Extent
    terms: list[object]
    symbols: list[str]


@dataclass(frozen=True)
class ZeroPartUsed:
    words: ZeroWords
    links: SettingUsed
    terms: list[object]


@dataclass(frozen=True)
class DesignFacts:
    """What was fitted, to what, and how."""

    candidates: CandidateCounts
    rows: Exclusions
    joins: list[JoinMade]
    predictors: PredictorFacts
    families: list[FamilyUsed]
    estimations: list[EstimationUsed]
    events: list[EventModelled]
    offsets: SettingUsed | None
    weights: SettingUsed | None
    weights_are_precisions: bool  # in every model that has some
    transformed: list[object]  # the left sides whose likelihoods include a Jacobian
    zero_parts: list[ZeroPartUsed]
    mean_trials: list[float]
    dispersion: PartUsed | None
    parameters: dict[str, list[object]]  # the terms of each parameter of a nonlinear mean that has any
    nonlinear: SettingUsed | None  # the formulas of the nonlinear means
    nonlinear_scales: list[str]  # on which those are compared
    known_variances: SettingUsed | None


@dataclass(frozen=True)
class CriterionUsed:
    name: str
    sets: list[int]
    c_hats: list[float]
    has_weights: bool


@dataclass(frozen=True)
class SelectionFacts:
    """How the candidates were compared."""

    sets: int
    reasons: list[str]  # why the later sets stand apart from the first
    criteria: list[CriterionUsed]
    sized: list[SetRanking]  # the sets whose criterion has a sample size other than the observations
    sample_size_asked: str | None
    c_hat_was_given: bool
    by_reml: bool
    has_extensions: bool  # whether a ranked model only adds parameters to a better one
    statuses: dict[str, int]  # the number of candidates with each status that occurs
    incomparable: int  # sound fits that are not ranked
    tests: set[str]  # the kinds of test between nested models


def design_facts(source: Source) -> DesignFacts:
    named = [model for model in source.info.values() if model.named]
    # The candidates of a cell share all but their terms, so one stands for the rest.
    cells = {
        (one.left, one.family, one.link, one.zero_words, one.zero_link, one.reml, not one.dispersion): one
        for one in reversed(source.info.values())
        if not one.named
    }
    models = named + list(reversed(cells.values()))
    events = _distinct((model.left, model.success) for model in models if model.success)
    return DesignFacts(
        candidates=_candidates(source, len(named)),
        rows=_rows(source),
        joins=_joins(source),
        predictors=predictor_facts(source),
        families=_families(models),
        estimations=_distinct(
            EstimationUsed(model.estimator, model.likelihood_maximised) for model in models
        ),
        events=[EventModelled(source.label(left), level) for left, level in events],
        offsets=_setting(models, lambda model: model.mean.offsets),
        weights=_setting(models, lambda model: [model.weights]),
        weights_are_precisions=all(
            one.distribution.weights_are == "precisions" for one in models if one.weights
        ),
        transformed=_transformed(source, models),
        zero_parts=[
            used for part in ZERO_PARTS.values() if (used := _zero_part(source, models, part.zero_words))
        ],
        mean_trials=_distinct(model.mean_trials for model in models if model.mean_trials),
        nonlinear_scales=_distinct(model.comparison_scale for model in models if model.curve),
        nonlinear=_setting(models, lambda model: [model.formula] if model.curve else []),
        dispersion=_dispersion(source, models),
        parameters=_parameters(source),
        known_variances=_setting(
            models, lambda model: model.parts["dispersion"].offsets if model.has_known_variances else []
        ),
    )


def selection_facts(source: Source) -> SelectionFacts:
    compared = [group for group in source.sets if len(group.ranked) > 1]
    criteria = []
    for name in _distinct(group.criterion for group in compared):
        own = [group for group in compared if group.criterion == name]
        c_hats = [group.c_hat for group in own if group.c_hat is not None]
        has_weights = all(group.search != "stepwise" for group in own)
        criteria.append(CriterionUsed(name, [group.number for group in own], c_hats, has_weights))
    ranking = source.summary.tables["ranking"]
    incomparable = int((ranking["rank"].isna() & ~ranking["status"].isin(UNRANKED)).sum())
    statuses = {str(status): count for status, count in ranking["status"].value_counts().items() if count}
    return SelectionFacts(
        sets=len(source.sets),
        reasons=_distinct(group.reason for group in source.sets if group.reason),
        criteria=criteria,
        sized=[group for group in compared if group.uses_sample_size and group.counted != "rows"],
        sample_size_asked=source.spec.sample_size,
        c_hat_was_given=bool(source.spec.rank.c_hat),
        by_reml=source.spec.rank.likelihood == "reml",
        has_extensions=any(group.ranked["extends"].notna().any() for group in compared),
        statuses=statuses,
        incomparable=incomparable if len(ranking) > 1 else 0,
        tests={row.test for row in source.read(NestedTestRow) if row.test},
    )


def _distinct(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def _candidates(source: Source, named_and_fitted: int) -> CandidateCounts:
    total = len(source.summary.tables["ranking"])
    ruled_out = total - sum(len(group.candidates) for group in source.sets)  # by one group's rows
    named = named_and_fitted + ruled_out
    search = next((group.search for group in source.sets if group.search != "all"), "all")
    lefts = _distinct(model.left for model in source.info.values())
    responses = lefts if len(lefts) == 1 else [group.response for group in source.sets]
    if any(model.censoring for model in source.info.values()):
        from glmflow.report.sections.survival import censored_responses

        values = {left: one.value for left, one in censored_responses(source).items()}
        responses = [values.get(response, response) for response in responses]
    return CandidateCounts(
        total=total,
        named=named,
        responses=_distinct(str(source.label(response)) for response in responses),
        by=source.label(source.spec.by) if source.spec.by else None,
        dredge=source.spec.dredge if total > named or search != "all" else None,
        formulas=searched_formulas(source) if source.spec.dredge else [],
        grid=source.spec.grid_keys(None),
        search=search,
        tables=[] if source.whole else [group.number for group in source.sets],
    )


def _rows(source: Source) -> Exclusions:
    counts = source.row_counts
    reasons = _distinct(dropped.reason for dropped in source.read(DroppedRows))
    return Exclusions(counts, source.spec.data.filter if counts.filtered_out else None, reasons)


def _joins(source: Source) -> list[JoinMade]:
    files = (file for file in source.read(FileRead) if file.key == "join")
    return [
        JoinMade(file, list(map(source.label, join.by)))
        for file, join in zip(files, source.spec.data.join, strict=False)
    ]


def _families(models: list[ModelInfo]) -> list[FamilyUsed]:
    return [
        FamilyUsed(
            family.words,
            _distinct(model.link for model in models if model.distribution is family and model.has_link),
            family.models_logarithm,
        )
        for family in _distinct(model.distribution for model in models)
    ]


def _setting(
    models: list[ModelInfo], values_of: Callable[[ModelInfo], Iterable[str | None]]
) -> SettingUsed | None:
    """None if no model has a value."""
    having = [model for model in models if any(values_of(model))]
    if not having:
        return None
    values = _distinct(value for model in having for value in values_of(model) if value)
    is_one = len(having) == 1 and having[0].named
    if len(having) == len(models):
        return SettingUsed(values, "only" if is_one else "all")
    return SettingUsed(values, "one" if is_one else "some")


def _terms(source: Source, part: str, models: Iterable[ModelInfo]) -> list[object]:
    labels = _distinct(
        term.label for model in models if part in model.parts for term in model.parts[part].terms
    )
    return list(map(source.label, labels))


def _dispersion(source: Source, models: list[ModelInfo]) -> PartUsed | None:
    used = _setting(models, lambda model: [] if model.has_known_variances else [model.dispersion])
    if used is None:
        return None
    having = [model for model in source.info.values() if model.dispersion and not model.has_known_variances]
    symbols = _distinct(model.distribution.words.dispersion_symbol for model in having)
    return PartUsed(used.extent, _terms(source, "dispersion", having), symbols)


def _parameters(source: Source) -> dict[str, list[object]]:
    models = source.info.values()
    names = _distinct(name for model in models for name in model.parameters)
    return {name: terms for name in names if (terms := _terms(source, name, models))}


def _zero_part(source: Source, models: list[ModelInfo], words: ZeroWords) -> ZeroPartUsed | None:
    links = _setting(models, lambda model: [model.zero_link] if model.zero_words == words else [])
    having = (model for model in source.info.values() if model.zero_words == words)
    return ZeroPartUsed(words, links, _terms(source, "zero", having)) if links else None


def _transformed(source: Source, models: list[ModelInfo]) -> list[object]:
    sets = {group.number: group for group in source.sets}
    lefts = (model.left for model in models if model.set in sets and has_jacobian(sets[model.set], model))
    return list(map(source.label, _distinct(lefts)))


def has_jacobian(group: SetRanking, model: ModelInfo) -> bool:
    is_transformed = unquoted(model.left) != unquoted(group.response)
    return is_transformed and group.kind != "probability" and bool(model.estimator.score)
