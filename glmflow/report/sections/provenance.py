"""What it takes to repeat the analysis."""

from glmflow.errors import Faults
from glmflow.report.source import Content, Source
from glmflow.spec.document import document_from_mapping


def prepare(source: Source) -> Content:
    return source.provenance | {"spec_text": document_from_mapping(source.provenance["spec"], Faults()).text}
