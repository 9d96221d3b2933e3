"""The ROC curves of a few models, in one panel."""

from collections.abc import Sequence

from glmflow.report.effects.records import RocCurve
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.records import FitRow
from glmflow.report.source import Source


def roc_chart(source: Source, curves: Sequence[tuple[FitRow, RocCurve]]) -> Chart:
    words = source.wording("effects")
    chart = Chart(columns=2)
    across = Axis(words.false_positive_axis(), limits=(0, 1))
    up = Axis(words.true_positive_axis(), limits=(0, 1))
    panel = chart.panel(across, up, height=280)
    panel.line([0, 1], [0, 1], colours.GREY, 1, dashed=True)
    are_distinct = len({source.colour(fit.model) for fit, _ in curves}) == len(curves)
    for position, (fit, curve) in enumerate(curves):
        colour = source.colour(fit.model) if are_distinct else colours.series(position)
        panel.line(curve.false_positive, curve.true_positive, colour, series=position)
        chart.key(words.roc_key(fit), colour, "line", series=position)
    return chart
