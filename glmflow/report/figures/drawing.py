"""A chart as a matplotlib Figure, with an ordinary Axes for each panel.

The page's layout gives the size, the limits and the line breaks. matplotlib finds the ticks and the margins,
so both follow what a user changes. pyplot is never used, and the caller's settings are neither read nor
changed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import dates, rc_context, style, ticker
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.text import Text

from glmflow.arrays import Array
from glmflow.report.figures.axes import Axis
from glmflow.report.figures.chart import ColourKey, Mark
from glmflow.report.figures.colours import GRID, INK, LIGHT_GREY, WHITE
from glmflow.report.figures.layout import EDGE, SWATCH, Key, Page, tick_colour
from glmflow.report.figures.lettering import SIZE, width
from glmflow.report.figures.placed import GAP, Callout, PlacedPanel, Span, WrappedTicks
from glmflow.report.figures.symbols import OUTLINES, Shape

PIXELS = 96  # to the inch
POINTS = 72 / PIXELS
SCREEN_DPI = 2 * PIXELS
PRINT_DPI = 300
LARGEST_IMAGE = 16_000  # pixels a side
FAR = 10  # an infinite value is drawn this many widths of the plot outside it, past any likely new limit
FACES = ("Arial", "Helvetica", "Liberation Sans")
FALLBACK_FACE = "DejaVu Sans"  # it comes with matplotlib
FALLBACK_SCALE = 0.87  # as it is wider than the others
# For the characters that those lack: the faces that Linux, macOS and Windows have for Asian scripts.
WIDER_FACES = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "Nirmala UI",
    "Leelawadee UI",
)
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


class Drawing(Figure):
    """A Figure that a notebook shows even if pyplot, which teaches it to show Figures, was never used."""

    def as_file(self, suffix: str, dpi: float = PRINT_DPI) -> bytes:
        file = BytesIO()
        dpi = min(dpi, LARGEST_IMAGE / max(self.get_size_inches()))
        undated = {"CreationDate": None} if suffix == "pdf" else {}
        with _settings({"pdf.fonttype": 42}):  # journals refuse Type 3 fonts
            self.savefig(file, format=suffix, dpi=dpi, metadata=undated)
        return file.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.as_file("png", SCREEN_DPI), {"width": round(self.get_figwidth() * PIXELS)}


def draw(page: Page) -> Drawing:
    """`drawing.axes` are the panels in order, with their marks in the data's units."""
    font = _font()
    with _settings(_style(font)):
        size = (page.width / PIXELS, page.height / PIXELS)
        has_map = any(placed.panel.equal for placed in page.panels)
        drawing = Drawing(size, PIXELS, facecolor=WHITE, layout="compressed" if has_map else "constrained")
        for axes, placed in zip(_add_axes(drawing, page), page.panels, strict=True):
            _draw_panel(axes, placed, font)
        if page.keys:
            _add_legend(drawing, page)
    return drawing


@contextmanager
def _settings(own: dict[Any, Any]) -> Iterator[None]:
    """matplotlib's defaults under our own. A style leaves the time zone out."""
    with style.context("default"), rc_context({"timezone": "UTC", **own}):
        yield


def _font() -> dict[str, Any]:
    installed = set(get_font_names())
    faces = [face for face in FACES if face in installed]
    wider = [face for face in WIDER_FACES if face in installed]
    scale = 1 if faces else FALLBACK_SCALE
    return {"family": [*faces[:1], FALLBACK_FACE, *wider], "size": SIZE * POINTS * scale}


def _style(font: dict[str, Any]) -> dict[Any, Any]:
    return {
        "font.family": font["family"],
        "font.size": font["size"],
        "text.color": INK,
        "text.usetex": False,
        "axes.facecolor": "none",
        "axes.edgecolor": LIGHT_GREY,
        "axes.labelcolor": INK,
        "axes.labelsize": "medium",
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 7),
        "legend.fontsize": "medium",
    }


