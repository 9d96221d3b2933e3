"""The numbers behind the figures of residuals and of the data, as the checks stored them."""

from glmflow.checks.figures.records import CheckFigures
from glmflow.checks.figures.storage import from_frame
from glmflow.report.source import Source


def stored_figures(source: Source) -> CheckFigures | None:
    """None where no model is in detail, or the case is one of too many to draw."""
    frame = source.summary.details.get("check_figures")
    return None if frame is None or frame.empty else from_frame(frame)
