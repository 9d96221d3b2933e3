"""Tables and a whole manuscript as LaTeX, laid out to fit the page."""

from collections.abc import Iterable, Iterator

from glmflow.report.figures import lettering
from glmflow.report.paper.latex_text import ONLY_IN_T1, UNREADABLE, latex
from glmflow.report.paper.manuscript import Manuscript
from glmflow.report.paper.markup import spans
from glmflow.report.paper.widths import PADDING, SLACK, PrintedColumn, PrintedTable, ems
from glmflow.report.tables import Grid

NEEDS = "% Needs \\usepackage{array, booktabs, longtable}\n"
OTHER_SCRIPTS = "% pdflatex lacks some of these letters: use XeLaTeX or LuaLaTeX, and a font that has them.\n"
# Points across: the page of LaTeX's `article` class, which a table on its own must fit, and our manuscript's.
NARROWEST_PAGE, OWN_PAGE = 345.0, 455.0
# For type of so many points, the points in an em of `widths`. LaTeX's small letters are wide for their size.
EMS = {8: 8.2, 7: 7.7, 6: 7.1}
# XeLaTeX and LuaLaTeX define \Umathchar, and have every letter of their fonts already.
IN_T1 = r"\ifdefined\Umathchar\else\def\encodingdefault{T1}\normalfont\fi"
FROM_S1 = r"\setcounter{table}{0}\renewcommand{\thetable}{S\arabic{table}}"
PREAMBLE = r"""\documentclass[a4paper]{article}
\ifdefined\Umathchar\usepackage{fontspec}\else
\usepackage[T1]{fontenc}\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}\fi
\usepackage[margin=25mm]{geometry}
\usepackage{array, booktabs, graphicx, longtable}
\setlength{\emergencystretch}{10em}
\begin{document}"""


def tables_file(tables: Iterable[Grid], continued: object) -> str:
    """`continued` captions the further parts of a table that is too wide for a page."""
    return NEEDS + _with_warning(
        "\n".join(_table(PrintedTable.of(table), NARROWEST_PAGE, continued) for table in tables)
    )


def manuscript_file(paper: Manuscript) -> str:
    blocks = [PREAMBLE, rf"\begin{{center}}\Large {latex(paper.title)}\end{{center}}"]
    for heading, paragraphs in paper.sections:
        blocks += [rf"\section*{{{latex(heading)}}}", *map(_paragraph, paragraphs)]
    blocks += [r"\clearpage", *(_table(table, OWN_PAGE, paper.continued) for table in paper.tables)]
    for picture in paper.pictures:
        image = rf"\centering\includegraphics[width={picture.size[0]:.0f}bp]{{{picture.file}}}"
        caption = rf"\caption[]{{{_paragraph(picture.figure.caption)}}}"
        blocks += [r"\clearpage", "\n".join([r"\begin{figure}[!ht]", image, caption, r"\end{figure}"])]
    if paper.supplement:
        blocks += [rf"\clearpage\section*{{{latex(paper.supplement_heading)}}}", FROM_S1]
        blocks += [_table(table, OWN_PAGE, paper.continued) for table in paper.supplement]
    return _with_warning("\n\n".join([*blocks, "\\end{document}\n"]))


def _with_warning(text: str) -> str:
    return OTHER_SCRIPTS + text if UNREADABLE.search(text) else text


def _paragraph(text: object) -> str:
    """Word by word, as `latex` would trim the spaces beside a name."""
    pieces = ((" ".join(map(latex, piece.split(" "))), is_name) for piece, is_name in spans([text]))
    return "".join(rf"\textit{{{piece}}}" if is_name else piece for piece, is_name in pieces)


def _table(table: PrintedTable, page: float, continued: object) -> str:
    """In the first size that leaves its text readable, or else its words whole."""
    needs = {8: table.readable, 7: table.least}
    size = next((size for size, width in needs.items() if width * EMS[size] <= page), min(EMS))
    room = page / EMS[size]
    caption = latex(" ".join(map(str, (f"{table.label}.", *table.notes))))
    first, *others = table.parts(room)
    lines = list(_longtable(first, room, caption))
    for part in others:
        lines += [r"\addtocounter{table}{-1}", *_longtable(part, room, latex(continued))]
    body = "\n".join(lines)
    settings = rf"\fontsize{{{size}}}{{{size + 2}}}\selectfont"
    settings += (
        rf"\setlength{{\tabcolsep}}{{{PADDING / 2 * size:.1f}pt}}\setlength{{\LTcapwidth}}{{\linewidth}}"
    )
    return f"{{{IN_T1 if ONLY_IN_T1.search(body) else ''}{settings}\n{body}}}\n"


def _longtable(table: PrintedTable, room: float, caption: str) -> Iterator[str]:
    widths = table.widths(room)
    if table.whole <= room:
        layout = "".join("r" if column.is_number else "l" for column in table.columns)
    else:
        layout = "%\n".join(map(_wrapping, table.columns, (width / room for width in widths)))
    header, *body = (" & ".join(map(_cell, row, widths)) + r" \\" for row in table.rows)
    head = [r"\toprule", header, r"\midrule"]
    yield from (rf"\begin{{longtable}}{{{layout}}}", rf"\caption{{{caption}}} \\", *head, r"\endfirsthead")
    yield from (*head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}")


def _wrapping(column: PrintedColumn, share: float) -> str:
    ragged = r"\raggedleft" if column.is_number else r"\raggedright"
    rounded_down = int(1000 * share) / 1000
    return rf">{{{ragged}\arraybackslash}}p{{\dimexpr{rounded_down}\linewidth-2\tabcolsep}}"


def _cell(text: str, width: float) -> str:
    """A word that is wider than its column may break, as TeX would let it run into the next."""
    room = width - PADDING - SLACK + 1e-6

    def written(word: str) -> str:
        if ems(word) <= room:
            return latex(word)
        return r"\allowbreak{}".join(map(latex, lettering.wrap(word, room * lettering.SIZE, most=0)))

    return " ".join(map(written, text.split()))
