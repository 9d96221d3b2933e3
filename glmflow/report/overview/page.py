"""The overview's sections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from glmflow.report.overview.answer import overview_facts
from glmflow.report.overview.cases import CaseLabel, Cases
from glmflow.report.overview.effects import across_facts, comparable_averages
from glmflow.report.overview.patterns import patterns_in
from glmflow.report.overview.tables import winners_facts
from glmflow.report.overview.winners import CaseName, case_winners
from glmflow.report.records import AveragedRow, CoefficientRow, RankingRow, SetRow
from glmflow.report.sections import PageSection, provenance
from glmflow.report.source import Source
from glmflow.results.objections import NoWinner
from glmflow.spec.schema import Spec

MOST_COEFFICIENTS = 30
MOST_BRIEFS = 2000


@dataclass(frozen=True)
class CaseBrief:
    case: CaseName
    page: str | None  # the address of its own report
    report: Markup | None  # that report, if the overview has room for it
    best: str | None
    objections: list[NoWinner]  # to calling it the winner
    ranking: list[RankingRow]
    estimates: Sequence[CoefficientRow | AveragedRow]
    noted: list[RankingRow]  # best and unranked models, one for each distinct note


@dataclass(frozen=True)
class BriefsFacts:
    briefs: list[CaseBrief]
    noun: str
    limits_name: str
    more: bool  # whether there are cases past these
    are_averaged: bool  # the estimates; or else they are the best model's


def case_names(spec: Spec, cases: Cases) -> list[str]:
    """As `Ozone, Month 5`. A group that is a word needs no column's name before it."""
    labels = spec.report.labels
    by = labels.get(spec.by, spec.by) if spec.by else ""
    names = []
    for case in CaseLabel.from_frame(cases.labels):
        parts = [] if case.response is None else [labels.get(case.response, case.response)]
        if case.group is not None:
            is_word = case.group[:1].isalpha() and case.group not in ("TRUE", "FALSE")
            parts.append(case.group if is_word else f"{by} {case.group}")
        names.append(", ".join(parts))
    return names


def overview_title(source: Source) -> str:
    first_response = source.read(SetRow, most=1)[0].response
    responses = len({case.response for case in source.read(CaseLabel)} - {None})
    return str(source.wording("overview").title(responses, first_response, source.spec.by))


def overview_sections(
    source: Source, cases: Cases, pages: Mapping[int, str], reports: Mapping[int, Markup]
) -> list[PageSection]:
    """`pages` gives the address of each case's own report, where it has one, and `reports` what to embed."""
    texts = case_names(source.spec, cases)
    names = [CaseName(number, text, has_brief=number < MOST_BRIEFS) for number, text in enumerate(texts)]
    winners = case_winners(cases, names)
    averaged = bool(source.spec.dredge) and AveragedRow.frame in source.summary.tables
    briefs = _briefs(
        cases, names, pages, reports, _full_averages(cases) if averaged else cases.of_winners(CoefficientRow)
    )
    patterns = across = None
    if averages := comparable_averages(source, cases):
        across = across_facts(source, cases, texts, averages)
        with source.omissions.guard("table", "main_effects"):
            patterns = patterns_in(source, cases, names, averages.table)
    figure = across.figure if across and across.fits_opening else None
    contents = {
        "overview": overview_facts(source, cases, winners, patterns, figure),
        "across": None if figure else across,
        "winners": winners_facts(source.templates, cases, winners),
        "cases": BriefsFacts(briefs, cases.noun, source.limits_name, len(names) > MOST_BRIEFS, averaged),
        "provenance": provenance.prepare(source),
    }
    title = source.wording("overview").section_title
    return [PageSection(name, str(title(name, cases.noun)), own) for name, own in contents.items() if own]


def _full_averages(cases: Cases) -> dict[int, list[AveragedRow]]:
    """After a search these are quoted, as the winner's limits are too narrow."""
    table = cases.summary.tables[AveragedRow.frame]
    return cases.by_case(AveragedRow, table[table["kind"] == "full"])


def _briefs(
    cases: Cases,
    names: list[CaseName],
    pages: Mapping[int, str],
    reports: Mapping[int, Markup],
    coefficients: Mapping[int, Sequence[CoefficientRow | AveragedRow]],
) -> list[CaseBrief]:
    briefs = []
    for case in names[:MOST_BRIEFS]:
        leaders = cases.leaders[case.number]
        best = next((row for row in leaders if row.rank == 1), None)
        own = coefficients.get(case.number, [])[:MOST_COEFFICIENTS]
        estimates = [row for row in own if best and _is_of(row, best)]
        noted = {row.note: row for row in reversed(leaders) if row.note and row.rank in (None, 1)}
        briefs.append(
            CaseBrief(
                case=case,
                page=pages.get(case.number),
                report=reports.get(case.number),
                best=best.model if best else None,
                objections=cases.objections[case.number],
                ranking=leaders,
                estimates=estimates,
                noted=list(noted.values()),
            )
        )
    return briefs


def _is_of(row: CoefficientRow | AveragedRow, best: RankingRow) -> bool:
    return row.set == best.set if isinstance(row, AveragedRow) else row.model == best.model
