"""What the writer of a formula most likely meant, where the grammar stops."""

import re

from lark import Token, UnexpectedInput, UnexpectedToken

from glmflow.errors import Excerpt, GlmflowError, refusal

BACKTICKS = "If it is part of a column's name, put the whole name between backticks."
SIGNS_FOR_WORDS = {"and": "&", "or": "|", "not": "!", "in": "%in%"}
WORD = re.compile(r"[\w.]+")

# What stands at the fault, the cause and the mend; the first that matches is used.
SLIPS = (
    (r"<-", "`<-` assigns in R, which a spec cannot do.", "To compare with a negative number, write `< -`."),
    (r"=>|=<", "`{}` is not a comparison.", "Write `>=` or `<=`."),
    (r"<>", "`<>` is not a comparison.", 'Write `!=` for "is not".'),
    (r"=+", "`{}` does not compare two values.", "Write `==`."),
    (r"\$", "`$` takes a column from a table, but a spec has only one.", "Write the column's name alone."),
    (r"::", "`::` takes a function from an R package.", "Write the function's name alone."),
    (r"[\[\]{}]", "`{}` cannot be used here.", f"Group with round parentheses. {BACKTICKS}"),
    (r"%[\w>*]+%", "`{}` is not a known operator.", "Use `%in%`, `%%` or `%/%`, or `!(x %in% c(...))`."),
    (r"×", "`×` is not a known sign.", "Write `a * b` for both effects and their interaction, or `a:b`."),
    (r"``", "there is no name between the backticks.", "Put a column's name there."),
    (r"`(?=[^`]*$)", "a backtick opens a name, but none closes it.", "Add a backtick after the name."),
    (r"~", "a `~` is out of place.", "A formula has one `~`, between the response and the predictors."),
    (
        r",",
        "a comma is out of place.",
        "Join terms with `+`, list values as `c(1, 2)`, and write 1,5 as 1.5.",
    ),
)


def explain(text: str, error: UnexpectedInput, kind: str) -> GlmflowError:
    """The refusal of a text that does not parse; `kind` is "formula" or "expression"."""
    token = error.token if isinstance(error, UnexpectedToken) else None
    read = [part for part in error.interactive_parser.parser_state.value_stack if isinstance(part, Token)]
    if token is not None and token.type == "$END":
        return _unfinished(text, kind, [part.start_pos or 0 for part in read if part.type == "OPEN"])
    start = error.pos_in_stream or 0
    if text[start - 1 : start + 1] in ("::", "<>", "=>", "=<"):
        start -= 1
    if kind == "formula" and re.fullmatch(r"[^~=]+=[^~=]+", text) and text[start] == "=":
        return _fault(
            "the formula has `=` in place of `~`.", "Write `response ~ predictors`.", text, start, 1
        )
    for pattern, cause, mend in SLIPS:
        if slip := re.compile(pattern).match(text, start):
            return _fault(cause.format(slip[0]), mend, text, start, len(slip[0]))
    if token is None:
        return _stray_character(text, start)
    if token.type == "CLOSE" and not any(part.type == "OPEN" for part in read):
        return _fault(
            "a `)` closes nothing.", "Remove it, or add the `(` that it belongs to.", text, start, 1
        )
    if token.type in ("NAME", "NUMBER", "TEXT", "OPEN", "NOT"):
        return _missing_sign(text, start, len(token))
    mend = "Add what is missing, or remove the extra sign."
    return _fault(f"a name or a number is missing before `{token}`.", mend, text, start, len(token))


def _fault(cause: str, mend: str, text: str, start: int, width: int) -> GlmflowError:
    return refusal(cause, mend, excerpt=Excerpt(text, start, start + width))


def _unfinished(text: str, kind: str, still_open: list[int]) -> GlmflowError:
    if still_open:
        return _fault("a parenthesis is never closed.", "Add the missing `)`.", text, still_open[-1], 1)
    written = text.rstrip()
    if not written:
        example = "response ~ predictors" if kind == "formula" else "Mass > 0"
        return refusal(f"the {kind} is empty.", f"Write one such as `{example}`.")
    mend = "Write `~ 1` for no predictors." if written[-1] == "~" else "Finish it, or remove the last sign."
    return _fault(f"the {kind} stops short after `{written[-1]}`.", mend, text, len(written) - 1, 1)


def _stray_character(text: str, start: int) -> GlmflowError:
    sign = text[start]
    if sign in "\"'“”„‘’‚":
        mend = f'Put plain quotes on both sides of the text, as in "forest". {BACKTICKS}'
        return _fault("a quote opens, but no matching one closes it.", mend, text, start, 1)
    shown = f"`{sign}`" if sign.isprintable() else f"the invisible character U+{ord(sign):04X}"
    return _fault(f"{shown} has no meaning here.", f"Remove it. {BACKTICKS}", text, start, 1)


def _missing_sign(text: str, start: int, width: int) -> GlmflowError:
    """Two operands in a row: most often one name that needs backticks."""
    found = text[start : start + width]
    last = WORD.match(text[:start].rstrip()[::-1])
    before = last[0][::-1] if last else ""
    for word in (found, before):
        if sign := SIGNS_FOR_WORDS.get(word.casefold()):
            return _fault(f"`{word}` is not a sign.", f"Write `{sign}`. {BACKTICKS}", text, start, width)
    words = re.compile(r"[\w.]+(\s+[\w.]+){0,9}").match(text, start)
    if not (before and words):
        return _fault(
            f"a sign is missing before `{found}`.", "Add one, such as `+` or `*`.", text, start, width
        )
    first = text.rindex(before, 0, start)
    name = text[first : words.end()]
    flaw = "starts with a digit" if before[0].isdigit() else "has a space in it"
    mend = (
        f"If it is one column, write it between backticks: `{name}`. If not, add a sign such as `+` or `*`."
    )
    return _fault(f'"{name}" cannot be read as a name, as it {flaw}.', mend, text, first, len(name))
