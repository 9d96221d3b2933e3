"""The shapes and dashes that tell series apart where their colours cannot, as in greyscale print."""

from typing import Literal

Shape = Literal["circle", "square", "diamond", "plus", "cross", "bar", "up", "down", "left", "right"]
Outline = tuple[tuple[float, float], ...]

_PLUS: Outline = (
    *((0.4, 1.3), (0.4, 0.4), (1.3, 0.4), (1.3, -0.4), (0.4, -0.4), (0.4, -1.3)),
    *((-0.4, -1.3), (-0.4, -0.4), (-1.3, -0.4), (-1.3, 0.4), (-0.4, 0.4), (-0.4, 1.3)),
)
# Corners, in radii of the circle that looks as large, with y upwards. Triangles point off the scale.
OUTLINES: dict[Shape, Outline] = {
    "square": ((0.9, 0.9), (0.9, -0.9), (-0.9, -0.9), (-0.9, 0.9)),
    "diamond": ((0, 1.35), (1.35, 0), (0, -1.35), (-1.35, 0)),
    "plus": _PLUS,
    "cross": tuple((0.7 * (x + y), 0.7 * (y - x)) for x, y in _PLUS),
    "bar": ((1.5, 0.5), (1.5, -0.5), (-1.5, -0.5), (-1.5, 0.5)),
    "up": ((0, 1), (1, -0.8), (-1, -0.8)),
    "down": ((0, -1), (-1, 0.8), (1, 0.8)),
    "left": ((-1, 0), (0.8, 1), (0.8, -1)),
    "right": ((1, 0), (-0.8, -1), (-0.8, 1)),
}
SERIES_SHAPES: tuple[Shape, ...] = ("circle", "square", "diamond", "plus", "cross", "bar")
# Lengths of dash and gap, in pixels.
DASHED = (4, 3)
SERIES_DASHES = ((), (9, 3), (2, 2), (9, 2, 2, 2), (5, 5), (14, 2, 2, 2, 2, 2))


def shape_of(series: int) -> Shape:
    return SERIES_SHAPES[series % len(SERIES_SHAPES)]


def dashes_of(series: int) -> tuple[int, ...]:
    return SERIES_DASHES[series % len(SERIES_DASHES)]
