"""Grey for context, blue for the model, orange for what needs attention. Okabe & Ito's (2008) set."""

import numpy as np
from numpy.typing import ArrayLike

INK = "#1c1e21"
DARK_GREY = "#5f6670"
GREY = "#8a929c"
LIGHT_GREY = "#c9ced4"
GRID = "#e9ebee"
WHITE = "#ffffff"
BLUE = "#0072b2"
ORANGE = "#e69f00"
VERMILION = "#d55e00"
SERIES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#56b4e9", ORANGE, INK)
MODELS = (BLUE, "#009e73", "#cc79a7", "#56b4e9", INK)  # no orange, which would read as a warning
SHADES = 16  # few distinct colours keep an SVG small


def series(position: int) -> str:
    """The colour of one of several levels or lines."""
    return SERIES[position % len(SERIES)]


def shades(values: ArrayLike, colour: str = BLUE, negative: str = VERMILION) -> list[str]:
    """White at 0, `colour` at 1 and `negative` at -1. A missing value is light grey."""
    steps = np.round(np.clip(np.ravel(np.asarray(values, float)), -1, 1) * SHADES) / SHADES
    known = {
        step: _tint(colour if step > 0 else negative, abs(step)) for step in set(steps[~np.isnan(steps)])
    }
    return [known.get(step, GRID) for step in steps]


def _tint(colour: str, strength: float) -> str:
    return "#" + "".join(f"{round(255 - strength * (255 - c)):02x}" for c in bytes.fromhex(colour[1:]))
