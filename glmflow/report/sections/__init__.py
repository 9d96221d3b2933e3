"""The report's sections, in order.

A section is a module whose `prepare` returns what its template shows, or None when there is nothing
to show; the template `sections/<name>.html`; and a line in `SECTIONS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from glmflow.report.sections import answer, coefficients, provenance, ranking, rows, tests
from glmflow.report.source import Content, Source

SECTIONS: list[tuple[str, str, Callable[[Source], Content | None]]] = [
    ("answer", "Answer", answer.prepare),
    ("ranking", "Ranking", ranking.prepare),
    ("tests", "Tests", tests.prepare),
    ("coefficients", "Coefficients", coefficients.prepare),
    ("rows", "Rows left out", rows.prepare),
    ("provenance", "Provenance", provenance.prepare),
]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    content: Content


def prepared_sections(source: Source) -> list[Section]:
    return [
        Section(name, title, content) for name, title, prepare in SECTIONS if (content := prepare(source))
    ]
