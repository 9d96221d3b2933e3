"""Whether the ranking can be trusted: what refits on other rows, and on simulated ones, show."""

from glmflow.report.sections.trust import deciding_rows, power, prediction, resamples, troubles
from glmflow.report.sections.trust.troubles import warnings
from glmflow.report.sections.trust.wording import methods, opening
from glmflow.report.source import Content, Source

__all__ = ["methods", "opening", "prepare", "warnings"]


def prepare(source: Source) -> Content | None:
    parts = [
        *resamples.subsample_parts(source),
        *prediction.parts(source),
        *deciding_rows.parts(source),
        *resamples.bootstrap_parts(source),
        *power.parts(source),
    ]
    said = list(troubles.sentences(source))
    return {"parts": parts, "troubles": said} if parts or said else None
