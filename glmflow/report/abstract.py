"""A report's opening as plain text: in provenance.json, and from there in the index and the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from glmflow.report.conclusion.told import told
from glmflow.report.sections import PageSection
from glmflow.report.source import Source
from glmflow.results.privacy import without_paths


@dataclass(frozen=True)
class Abstract:
    """`finding` is that of the first set, and `confidence` says where it comes from and how sure it is."""

    description: str = ""
    finding: list[str] = field(default_factory=list)
    confidence: str = ""
    warnings: list[str] = field(default_factory=list)


def abstract_of(source: Source, sections: Sequence[PageSection]) -> Abstract:
    description = without_paths(source.spec.description or "")
    opening = sections[0] if sections else None
    if opening and opening.name == "overview":
        facts = opening.content
        finding = list(map(str, facts.found or facts.sentences[:1]))
        confidence = _joined([facts.basis, *facts.sentences] if facts.found else facts.sentences[1:])
        return Abstract(description, finding, confidence, list(map(str, facts.troubles)))
    if not opening or opening.name != "answer":  # it met an error, which the page names
        return Abstract(description)
    words = told(source)
    first = words.sets[0]
    others = source.wording("conclusion").other_sets(len(words.sets))
    return Abstract(
        description=description,
        finding=list(map(str, first.effects)),
        confidence=_joined([first.basis, first.ranking, *words.facts.cautions, first.checks, others]),
        warnings=list(map(str, words.warnings)),
    )


def _joined(sentences: Sequence[object]) -> str:
    return " ".join(str(sentence) for sentence in sentences if sentence)
