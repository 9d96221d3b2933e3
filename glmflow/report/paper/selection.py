"""Table 1: the candidates of a set, each described part by part, and their scores."""

from dataclasses import dataclass

from glmflow.model.info import ModelInfo, PartInfo, RandomInfo, TermInfo
from glmflow.report import numbers
from glmflow.report.labels import TIMES
from glmflow.report.paper.methods import has_jacobian
from glmflow.report.records import RankingRow
from glmflow.report.sections import ranking
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid
from glmflow.report.text import Phrase

SCORES = ("df", "loglik", "criterion", "delta", "delta_se", "weight")
NOTABLE_ERROR = 0.05  # of a log-likelihood: it moves a criterion by 0.1
COMPARISONS = ("delta", "delta_se", "weight")
# What can tell two candidates apart. Each has a header and a macro in `wording/paper.html`.
ASPECTS = (
    "response",
    "fixed",
    "offset",
    "random",
    "zero",
    "dispersion",
    "correlation",
    "weights",
    "family",
    "link",
    "method",
)


@dataclass(frozen=True)
class RandomTermFacts:
    """A random effect. Under a nonlinear mean it belongs to a `parameter`."""

    info: RandomInfo
    group: object
    slopes: list[str]
    parameter: str | None


@dataclass(frozen=True)
class LabelledPart:
    """One linear predictor, in the words of `report.labels`."""

    has_intercept: bool
    terms: list[str]
    offsets: list[str]


@dataclass(frozen=True)
class LabelledModel:
    info: ModelInfo
    response: object
    parts: dict[str, LabelledPart]
    groupings: list[RandomTermFacts]
    positions: list[object]  # of its residuals' correlation
    series: object | None  # the group within which that holds


@dataclass(frozen=True)
class LikelihoodFacts:
    """Why a reader who fits the models again may find other likelihoods."""

    are_not_reml: bool  # though the estimates are
    have_jacobian: bool
    error: float  # the largest of the integrals', or 0 if none is notable


def labelled(source: Source, info: ModelInfo) -> LabelledModel:
    groupings = [
        RandomTermFacts(
            info=effect,
            group=source.label(effect.group),
            slopes=[_term(source, term) for term in effect.terms],
            parameter=owner if owner in info.parameters else None,
        )
        for owner in info.mean_parts
        for effect in info.parts[owner].random
    ]
    parts = {name: _labelled_part(source, part) for name, part in info.parts.items()}
    residuals = info.correlation
    positions: list[object] = list(map(source.label, residuals.positions)) if residuals else []
    series = source.label(residuals.group) if residuals and residuals.group else None
    return LabelledModel(info, source.label(info.left), parts, groupings, positions, series)


def _term(source: Source, term: TermInfo) -> str:
    return source.labels.words.get(term.label) or TIMES.join(map(source.labels.variable, term.variables))


def _labelled_part(source: Source, part: PartInfo) -> LabelledPart:
    terms = [_term(source, term) for term in part.terms]
    terms += [source.labels.variable(smooth.label) for smooth in part.smooths]
    return LabelledPart(part.intercept, terms, list(map(source.labels.variable, part.offsets)))


def selection_table(source: Source, group: SetRanking) -> Grid:
    """What all the rows share is said once, in the note."""
    words = source.wording("paper")
    rows = ranking.shown_rows(source, group)
    models = [labelled(source, source.info[row.model]) if row.model in source.info else None for row in rows]
    is_compared = len(group.candidates) > 1

    columns = [Column(words.header("rank"), [numbers.count(row.rank) for row in rows])] if is_compared else []
    names = [_short_name(source, row) for row in rows]
    if any(names):
        columns.append(Column(words.header("model"), [name or numbers.DASH for name in names], "text"))
    described, shared = _aspects(source, rows, models)
    columns += described
    scores = ranking.score_columns(source, group, rows)
    columns += [
        scores[name] for name in SCORES if name in scores and (is_compared or name not in COMPARISONS)
    ]
    if any(row.status != "ok" for row in rows):
        columns.append(Column(words.header("status"), list(map(words.status, rows)), "text"))
    title = words.selection_title(group, source.label(group.response), len(source.sets))
    notes = words.selection_notes(group, rows, shared, None in models, _likelihoods(source, group, rows))
    return Grid.of(title, columns, [notes])


def _likelihoods(source: Source, group: SetRanking, rows: list[RankingRow]) -> LikelihoodFacts:
    models = [source.info[row.model] for row in rows if row.loglik is not None and row.model in source.info]
    error = max((abs(row.others.get("loglik_error") or 0) for row in rows), default=0)
    return LikelihoodFacts(
        are_not_reml=any(model.reml and not model.ranked_by_reml for model in models),
        have_jacobian=any(has_jacobian(group, model) for model in models),
        error=error if error >= NOTABLE_ERROR else 0,
    )


def _aspects(
    source: Source, rows: list[RankingRow], models: list[LabelledModel | None]
) -> tuple[list[Column], dict[str, Phrase]]:
    """A column for each aspect in which the models differ, and the words for each that they share."""
    words = source.wording("paper")
    cells: dict[str, list[Phrase | None]] = {
        aspect: [None if model is None else getattr(words, aspect)(model) for model in models]
        for aspect in ASPECTS
    }
    known = {aspect: [cell for cell in own if cell is not None] for aspect, own in cells.items()}
    differing = {aspect for aspect, own in known.items() if len(set(map(str, own))) > 1}
    if not differing or None in models:  # of a candidate with no fit, only the formula is known
        differing.add("fixed")
    cells["fixed"] = [cell or words.undescribed(row) for cell, row in zip(cells["fixed"], rows, strict=True)]
    columns = [
        Column(words.header(aspect), [cell or numbers.DASH for cell in own], "text")
        for aspect, own in cells.items()
        if aspect in differing
    ]
    return columns, {aspect: own[0] for aspect, own in known.items() if aspect not in differing and any(own)}


def _short_name(source: Source, row: RankingRow) -> str | None:
    """The columns say what a grid's brackets would, and all that a dredged model's name does."""
    if row.model in source.spec.models:
        return row.model
    return max(
        (name for name in source.spec.models if row.model.startswith(f"{name}[")), key=len, default=None
    )
