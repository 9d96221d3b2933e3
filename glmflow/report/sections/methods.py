"""For the paper: the Methods, each detailed model's equation, the manuscript, and the files to paste from."""

from collections.abc import Sequence
from dataclasses import dataclass

from glmflow.report.attachments import Attachment
from glmflow.report.conclusion.told import told
from glmflow.report.paper.assembly import Draft, add_manuscript
from glmflow.report.paper.equations import Equation, equation
from glmflow.report.paper.manuscript import joined, references
from glmflow.report.paper.markup import markdown
from glmflow.report.paper.methods import design_facts, selection_facts
from glmflow.report.paper.results import figures_by_kind, results_paragraphs
from glmflow.report.paper.tables import main_and_supplementary, table_files, tables_by_kind
from glmflow.report.sections import contributed
from glmflow.report.source import Source
from glmflow.report.text import Phrase

MOST_EQUATIONS = 10
# The paragraphs, each with the sections whose sentences it takes. Any other section's go in the last.
FITTING = ("survival", "dependence", "random", "smooths", "posterior")
SELECTING = ("answer", "subsets", "proof", "averaging", "trust", "tests")
DESCRIBING = ("coefficients", "anova", "effects", "means", "predictions")


@dataclass(frozen=True)
class PaperFacts:
    paragraphs: list[Phrase]
    references: list[str]
    equations: list[Equation]
    manuscript: Attachment | None


def prepare(source: Source) -> PaperFacts:
    paragraphs = source.remembered(methods_paragraphs)
    source.files["methods.md"] = methods_file(source, paragraphs)
    source.files.update(table_files(source, source.remembered(tables_by_kind)))
    has_manuscript = source.spec.report.manuscript and not source.whole  # all the cases share one
    return PaperFacts(
        paragraphs=paragraphs,
        references=references(paragraphs),
        equations=[equation(source, source.info[name]) for name in source.detailed[:MOST_EQUATIONS]],
        manuscript=add_manuscript(source, _draft(source, paragraphs)) if has_manuscript else None,
    )


def _draft(source: Source, methods: list[Phrase]) -> Draft:
    tables, supplement = main_and_supplementary(source)
    return Draft(
        title=source.title,
        warnings=told(source).for_authors,
        methods=methods,
        results=results_paragraphs(source),
        tables=tables,
        figures=figures_by_kind(source),
        supplement=supplement,
    )


def methods_paragraphs(source: Source) -> list[Phrase]:
    words = source.wording("methods")
    by_section = contributed(source, "methods")

    def taken(sections: Sequence[str]) -> list[object]:
        return [sentence for name in sections for sentence in by_section.pop(name, [])]

    fitting = [words.design(design_facts(source)), *taken(FITTING)]
    selecting = [words.selection(selection_facts(source)), *taken(SELECTING)]
    describing = taken(DESCRIBING)
    closing = [*taken(list(by_section)), words.software(source.provenance["versions"], source.spec.seed)]
    paragraphs = [joined(sentences) for sentences in (fitting, selecting, describing, closing)]
    return [paragraph for paragraph in paragraphs if paragraph]


def methods_file(source: Source, paragraphs: list[Phrase]) -> bytes:
    words = source.wording("methods")
    blocks = [
        f"# {markdown(words.heading())}",
        *map(markdown, paragraphs),
        f"## {markdown(words.references_heading())}",
        *map(markdown, references(paragraphs)),
    ]
    return ("\n\n".join(blocks) + "\n").encode()
