"""The report's figures as files and as matplotlib Figures. matplotlib is imported only to draw one."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from glmflow.report.figures.svg import Figure

if TYPE_CHECKING:
    from glmflow.report.figures.drawing import Drawing

SVG_DPI = 96


class Drawings(Mapping[str, "Drawing"]):
    """Figures by name. Each is drawn when it is first asked for."""

    def __init__(self, figures: Mapping[str, Figure]) -> None:
        self._figures = figures
        self._drawn: dict[str, Drawing] = {}

    def __getitem__(self, name: str) -> "Drawing":
        from glmflow.report.figures.drawing import draw

        if name not in self._drawn:
            self._drawn[name] = draw(self._figures[name].page)
        return self._drawn[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self)}>"


def png(figure: Figure, dpi: float) -> bytes:
    """An image of the page's own SVG, for a document. It takes a fifth of the time of loading matplotlib."""
    from resvg_py import svg_to_bytes

    return bytes(svg_to_bytes(svg_string=figure.svg().decode(), zoom=dpi / SVG_DPI))


def saved(figure: Figure, suffix: str) -> bytes:
    """The content of a figure's `svg`, `pdf` or `png` file."""
    if suffix == "svg":
        return figure.svg()
    from glmflow.report.figures.drawing import draw

    return draw(figure.page).as_file(suffix)
