"""Text that pdflatex prints as it was typed."""

import re
import unicodedata

from glmflow.report.figures.lettering import clean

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
LATEX |= {"\N{MODIFIER LETTER TURNED COMMA}": "`{}", "\N{MODIFIER LETTER APOSTROPHE}": "'"}  # as in Hawaiian
LATEX_TABLE = str.maketrans(LATEX)
# What pdflatex reads from UTF-8 by itself, as LaTeX's t1enc.dfu and ts1enc.dfu list it.
UNREADABLE = re.compile(
    r"[^\x00-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e\u01ea\u01eb\u0218-\u021b"
    r"\u2010-\u2016\u2018-\u201a\u201c-\u201e\u2020-\u2022\u2026\u2030\u2039\u203a\u20ac\u2103\u2116\u2122]"
)
# Letters and quotes that LaTeX's default fonts lack, and those in the T1 encoding have.
ONLY_IN_T1 = re.compile("[ąĄęĘįĮųŲǫǪðÐþÞđĐŋŊ«»‹›‚„]")
ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING CEDILLA}": "c",
    "\N{COMBINING MACRON BELOW}": "b",
}


def latex(text: object) -> str:
    """A long name may wrap after a colon or an underscore."""
    composed = unicodedata.normalize("NFC", clean(text))  # macOS may spell ę as e and a hook
    escaped = UNREADABLE.sub(lambda found: _accented(found[0]), composed.translate(LATEX_TABLE))
    return re.sub(r"(?<=[:_])(?=\w)(?<!\$_)", r"\\allowbreak{}", escaped)


def _accented(letter: str) -> str:
    """A rarer Latin letter, such as ǎ or ệ, from its parts. Any other stays as it is."""
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if not base.isascii() or not ACCENTS.keys() >= set(marks):
        return letter
    for mark in marks:
        base = f"\\{ACCENTS[mark]}{{{base}}}"
    return base
