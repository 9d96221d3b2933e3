"""For the paper: the Methods paragraph, each detailed model's equation, and the files to paste from."""

from glmflow.report.paper import methods as sentences
from glmflow.report.paper.equations import equation
from glmflow.report.paper.markup import leaves, markdown
from glmflow.report.paper.tables import table_files
from glmflow.report.sections import contributed
from glmflow.report.source import Content, Source
from glmflow.report.text import Reference, Text

MOST_EQUATIONS = 10
# The paragraphs, each with the sections whose sentences it takes. Any other section's go in the last.
FITTING = ("random", "smooths", "posterior")
SELECTING = ("subsets", "averaging", "trust", "tests")
DESCRIBING = ("coefficients", "effects", "means", "predictions")


def prepare(source: Source) -> Content:
    paragraphs = _paragraphs(source)
    cited = {
        leaf.short: leaf.full for text in paragraphs for leaf in leaves(text) if isinstance(leaf, Reference)
    }
    references = sorted(cited.values(), key=str.casefold)
    blocks = ["# Methods", *map(markdown, paragraphs), "## References", *map(markdown, references)]
    source.files.update({"methods.md": ("\n\n".join(blocks) + "\n").encode(), **table_files(source)})
    return {
        "paragraphs": paragraphs,
        "references": references,
        "equations": _equations(source),
        "formats": source.spec.report.figures if source.figures else (),
    }


def _paragraphs(source: Source) -> list[Text]:
    others = contributed(source, "methods")
    paragraphs = [
        sentences.design(source) + [one for name in FITTING for one in others.pop(name, [])],
        sentences.selection(source) + [one for name in SELECTING for one in others.pop(name, [])],
        [one for name in DESCRIBING for one in others.pop(name, [])],
        [*(one for own in others.values() for one in own), sentences.software(source)],
    ]
    return [Text(tuple(part for one in own for part in (" ", one))[1:]) for own in paragraphs if own]


def _equations(source: Source) -> list[Content]:
    names = source.detailed[:MOST_EQUATIONS]
    models, estimates = [source.models[name] for name in names], source.rows("coefficients", names)
    written = [equation(source, m, [row for row in estimates if row["model"] == m["model"]]) for m in models]
    return [
        {"name": model["model"], "lines": lines, "notes": notes}
        for model, (lines, notes) in zip(models, written, strict=True)
    ]
