"""From a summary to the report, and to a folder of results."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from glmflow import __version__
from glmflow.errors import Place, refusal
from glmflow.report.figures.export import Drawings, saved
from glmflow.report.findings import one_line
from glmflow.report.sections import prepared_sections
from glmflow.report.source import Source
from glmflow.report.templating import render_template
from glmflow.report.text import listed
from glmflow.results.csv_files import write_csv
from glmflow.results.privacy import without_paths
from glmflow.results.publish import publishing
from glmflow.results.summary import Summary
from glmflow.spec.schema import Spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Report:
    """`html` stands alone. `files` are published beside it, by relative path."""

    html: str
    files: dict[str, bytes]
    figures: Mapping[str, "Figure"]


def render_report(spec: Spec, summary: Summary) -> Report:
    return _render(Source(spec, summary))


def write_results(spec: Spec, summary: Summary, out: Path) -> None:
    """Publish the tables, the provenance, the report and its files to `out`, all together."""
    source = Source(spec, summary)
    report = _render(source)
    record = source.provenance | {"title": _title(source), "answer": one_line(source.sets)}
    figures = {
        f"figures/{name}.{suffix}": saved(figure, suffix)
        for name, figure in source.figures.items()
        for suffix in spec.report.figures
    }
    files = (
        report.files
        | figures
        | {
            "provenance.json": f"{json.dumps(record, indent=2, ensure_ascii=False)}\n".encode(),
            "report.html": report.html.encode(),
        }
    )
    with publishing(out) as staging:
        for name, table in summary.tables.items():
            write_csv(table, staging / f"{name}.csv")
        for name, content in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)


def templates_folder(spec: Spec) -> Path | None:
    """The user's own templates. Call it before fitting, to refuse a wrong folder early."""
    if not spec.report.templates:
        return None
    folder = spec.resolve(spec.report.templates)
    if not folder.is_dir():
        cause = "report.templates names this folder, but there is no such folder."
        raise refusal(cause, "Give its path from the spec's own folder.", Place(str(folder)))
    return folder


def _render(source: Source) -> Report:
    context = {
        "title": _title(source),
        "description": without_paths(source.spec.description or ""),
        "sections": prepared_sections(source),
        "version": __version__,
    }
    html = render_template("report.html", context, templates_folder(source.spec))
    return Report(html, source.files, Drawings(source.figures))


def _title(source: Source) -> str:
    responses = dict.fromkeys(str(source.label(group.response)) for group in source.sets)
    return without_paths(source.spec.title or "") or f"Models of {listed(list(responses))}"
