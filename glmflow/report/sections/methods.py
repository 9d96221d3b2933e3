"""For the paper: the Methods, each detailed model's equation, and the files to paste from."""

from collections.abc import Sequence
from dataclasses import dataclass

from glmflow.report.paper.equations import Equation, equation
from glmflow.report.paper.markup import leaves, markdown
from glmflow.report.paper.methods import design_facts, selection_facts
from glmflow.report.paper.tables import table_files
from glmflow.report.sections import contributed
from glmflow.report.source import Source
from glmflow.report.text import Phrase, Reference

MOST_EQUATIONS = 10
# The paragraphs, each with the sections whose sentences it takes. Any other section's go in the last.
FITTING = ("random", "dependence", "smooths", "posterior")
SELECTING = ("answer", "subsets", "proof", "averaging", "trust", "tests")
DESCRIBING = ("coefficients", "anova", "effects", "means", "predictions")


@dataclass(frozen=True)
class PaperFacts:
    paragraphs: list[Phrase]
    references: list[str]
    equations: list[Equation]
    formats: Sequence[str]  # in which figures are saved


def prepare(source: Source) -> PaperFacts:
    paragraphs = methods_paragraphs(source)
    source.files["methods.md"] = methods_file(source, paragraphs)
    source.files.update(table_files(source))
    return PaperFacts(
        paragraphs=paragraphs,
        references=_references(paragraphs),
        equations=[equation(source, source.info[name]) for name in source.detailed[:MOST_EQUATIONS]],
        formats=source.spec.report.figures if source.figures else (),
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
    paragraphs = [_joined(sentences) for sentences in (fitting, selecting, describing, closing)]
    return [paragraph for paragraph in paragraphs if paragraph]


def methods_file(source: Source, paragraphs: list[Phrase]) -> bytes:
    words = source.wording("methods")
    blocks = [
        f"# {markdown(words.heading())}",
        *map(markdown, paragraphs),
        f"## {markdown(words.references_heading())}",
        *map(markdown, _references(paragraphs)),
    ]
    return ("\n\n".join(blocks) + "\n").encode()


def _joined(sentences: list[object]) -> Phrase:
    parts: list[object] = []
    for sentence in filter(None, sentences):
        parts += [" ", sentence] if parts else [sentence]
    return Phrase(tuple(parts))


def _references(paragraphs: list[Phrase]) -> list[str]:
    parts = [leaf for paragraph in paragraphs for leaf in leaves(paragraph)]
    cited = {part.short: part.full for part in parts if isinstance(part, Reference)}
    return sorted(cited.values(), key=str.casefold)
