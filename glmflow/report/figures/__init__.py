"""Figures. A section describes a `Chart`, and `Source.figure` captions it and has it saved."""

from glmflow.report.figures.axes import Axis
from glmflow.report.figures.chart import Chart, Panel

__all__ = ["Axis", "Chart", "Panel"]
