"""Whether each model in detail is sound: its findings, their mends, and the figures of its residuals."""

from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.checks.check import Check
from glmflow.checks.figures.records import ResidualFigures
from glmflow.checks.finding import UNTESTED, Verdict
from glmflow.checks.registry import CHECKS
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.figures.residuals import draw_residuals
from glmflow.report.figures.stored import stored_figures
from glmflow.report.figures.svg import Figure
from glmflow.report.source import Source
from glmflow.report.text import Phrase

# Causes before their symptoms: wrong scatter or a missed curve also upsets the shape and the tails.
URGENCY = (
    "offset_scale",
    "separation",
    "random_slopes",
    "dispersion",
    "zero_inflation",
    "residual_pattern",
    "group_effects",
    "breusch_pagan",
    "shapiro_wilk",
)
COLLINEARITY = "vif"  # it has a row for every term, of which the report shows the worst
MOST_DRAWN = 6
MOST_TERMS = 8


@dataclass(frozen=True)
class CheckRow(Record, frame="checks"):
    model: str
    check: str
    term: str
    statistic: float | None
    p_value: float | None
    verdict: str
    meaning: str
    mend: str

    @property
    def about(self) -> Check:
        return CHECKS[self.check]

    @property
    def is_untested(self) -> bool:
        return self.meaning.startswith(UNTESTED)

    @property
    def shown_statistic(self) -> str:
        value = self.statistic
        if value is None:
            return numbers.DASH
        if self.about.counts:
            return numbers.counted(value, self.about.counts)
        if self.about.counts is not None or 100 <= abs(value) < numbers.LARGEST_PLAIN:
            number = numbers.count(round(value))
        else:
            number = numbers.fixed(value, 3 if abs(value) < 1 else 2)
        return f"{self.about.symbol} {number}".strip()


@dataclass(frozen=True)
class CheckedModel:
    """`rows` are in the order of the checks. It `leads` as the best of its set, or else as the first."""

    name: str
    rows: list[CheckRow]
    leads: bool

    @property
    def failures(self) -> list[CheckRow]:
        return _judged(self.rows, Verdict.FAIL)

    @property
    def warnings(self) -> list[CheckRow]:
        return _judged(self.rows, Verdict.WARN)

    @property
    def failed_checks(self) -> list[str]:
        return _titles(self.failures)

    @property
    def doubtful_checks(self) -> list[str]:
        return _titles(self.warnings)

    @property
    def tells_separation(self) -> bool:
        """Whether its gravest failure says the same as the status "separated", and how to mend it."""
        return any(row.check == "separation" for row in self.failures[:1])

    @property
    def was_tested(self) -> bool:
        return any(row.p_value is not None for row in self.rows)

    @property
    def inflations(self) -> list[CheckRow]:
        """The largest first."""
        own = (row for row in self.rows if row.check == COLLINEARITY)
        return sorted(own, key=lambda row: -(row.statistic or 0))

    @property
    def shown(self) -> list[CheckRow]:
        """The rows of its table: failures, then warnings, then the rest."""
        flagged = [row for row in self.inflations if row.verdict != Verdict.OK][:MOST_TERMS]
        rows = [row for row in self.rows if row.check != COLLINEARITY] + (flagged or self.inflations[:1])
        passed = [row for row in rows if row.verdict == Verdict.OK]
        return _judged(rows, Verdict.FAIL) + _judged(rows, Verdict.WARN) + passed


@dataclass(frozen=True)
class ChecksPanel:
    """What the section shows of one model. `labels` has the words for each term."""

    checked: CheckedModel
    open: bool
    is_best: bool
    labels: dict[str, object]
    figures: list[Figure]


@dataclass(frozen=True)
class ChecksContent:
    models: list[ChecksPanel]
    undrawn: bool  # whether some models have no figures


def prepare(source: Source) -> ChecksContent | None:
    models = checked_models(source)
    if not models:
        return None
    by_precedence = _leaders_first(models)
    drawn = {model.name for model in by_precedence[:MOST_DRAWN]}
    stored = _residual_figures(source)
    figures = {own.model: own for own in stored if own.model in drawn}
    panels = [
        ChecksPanel(
            checked=model,
            open=model is by_precedence[0] or (model.leads and bool(model.failures)),
            is_best=model.name in source.bests,
            labels={row.term: source.label(row.term) for row in model.shown if row.term},
            figures=draw_residuals(source, figures[model.name]) if model.name in figures else [],
        )
        for model in models
    ]
    return ChecksContent(panels, undrawn=len(models) > len(drawn))


def methods(source: Source) -> Iterator[Phrase]:
    models = checked_models(source)
    if not models:
        return
    words = source.wording("checks")
    tested = {row.check for model in models for row in model.rows if row.p_value is not None}
    stored = _residual_figures(source)
    residuals = words.methods(
        models=[model.name for model in models],
        tested={name: check.title for name, check in CHECKS.items() if name in tested},
        draws_effects=any(own.draws_effects for own in stored),
        is_sampled=any(own.tested_rows < own.rows for own in stored),
    )
    if residuals:
        yield residuals
    if any(own.is_rounded for own in stored):
        yield words.rounding()
    if "offset_scale" in tested:
        yield words.offset()
    if any(len(model.inflations) > 1 for model in models):
        yield words.collinearity()
    yield source.wording("methods").verdicts(models)


def checked_models(source: Source) -> list[CheckedModel]:
    """In the order of the ranking."""
    return source.remembered(_checked_models)


def _checked_models(source: Source) -> list[CheckedModel]:
    positions = {name: position for position, name in enumerate(CHECKS)}
    rows: dict[str, list[CheckRow]] = {}
    for row in sorted(source.read(CheckRow), key=lambda row: positions[row.check]):
        rows.setdefault(row.model, []).append(row)
    names = [name for name in source.info if name in rows]
    leaders = [name for name in source.bests if name in rows] or names[:1]
    return [CheckedModel(name, rows[name], leads=name in leaders) for name in names]


def _residual_figures(source: Source) -> tuple[ResidualFigures, ...]:
    stored = stored_figures(source)
    return stored.residuals if stored else ()


def _leaders_first(models: list[CheckedModel]) -> list[CheckedModel]:
    return sorted(models, key=lambda model: not model.leads)


def _judged(rows: list[CheckRow], verdict: Verdict) -> list[CheckRow]:
    """The most urgent first."""
    found = [row for row in rows if row.verdict == verdict]
    return sorted(found, key=lambda row: (*URGENCY, row.check).index(row.check))


def _titles(rows: list[CheckRow]) -> list[str]:
    return list(dict.fromkeys(row.about.title for row in rows))
