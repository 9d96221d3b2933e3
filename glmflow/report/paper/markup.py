"""Sentences and tables as Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Iterator

from glmflow.report.figures.lettering import clean
from glmflow.report.tables import Grid
from glmflow.report.text import Code, Phrase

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
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "ĉ": r"$\hat{c}$",
}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau"
LATEX |= {
    chr(ord("α") + place): "o" if name == "o" else f"$\\{name}$"
    for place, name in enumerate(f"{GREEK} upsilon phi chi psi omega".split())
}
LATEX |= {raised: f"$^{{{sign}}}$" for raised, sign in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)}
LATEX |= {lowered: f"$_{digit}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
CAPITALS = "Gamma Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega Omega"
SIGNS = "approx neq rightarrow leftarrow surd sum Delta cdot cdots sim phi partial"
LATEX |= {
    sign: f"$\\{name}$"
    for sign, name in zip("ΓΘΛΞΠΣΥΦΨΩ\N{OHM SIGN}≈≠→←√∑∆⋅⋯∼ϕ∂", f"{CAPITALS} {SIGNS}".split(), strict=True)
}
LATEX |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)) | {"′": "$'$", "″": "$''$"}
LATEX_TABLE = str.maketrans(LATEX)
LONGEST_UNWRAPPED = 16
CHARACTERS = 105  # across a page, in small type


def leaves(text: object) -> Iterator[object]:
    if isinstance(text, Phrase):
        for part in text.parts:
            yield from leaves(part)
    else:
        yield text


def markdown(text: object) -> str:
    """Names become code."""
    return "".join(_code(leaf.text) if isinstance(leaf, Code) else escaped(leaf) for leaf in leaves(text))


def escaped(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|$~^@#]|&(?! )", r"\\\g<0>", re.sub(r"\s", " ", str(text)))


def _code(name: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    return f"{fence} {clean(name)} {fence}" if "`" in name else f"`{clean(name)}`"


def markdown_table(table: Grid) -> str:
    rules = ["---:" if "number" in column.style else ":---" for column in table.columns]
    header, *body = ([escaped(cell) for cell in row] for row in _grid(table))
    lines = [f"| {' | '.join(row)} |" for row in (header, rules, *body)]
    return "\n".join([f"**{escaped(clean(table.label))}**", "", *lines, "", *map(markdown, table.notes), ""])


def latex(text: object) -> str:
    return re.sub(r"(?<=[:_])(?=\w)", r"\\allowbreak{}", clean(text).translate(LATEX_TABLE))


def latex_table(table: Grid) -> str:
    """Needs the packages array, booktabs and longtable."""
    header, *body = (" & ".join(map(latex, row)) + r" \\" for row in _grid(table))
    caption = latex(" ".join(map(str, (f"{table.label}.", *table.notes))))
    head = [r"\toprule", header, r"\midrule"]
    opening = [
        r"{\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{_layout(table)}}}",
        rf"\caption{{{caption}}} \\",
        *head,
        r"\endfirsthead",
    ]
    return "\n".join([*opening, *head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}}", ""])


def _layout(table: Grid) -> str:
    """In a table too wide for the page, the long columns of text share the room that the others leave."""
    sizes = [2 + max(len(str(cell)) for cell in (c.header, *c.cells)) for c in table.columns]
    kinds = ["r" if "number" in column.style else "l" for column in table.columns]
    if sum(sizes) <= CHARACTERS:
        return "".join(kinds)
    long = {j: size for j, size in enumerate(sizes) if kinds[j] == "l" and size > LONGEST_UNWRAPPED}
    room = max(1 - (sum(sizes) - sum(long.values())) / CHARACTERS, 0.2)
    for j, size in long.items():
        share = room * size**0.5 / sum(other**0.5 for other in long.values())
        kinds[j] = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    return "".join(kinds)


def _grid(table: Grid) -> list[tuple[object, ...]]:
    return list(zip(*((column.header, *column.cells) for column in table.columns), strict=True))
