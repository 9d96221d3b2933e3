"""Puts a manuscript together, and adds its files to those that are published."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import chain, count, islice

from glmflow.report.attachments import Attachment
from glmflow.report.figures.svg import Figure
from glmflow.report.paper.latex import manuscript_file
from glmflow.report.paper.manuscript import Manuscript, Picture, Section, references
from glmflow.report.paper.widths import PrintedTable
from glmflow.report.source import Source
from glmflow.report.tables import Grid
from glmflow.results.file_names import MANUSCRIPT

WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


@dataclass(frozen=True)
class Draft:
    """Tables and figures are by kind, as `wording/paper.html` names them. `warnings` are for the authors."""

    title: str
    warnings: Sequence[object]
    methods: Sequence[object]
    results: Sequence[object]
    tables: Mapping[str, Sequence[Grid]]
    figures: Mapping[str, Sequence[Figure]]
    supplement: Sequence[Grid]


def add_manuscript(source: Source, draft: Draft) -> Attachment | None:
    """The Word file, for the page to offer. None if it could not be made."""
    from glmflow.report.paper.word import word_file  # python-docx takes a while to load

    with source.omissions.guard("section", "manuscript"):
        paper = _manuscript(source, draft)
        document = word_file(paper)
        source.files[MANUSCRIPT] = document
        source.files["paper/paper.tex"] = manuscript_file(paper).encode()
        source.files.update({f"paper/{picture.file}": picture.content for picture in paper.pictures})
        return Attachment("paper.docx", document, source.wording("paper").download(), WORD)
    return None


def _manuscript(source: Source, draft: Draft) -> Manuscript:
    words, headings = source.wording("paper"), source.wording("methods")
    signposts = words.signposts(_numbers(draft.tables), _numbers(draft.figures), len(draft.supplement))
    prose = [
        Section(words.warnings_heading(), draft.warnings),
        Section(headings.heading(), draft.methods),
        Section(words.results_heading(), [*draft.results, signposts]),
    ]
    figures = chain.from_iterable(draft.figures.values())
    return Manuscript(
        title=draft.title,
        prose=[section for section in prose if section.paragraphs],
        references=Section(headings.references_heading(), references([*draft.methods, *draft.results])),
        tables=list(map(PrintedTable.of, chain.from_iterable(draft.tables.values()))),
        pictures=[Picture(f"figure-{number}.png", figure) for number, figure in enumerate(figures, 1)],
        supplement=list(map(PrintedTable.of, draft.supplement)),
        supplement_heading=words.supplement_heading(),
        table_label=words.table_label(),
        figure_label=words.figure_label(),
        continued=words.continued(),
    )


def _numbers(kinds: Mapping[str, Sized]) -> dict[str, list[int]]:
    numbers = count(1)
    return {kind: list(islice(numbers, len(own))) for kind, own in kinds.items() if len(own)}
