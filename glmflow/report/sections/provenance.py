"""What it takes to repeat the analysis."""

from dataclasses import dataclass

from glmflow.errors import Faults
from glmflow.report.source import Source
from glmflow.spec.document import document_from_mapping


@dataclass(frozen=True)
class ProvenanceContent:
    file: str | None
    sha256: str | None
    seed: int
    versions: dict[str, str]
    spec_text: str


def prepare(source: Source) -> ProvenanceContent:
    record = source.provenance
    return ProvenanceContent(
        file=record["data"]["file"],
        sha256=record["data"]["sha256"],
        seed=record["seed"],
        versions=record["versions"],
        spec_text=document_from_mapping(record["spec"], Faults()).text,
    )
