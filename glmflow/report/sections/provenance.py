"""What it takes to repeat the analysis."""

from dataclasses import dataclass

from glmflow.errors import Faults
from glmflow.report.source import Source
from glmflow.spec.document import document_from_mapping


@dataclass(frozen=True)
class ProvenanceContent:
    """`files` has the key, name and hash of each file, unless the data's is the only one."""

    file: str | None
    sha256: str | None
    files: list[dict[str, str]]
    seed: int
    versions: dict[str, str]
    spec_text: str


def prepare(source: Source) -> ProvenanceContent:
    record = source.provenance
    return ProvenanceContent(
        file=record["data"]["file"],
        sha256=record["data"]["sha256"],
        files=record["files"] if len(record["files"]) > 1 else [],
        seed=record["seed"],
        versions=record["versions"],
        spec_text=document_from_mapping(record["spec"], Faults()).text,
    )
