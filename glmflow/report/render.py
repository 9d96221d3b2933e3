"""From a summary to the report, and to a folder of results."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from glmflow import __version__
from glmflow.model import study
from glmflow.model.omissions import Omission
from glmflow.report.abstract import Abstract, abstract_of
from glmflow.report.figures import svg
from glmflow.report.figures.export import Drawings, saved
from glmflow.report.sections import PageSection, prepared_sections
from glmflow.report.sections.answer import one_line
from glmflow.report.source import Source
from glmflow.results.csv_files import write_csv
from glmflow.results.privacy import without_paths
from glmflow.results.provenance import provenance
from glmflow.results.publish import publishing
from glmflow.results.summary import Summary
from glmflow.selection.stack import CASE
from glmflow.spec.schema import Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class RenderedReport:
    """`html` stands alone. `files` are published beside it, and `charts` saved, by relative path."""

    html: str
    title: str
    answer: str
    files: dict[str, bytes]
    charts: dict[str, svg.Figure]
    abstract: Abstract

    @property
    def figures(self) -> Mapping[str, "Figure"]:
        """Each chart as a matplotlib figure, drawn when it is asked for."""
        return Drawings({path.replace("figures/", ""): chart for path, chart in self.charts.items()})


def render_report(spec: Spec, summary: Summary) -> RenderedReport:
    source = Source(spec, summary)
    return _overview(source) if "cases" in summary.details else _single(source, source.title)


def write_results(spec: Spec, summary: Summary, out: Path) -> RenderedReport:
    """Publish the tables, the provenance, the report and its files to `out`, all together."""
    report = render_report(spec, summary)
    record = (
        provenance(spec, summary) | {"title": report.title, "answer": report.answer} | asdict(report.abstract)
    )
    files = report.files | {
        f"{path}.{suffix}": saved(chart, suffix)
        for path, chart in report.charts.items()
        for suffix in spec.report.figures
    }
    files["provenance.json"] = f"{json.dumps(record, indent=2, ensure_ascii=False)}\n".encode()
    files["report.html"] = report.html.encode()
    with publishing(out) as staging:
        for name, table in summary.tables.items():
            write_csv(table, staging / f"{name}.csv")
        for name, content in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
    return report


def _single(source: Source, title: str) -> RenderedReport:
    return _page(source, title, prepared_sections(source), str(one_line(source)))


def _overview(source: Source) -> RenderedReport:
    """With few enough cases, each that could be fitted has a full report, in the page and in a folder."""
    from glmflow.report.overview.cases import Cases
    from glmflow.report.overview.embedding import embedded_reports
    from glmflow.report.overview.page import case_names, overview_sections, overview_title
    from glmflow.report.overview.paper import paper_section

    cases = Cases(source.summary)
    title = without_paths(source.spec.title or "") or overview_title(source)
    names = case_names(source.spec, cases)
    fitted = cases.fitted
    paged = fitted if len(fitted) <= study.MOST_PAGES else []
    folders = {number: _folder(number, names[number]) for number in paged}
    pages = {number: f"{folder}/report.html" for number, folder in folders.items()}
    sources = {number: source.of_case(cases.summary_of(number)) for number in paged}
    own_reports = {number: _single(own, f"{title}: {names[number]}") for number, own in sources.items()}
    embedded = embedded_reports({number: own.html for number, own in own_reports.items()})
    sections = overview_sections(source, cases, pages, embedded)
    sections.insert(-1, paper_section(source, title, cases, names, sources, sections))  # provenance is last
    report = _page(source, title, sections, str(sections[0].content.sentences[0]), names)
    for number, folder in folders.items():
        own = own_reports[number]
        files = own.files | {"report.html": own.html.encode()}
        report.files.update({f"{folder}/{path}": content for path, content in files.items()})
        report.charts.update({f"{folder}/{path}": chart for path, chart in own.charts.items()})
    return report


def _folder(number: int, case: str) -> str:
    words = "-".join(re.findall("[a-z0-9]+", case.lower()))
    return f"details/{number + 1}-{words[:40]}".rstrip("-")


def _omissions(source: Source, case_names: Sequence[str]) -> list[tuple[str, Omission]]:
    """What could not be made, each with the name of its case if there are several."""
    frame = source.frame(Omission)
    stored = source.read(Omission)
    cases = [case_names[number] for number in frame[CASE]] if frame is not None and case_names else []
    found = zip(chain(cases, repeat("")), [*stored, *source.omissions.found], strict=False)
    return list(dict.fromkeys((case, replace(own, cause=without_paths(own.cause))) for case, own in found))


def _page(
    source: Source, title: str, sections: list[PageSection], answer: str, case_names: Sequence[str] = ()
) -> RenderedReport:
    context = {
        "title": title,
        "description": without_paths(source.spec.description or ""),
        "sections": sections,
        "omissions": _omissions(source, case_names),
        "has_glossary": source.whole is None,  # the overview has one for all its cases
        "version": __version__,
    }
    html = source.templates.render("report.html", context)
    charts = {f"figures/{name}": chart for name, chart in source.figures.items()}
    return RenderedReport(html, title, answer, source.files, charts, abstract_of(source, sections))
