"""One Methods and one manuscript for all the cases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from glmflow.report.conclusion.told import told
from glmflow.report.overview.cases import CaseLabel, Cases
from glmflow.report.paper.assembly import Draft, add_manuscript
from glmflow.report.paper.manuscript import joined, references
from glmflow.report.paper.results import results_paragraphs
from glmflow.report.paper.tables import main_and_supplementary
from glmflow.report.sections import PageSection
from glmflow.report.sections.methods import PaperFacts, methods_file, methods_paragraphs
from glmflow.report.source import Source
from glmflow.report.tables import Grid
from glmflow.report.text import Phrase

# Of each case's tables. The others are in its own folder.
KINDS = ("selection", "anova", "coefficients", "averaged", "means", "slopes", "solutions", "contrasts")
MOST_ROWS = 1000


def paper_section(
    source: Source,
    title: str,
    cases: Cases,
    names: Sequence[str],
    sources: Mapping[int, Source],
    sections: Sequence[PageSection],
) -> PageSection:
    """`sources` are those of the cases that have reports of their own, and `sections` the overview's."""
    number = cases.fitted[0]
    first = sources.get(number) or source.of_case(cases.summary_of(number))
    methods = [_opening(first, cases, names[number]), *first.remembered(methods_paragraphs)]
    source.files["methods.md"] = methods_file(source, methods)
    manuscript = None
    if source.spec.report.manuscript:
        told_cases = {names[number]: own for number, own in sources.items()}
        manuscript = add_manuscript(source, _draft(source, title, methods, told_cases, sections))
    facts = PaperFacts(methods, references(methods), [], manuscript)
    return PageSection("methods", str(source.wording("page").section_title("methods")), facts)


def _opening(first: Source, cases: Cases, name: str) -> Phrase:
    """How the Methods of the case `name` apply to all."""
    labels = CaseLabel.from_frame(cases.labels)
    responses = len({case.response for case in labels} - {None})
    groups = len({case.group for case in labels} - {None})
    return first.wording("overview").methods_opening(responses, groups, first.spec.by, name)


def _draft(
    source: Source,
    title: str,
    methods: list[Phrase],
    cases: Mapping[str, Source],
    sections: Sequence[PageSection],
) -> Draft:
    words = source.wording("paper")
    contents = {section.name: section.content for section in sections}
    overview = contents["overview"]
    unchecked = None if overview.checked else words.unchecked()
    results = [joined([*overview.sentences, *overview.troubles, unchecked])]
    warnings: list[object] = []
    tables: list[Grid] = []
    for name, own in cases.items():
        results.append(joined([words.case(name), *results_paragraphs(own)]))
        warnings += [joined([words.case(name), warning]) for warning in told(own).for_authors]
        chosen = chain.from_iterable(main_and_supplementary(own)[0].get(kind, ()) for kind in KINDS)
        tables += [replace(table, label=str(words.of_case(name, table.label))) for table in chosen]
    return Draft(
        title=title,
        warnings=warnings,
        methods=methods,
        results=results,
        tables={"winners": [_first_rows(source, contents["winners"].table)]},
        figures={"across": [contents["across"].figure] if "across" in contents else []},
        supplement=tables,
    )


def _first_rows(source: Source, table: Grid) -> Grid:
    total = len(table.columns[0].cells)
    columns = [replace(column, cells=column.cells[:MOST_ROWS]) for column in table.columns]
    cut = source.wording("tables").first_of(min(total, MOST_ROWS), total, "ranking.csv")
    return Grid.of(table.label, columns, [*table.notes, cut])