def _add_axes(drawing: Drawing, page: Page) -> list[Axes]:
    """One grid, so that the plots line up. A panel too wide to share its row takes all of it."""
    fullest = max(page.rows, key=len)
    grid = drawing.add_gridspec(
        len(page.rows),
        len(fullest),
        width_ratios=[placed.plot_width for placed in fullest],
        height_ratios=[max(placed.plot_height for placed in row) for row in page.rows],
    )
    cells = []
    for i, row in enumerate(page.rows):
        for j, placed in enumerate(row):
            stretches = placed is row[-1] and placed.width > fullest[j].width
            cells.append(grid[i, j:] if stretches else grid[i, j])
    return [drawing.add_subplot(cell) for cell in cells]


def _draw_panel(axes: Axes, placed: PlacedPanel, font: dict[str, Any]) -> None:
    panel = placed.panel
    axes.set_xscale("log" if panel.x.log else "linear")
    axes.set_yscale("log" if panel.y.log else "linear")
    axes.set_xlim(*_unwarped(panel.x, placed.x_span))
    axes.set_ylim(*_unwarped(panel.y, placed.y_span))
    if panel.equal:
        axes.set_aspect(panel.aspect)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.minorticks_off()
    axes.tick_params(length=0, labelsize=font["size"], labelfontfamily=font["family"])
    axes.tick_params("x", labelrotation=90 if placed.upright_ticks else 0)
    _set_ticks(axes.xaxis, panel.x, placed.x_span, placed.x_ticks)
    _set_ticks(axes.yaxis, panel.y, placed.y_span, placed.y_ticks)
    for axis, grid in ((axes.xaxis, placed.x_grid), (axes.yaxis, placed.y_grid)):
        axis.grid(color=GRID, linewidth=POINTS, linestyle="-")
        axis.grid(bool(grid))

    # The usual title, moved left: one set with loc="left" would stay beside that of a later set_title.
    title = axes.set_title("", loc="center", fontsize=font["size"], fontweight="bold", x=0, ha="left")
    _write(title, placed.title)
    _write(axes.xaxis.label, placed.x_label)
    _write(axes.yaxis.label, placed.y_label)
    marks = [*panel.marks, *placed.edge_marks]
    for order, mark in enumerate(marks):
        _draw_mark(axes, placed, mark, zorder=2 + order)
    for callout in placed.callouts:
        _annotate(axes, placed, callout, zorder=2 + len(marks))
    if panel.key is not None:
        _add_colour_bar(axes, panel.key, placed.key_title)


def _add_colour_bar(axes: Axes, key: ColourKey, title: list[str]) -> None:
    """In an inset, so that the Figure's `axes` stay its panels."""
    shades = ScalarMappable(Normalize(key.low, key.high), ListedColormap(list(key.colours)))
    bar = axes.figure.colorbar(shades, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0)
    _write(bar.ax.yaxis.label, title)


def _write(text: Text, lines: list[str]) -> None:
    """Users' dollar signs stay as typed. Any other text may still be replaced by mathematics."""
    text.set_text("\n".join(lines))
    if "$" in text.get_text():
        text.set_parse_math(False)


def _unwarped(axis: Axis, warped: Any) -> Any:
    """Places on an axis, in matplotlib's units."""
    values = axis.unwarp(np.asarray(warped, float))
    if axis.dates:  # a user can move matplotlib's day zero
        return values + dates.date2num(np.datetime64("1970-01-01"))  # type: ignore[no-untyped-call]
    return values


def _set_ticks(drawn: XAxis | YAxis, axis: Axis, span: Span, named: WrappedTicks) -> None:
    drawn.set_tick_params(labelcolor=tick_colour(axis))
    if len(axis.levels) or axis.ticks is not None:
        labels = ["\n".join(lines) for _, lines in named]
        as_typed = {"parse_math": False} if any("$" in label for label in labels) else {}
        drawn.set_ticks(_unwarped(axis, [at for at, _ in named]), labels, **as_typed)
    elif axis.dates:
        drawn.axis_date()
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        drawn.set_major_locator(locator)
        drawn.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif axis.log:
        decades = abs(span[1] - span[0])
        drawn.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
        drawn.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    else:
        drawn.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=axis.whole))
    if axis.percent:
        drawn.set_major_formatter(ticker.FuncFormatter(_percent))


def _percent(share: float, _position: int) -> str:
    return ticker.Formatter.fix_minus(f"{round(100 * share, 10):zg}%")


