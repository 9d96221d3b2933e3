"""The section `subsets`."""

from glmflow.report.source import Content, Source


def prepare(source: Source) -> Content | None:
    return None
