"""A laid-out chart as a matplotlib Figure, for PDF and PNG files and for Python users."""

from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from glmflow.report.figures.chart import Mark
from glmflow.report.figures.colours import GRID, INK, LIGHT_GREY
from glmflow.report.figures.layout import SWATCH, Frame, Key, Page, Words
from glmflow.report.figures.lettering import SIZE
from glmflow.report.figures.svg import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Drawing

PIXELS = 96  # to the inch
POINTS = 72 / PIXELS
PRINT_DPI = 300
LARGEST_IMAGE = 16_000  # pixels a side
FACES = ("Arial", "Helvetica", "Liberation Sans")
FALLBACK_FACE, FALLBACK_SCALE = "DejaVu Sans", 0.87  # it comes with matplotlib, and is wider
# For the characters that those lack: the faces that Linux, macOS and Windows have for Asian scripts.
WIDER_FACES: tuple[str, ...] = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
)
WIDER_FACES += (
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "Nirmala UI",
    "Leelawadee UI",
)
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


class Drawings(Mapping[str, "Drawing"]):
    """Figures by name. Each is drawn when it is first asked for."""

    def __init__(self, figures: Mapping[str, Figure]) -> None:
        self._figures = figures
        self._drawn: dict[str, Drawing] = {}

    def __getitem__(self, name: str) -> "Drawing":
        if name not in self._drawn:
            self._drawn[name] = draw(self._figures[name].page)
        return self._drawn[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self)}>"


def saved(figure: Figure, suffix: str) -> bytes:
    if suffix == "svg":
        return figure.svg()
    from matplotlib import rc_context

    page, file = figure.page, BytesIO()
    dpi = min(PRINT_DPI, LARGEST_IMAGE * PIXELS / max(page.width, page.height))
    undated = {"CreationDate": None} if suffix == "pdf" else {}
    with rc_context({"pdf.fonttype": 42, "savefig.bbox": "standard"}):  # journals refuse Type 3 fonts
        draw(page).savefig(file, format=suffix, dpi=dpi, metadata=undated)
    return file.getvalue()


def draw(page: Page) -> "Drawing":
    """Each panel is an Axes, with its marks in the data's units. All words are in `figure.texts`."""
    from matplotlib.figure import Figure as Drawing
    from matplotlib.font_manager import get_font_names

    drawing = Drawing((page.width / PIXELS, page.height / PIXELS), PIXELS, facecolor="white")
    drawing.set_layout_engine("none")
    installed = set(get_font_names())
    faces, wider = ([face for face in own if face in installed] for own in (FACES, WIDER_FACES))
    family = [*faces[:1], FALLBACK_FACE, *wider]
    font = {"family": family, "size": SIZE * POINTS * (1 if faces else FALLBACK_SCALE)}
    for left, top, frame in page.frames:
        corner = ((left + frame.left) / page.width, 1 - (top + frame.top + frame.plot_height) / page.height)
        _fill(
            drawing.add_axes((*corner, frame.plot_width / page.width, frame.plot_height / page.height)), frame
        )
        for words in frame.words:
            _write(drawing, page, words._replace(x=left + words.x, y=top + words.y), font)
    for key in page.keys:
        _swatch(drawing, page, key)
        _write(drawing, page, Words(key.x + SWATCH, key.y, key.text, "start", INK), font)
    return drawing


def _write(drawing: "Drawing", page: Page, words: Words, font: dict[str, Any]) -> None:
    drawing.text(
        words.x / page.width,
        1 - words.y / page.height,
        words.text,
        color=words.colour,
        ha=ALIGNMENTS[words.anchor],
        va="center_baseline",
        rotation=90 * words.upright,
        rotation_mode="anchor",
        weight="bold" if words.bold else "normal",
        parse_math=False,
        usetex=False,
        **font,
    )


def _swatch(drawing: "Drawing", page: Page, key: Key) -> None:
    from matplotlib.lines import Line2D

    y = 1 - key.y / page.height
    if key.kind in ("line", "segments"):
        ends = [key.x / page.width, (key.x + 16) / page.width]
        drawing.add_artist(Line2D(ends, [y, y], color=key.colour, linestyle="--" if key.dashed else "-"))
    else:
        marker = "o" if key.kind == "points" else "s"
        drawing.add_artist(Line2D([(key.x + 8) / page.width], [y], color=key.colour, marker=marker))


def _fill(axes: "Axes", frame: Frame) -> None:
    def unwarped(values: Any, log: bool) -> Any:
        return 10.0 ** np.asarray(values) if log else values

    x_log, y_log = frame.panel.x.log, frame.panel.y.log
    axes.set(xscale="log" if x_log else "linear", yscale="log" if y_log else "linear", facecolor="none")
    axes.set(xticks=unwarped(frame.x_grid, x_log), yticks=unwarped(frame.y_grid, y_log), axisbelow=True)
    axes.set(xlim=unwarped(frame.x_span, x_log), ylim=unwarped(frame.y_span, y_log))
    axes.minorticks_off()
    axes.tick_params(length=0, labelleft=False, labelbottom=False)
    axes.grid(color=GRID, linewidth=POINTS)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(LIGHT_GREY)
    for order, mark in enumerate(frame.panel.marks):
        x, y = frame.warped(mark.x, mark.y)
        _mark(axes, mark, unwarped(x, x_log), unwarped(y, y_log), 2 + order)


def _mark(axes: "Axes", mark: Mark, x: np.ndarray, y: np.ndarray, order: int) -> None:
    from matplotlib.collections import LineCollection, PolyCollection

    style: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity, "zorder": order, "linewidth": 0}
    stroke: dict[str, Any] = style | {
        "linewidth": mark.size * POINTS,
        "linestyle": "--" if mark.dashed else "-",
    }
    if mark.kind == "points":
        axes.scatter(x, y, (mark.size * POINTS) ** 2, **style)
    elif mark.kind == "line":
        axes.plot(x, y, label=mark.label, **stroke)
    elif mark.kind == "area":
        axes.fill(x, y, **style)
    elif mark.kind == "segments":
        axes.add_collection(LineCollection(list(np.stack([x.T, y.T], axis=-1)), **stroke))
    else:
        corners = np.stack([x[[0, 1, 1, 0]].T, y[[0, 0, 1, 1]].T], axis=-1)
        axes.add_collection(PolyCollection(list(corners), **style))