def _finite(axis: Axis, values: Array, span: Span) -> Array:
    low, high = sorted(span)
    reach = FAR * (high - low)
    warped = np.nan_to_num(axis.warp(values), nan=np.nan, neginf=low - reach, posinf=high + reach)
    return np.asarray(_unwarped(axis, warped))


def _draw_mark(axes: Axes, placed: PlacedPanel, mark: Mark, zorder: int) -> None:
    x = _finite(placed.panel.x, mark.x, placed.x_span)
    y = _finite(placed.panel.y, mark.y, placed.y_span)
    shared: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity, "zorder": zorder}
    fill: dict[str, Any] = shared | {"linewidth": 0}
    stroke: dict[str, Any] = shared | {
        "linewidth": mark.size * POINTS,
        "linestyle": _line_style(mark.dashes, mark.size),
    }
    if mark.kind == "points":
        marker, scale = _marker(mark.shape)
        axes.scatter(x, y, (scale * mark.size * POINTS) ** 2, marker=marker, **fill)
    elif mark.kind == "line":
        axes.plot(x, y, label=mark.label, **stroke)
    elif mark.kind == "area":
        axes.fill(x, y, **fill)
    elif mark.kind == "boxes":
        corners = np.stack([x[[0, 1, 1, 0]].T, y[[0, 0, 1, 1]].T], axis=-1)
        axes.add_collection(PolyCollection(list(corners), **fill))
    elif _is_rule(along=mark.x, at=mark.y):
        axes.axhline(y[0, 0], **stroke)
    elif _is_rule(along=mark.y, at=mark.x):
        axes.axvline(x[0, 0], **stroke)
    else:
        axes.add_collection(LineCollection(list(np.stack([x.T, y.T], axis=-1)), **stroke))


def _line_style(dashes: tuple[int, ...], width: float) -> Any:
    """matplotlib measures dashes in widths of their line."""
    return (0, [length / width for length in dashes]) if dashes else "-"


def _marker(shape: Shape) -> tuple[Any, float]:
    """And the factor that undoes matplotlib's scaling of an outline to a unit square."""
    if shape == "circle":
        return "o", 1
    outline = np.array([*OUTLINES[shape], OUTLINES[shape][0]])
    return outline, float(np.abs(outline).max())


def _is_rule(along: Array, at: Array) -> bool:
    return along.tolist() == [[-np.inf], [np.inf]] and bool(at[0, 0] == at[1, 0])


def _annotate(axes: Axes, placed: PlacedPanel, callout: Callout, zorder: int) -> None:
    in_margin = callout.x is None
    x = 1.0 if in_margin else float(_unwarped(placed.panel.x, callout.x))
    y = float(_unwarped(placed.panel.y, callout.y))
    text = axes.annotate(
        "",
        (x, y),
        xycoords=axes.get_yaxis_transform() if in_margin else "data",
        xytext=(callout.right * POINTS, -callout.down * POINTS),
        textcoords="offset points",
        annotation_clip=True,
        color=callout.colour,
        ha=ALIGNMENTS[callout.anchor],
        va="center",
        in_layout=in_margin,
        zorder=zorder,
    )
    _write(text, callout.lines)


def _add_legend(drawing: Drawing, page: Page) -> None:
    widest_entry = SWATCH + max(width(key.text) for key in page.keys) + 3 * GAP
    legend = drawing.legend(
        [_swatch(key) for key in page.keys],
        [""] * len(page.keys),  # written below, as matplotlib may hide a label that starts with _
        loc="outside upper left",
        ncols=max(1, int((page.width - EDGE) // widest_entry)),
        frameon=False,
        borderpad=0,
        columnspacing=1,
        handlelength=1.9,
        handletextpad=0.4,
    )
    for text, key in zip(legend.get_texts(), page.keys, strict=True):
        _write(text, [key.text])


def _swatch(key: Key) -> Line2D:
    if key.kind in ("line", "segments"):
        return Line2D([], [], color=key.colour, linestyle=_line_style(key.dashes, 2))
    marker, scale = _marker(key.shape if key.kind == "points" else "square")
    return Line2D([], [], color=key.colour, linestyle="none", marker=marker, markersize=6 * scale)
