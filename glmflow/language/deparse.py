"""Tree to text, as R writes it in the names of coefficients."""

import re

from glmflow.language.syntax import Call, Expression, Logical, Name, Number, Text
from glmflow.number_text import number_label

TIGHT = frozenset({"^", ":", "/", "%%", "%/%"})
SPACED = frozenset({"+", "-", "*", "<", ">", "<=", ">=", "==", "!=", "&", "&&", "|", "||", "~", "%in%"})
PREFIXES = frozenset({"+", "-", "!", "~"})
OPERATORS = PREFIXES | SPACED | TIGHT
RESERVED = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL"}
    | {"Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"}
)
PLAIN_NAME = re.compile(r"(?!\.?[0-9]|_)[\w.]+")
ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})


def deparse(expression: Expression) -> str:
    match expression:
        case Name(name):
            return quote_name(name)
        case Number(value):
            return number_label(value)
        case Text(text):
            return _quoted(text, '"')
        case Logical(truth):
            return "NA" if truth is None else str(truth).upper()
        case Call("(", (inner,)):
            return f"({deparse(inner)})"
        case Call(sign, (operand,)) if sign in PREFIXES:
            return sign + deparse(operand)
        case Call(sign, operands) if sign in TIGHT or sign in SPACED:
            return (sign if sign in TIGHT else f" {sign} ").join(map(deparse, operands))
    return f"{quote_name(expression.function)}({', '.join(_arguments(expression))})"


def quote_name(name: str) -> str:
    """A column's name, between backticks if R would need them."""
    # To Python, the ² of cm² is a character of a word; to R it is not.
    is_plain = PLAIN_NAME.fullmatch(name) and all(c.isalpha() or c.isdecimal() or c in "._" for c in name)
    return name if is_plain and name not in RESERVED else _quoted(name, "`")


def _quoted(text: str, quote: str) -> str:
    return quote + text.translate(ESCAPES).replace(quote, "\\" + quote) + quote


def _arguments(call: Call) -> list[str]:
    """Positional and named arguments, mixed as they were written."""
    given = [("", value) for value in call.arguments]
    given += [(f"{quote_name(key)} = ", value) for key, value in call.keywords]
    if all(value.excerpt for _, value in given) and call.keywords:
        given.sort(key=lambda pair: pair[1].excerpt.start if pair[1].excerpt else 0)
    return [key + deparse(value) for key, value in given]
