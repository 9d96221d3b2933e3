"""Placing the bar that says what a panel's shades mean, with its numbers and its title."""

from glmflow.report.figures.axes import Axis, Ticks
from glmflow.report.figures.chart import ColourKey
from glmflow.report.figures.colours import DARK_GREY
from glmflow.report.figures.lettering import LINE, widest, wrap
from glmflow.report.figures.placed import GAP, PlacedPanel, Words

BAR = 10


def key_room(placed: PlacedPanel) -> float:
    """The width that its key needs to the right of the plot."""
    key = placed.panel.key
    if key is None:
        return 0
    placed.key_title = wrap(key.title, placed.plot_height + LINE)
    return _title_start(key, placed) + len(placed.key_title) * LINE + 2 * GAP


def place_key(placed: PlacedPanel) -> None:
    key = placed.panel.key
    if key is None:
        return
    edge = placed.left + placed.plot_width
    bottom = placed.top + placed.plot_height
    step = placed.plot_height / len(key.colours)
    for i, colour in enumerate(key.colours):
        # Each reaches under the next, so that no hairline shows between them.
        height = step * min(1.5, len(key.colours) - i)
        placed.key_boxes.append(
            (edge + GAP, round(bottom - i * step - height, 1), BAR, round(height, 1), colour)
        )
    for at, text in _ticks(key, placed):
        down = bottom - placed.plot_height * (at - key.low) / (key.high - key.low)
        placed.words.append(Words(edge + GAP + BAR + 3, down, text, "start", DARK_GREY))
    for i, line in enumerate(placed.key_title):
        across = edge + _title_start(key, placed) + (i + 0.5) * LINE
        placed.words.append(Words(across, bottom - placed.plot_height / 2, line, upright=True))


def _ticks(key: ColourKey, placed: PlacedPanel) -> Ticks:
    return Axis().marks((key.low, key.high), placed.plot_height, across=False)


def _title_start(key: ColourKey, placed: PlacedPanel) -> float:
    return GAP + BAR + 3 + widest([text for _, text in _ticks(key, placed)]) + GAP
