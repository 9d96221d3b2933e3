"""Sentences and tables as Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Iterator

from glmflow.report.figures.lettering import clean
from glmflow.report.tables import Table
from glmflow.report.text import Name, Text

LATEX = {character: f"\\{character}" for character in "&%$#_{}"}
LATEX |= {character: f"{{{character}}}" for character in "[]*-"}  # else options of \\, or a dash
LATEX |= {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    "~": r"$\sim$",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
    "∞": r"$\infty$",
    "Δ": r"$\Delta$",
    "²": "$^2$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "ĉ": r"$\hat{c}$",
}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau"
LATEX |= {
    chr(ord("α") + place): "o" if name == "o" else f"$\\{name}$"
    for place, name in enumerate(f"{GREEK} upsilon phi chi psi omega".split())
}
LATEX_TABLE = str.maketrans(LATEX)
LONGEST_UNWRAPPED = 14


def leaves(text: object) -> Iterator[object]:
    if isinstance(text, Text):
        for part in text.parts:
            yield from leaves(part)
    else:
        yield text


def markdown(text: object) -> str:
    """Names become code."""
    return "".join(_code(leaf.text) if isinstance(leaf, Name) else escaped(leaf) for leaf in leaves(text))


def escaped(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|$~^@#]|&(?! )", r"\\\g<0>", re.sub(r"\s", " ", str(text)))


def _code(name: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    return f"{fence} {clean(name)} {fence}" if "`" in name else f"`{clean(name)}`"


def markdown_table(table: Table) -> str:
    rules = ["---:" if "number" in column.style else ":---" for column in table.columns]
    header, *body = ([escaped(cell) for cell in row] for row in _grid(table))
    lines = [f"| {' | '.join(row)} |" for row in (header, rules, *body)]
    return "\n".join([f"**{escaped(clean(table.label))}**", "", *lines, "", *map(markdown, table.notes), ""])


def latex(text: object) -> str:
    return re.sub(r"(?<=[:_])(?=\w)", r"\\allowbreak{}", clean(text).translate(LATEX_TABLE))


def latex_table(table: Table) -> str:
    """Needs the packages array, booktabs and longtable."""
    sizes = [0 if "number" in c.style else max(len(str(cell)) for cell in c.cells) for c in table.columns]
    long = [size**0.5 if size > LONGEST_UNWRAPPED else 0 for size in sizes]  # these share the spare width
    layout = "".join(
        rf">{{\raggedright\arraybackslash}}p{{{0.42 * size / sum(long):.2f}\linewidth}}"
        if size
        else "r"
        if "number" in column.style
        else "l"
        for column, size in zip(table.columns, long, strict=True)
    )
    header, *body = (" & ".join(map(latex, row)) + r" \\" for row in _grid(table))
    caption = latex(" ".join(map(str, (f"{table.label}.", *table.notes))))
    head = [r"\toprule", header, r"\midrule"]
    opening = [
        r"{\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{layout}}}",
        rf"\caption{{{caption}}} \\",
        *head,
        r"\endfirsthead",
    ]
    return "\n".join([*opening, *head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}}", ""])


def _grid(table: Table) -> list[tuple[object, ...]]:
    return list(zip(*((column.header, *column.cells) for column in table.columns), strict=True))
