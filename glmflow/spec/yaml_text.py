"""YAML as people type it around R code.

YAML gives its own meaning to characters that formulas and expressions need. A leading `!` is a tag, so
`! is.na(x)` would lose its negation in silence. Wherever text is the only sensible reading, such a character
is swapped for one of Unicode's noncharacters while PyYAML reads the spec, and swapped back afterwards.
Nothing moves, so lines and columns hold, and a swap inside a quoted or block value does no harm.
"""

import re

import yaml

from glmflow.errors import Place, refusal

PUNCTUATION = "!`@%&*|>:#-?,\"'"
STAND_INS = "".join(chr(0xFDD0 + i) for i in range(len(PUNCTUATION)))
HIDE = str.maketrans(PUNCTUATION, STAND_INS)
REVEAL = str.maketrans(STAND_INS, PUNCTUATION)
DEEPEST_BRACKETS = 6  # more than a spec's keys can fill

NEVER_YAML = re.compile(
    r"""[!`@]
    | %(?!YAML\ )
    | &(?![\w-]+(?:\ |$))                # but for an anchor
    | \*(?![\w-]+\ *(?:[,\]}\#]|$))      # but for an alias
    | [|>](?![-+\d]*\ *(?:\#|$))         # but for the head of a block of text
    """,
    re.VERBOSE | re.MULTILINE,
)
QUOTED = r"""\\"|"(?:[^"\\\n]|\\.)*+"|(?<!\w)'[^'\n]*+'|`[^`\n]*+`"""
BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|(?! #).)*+")
BEFORE_COMMENT_IN_PROSE = re.compile(rf"(?:{QUOTED}|(?! #(?!\d)).)*+")  # keeps `Trial #2`
PROSE_KEYS = ("title", "description")
QUOTE_THEN_MORE = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+') *+[^#]""")


def _brackets(depth: int) -> str:
    """The pattern of a list in [] or a mapping in {}, over any number of lines."""
    inner = f"|{_brackets(depth - 1)}" if depth > 1 else ""
    return rf"[\[{{](?:{QUOTED}|(?<=\s)#.*|[^][{{}}]{inner})*+[]}}]"


KEY = rf"(?![\[{{#])(?:{QUOTED}|(?!: | #).)++"
ENTRY = re.compile(
    rf"^ *+(?:- +)*+(?:(?P<key>{KEY}): +)?+(?:&[\w-]+ +)?+(?:{_brackets(DEEPEST_BRACKETS)}|(?P<value>.*))",
    re.MULTILINE,
)


class SpecLoader(yaml.BaseLoader):
    """Composes nodes whose scalars all stay text, as it was typed."""

    def __init__(self, text: str, file: str) -> None:
        super().__init__(_disguised(text))
        self.file = file

    def get_event(self) -> yaml.Event:
        event: yaml.Event = super().get_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.ScalarEvent):
            event.value = event.value.translate(REVEAL)
            if not event.style and _is_open(event.value) and self.check_token(yaml.FlowEntryToken):
                raise refusal(
                    f"a comma inside {{}} or [] ends the value early, after `{event.value}`.",
                    'Put quotes around the whole of it, as in {formula: "y ~ poly(x, 2)"}.',
                    Place(self.file, event.end_mark.line + 1 if event.end_mark else None),
                )
        return event


def _is_open(text: str) -> bool:
    return text.count("(") > text.count(")") or bool(text.count("`") % 2 or text.count('"') % 2)


def _disguised(text: str) -> str:
    """The spec, with stand-ins for the punctuation that is part of its text."""
    text = ENTRY.sub(_with_whole_value, text)
    return NEVER_YAML.sub(lambda match: match[0].translate(HIDE), text)


def _with_whole_value(entry: re.Match[str]) -> str:
    """Keeps `- x > 2`, `"North" == Site`, `a : b` and `site == "plot #2"` whole after their key."""
    key, value = entry["key"], entry["value"]
    if not key or not value or value[0] in "#[{":
        return entry[0]
    if value[0] in "\"'" and not QUOTE_THEN_MORE.match(value):
        return entry[0]
    before_comment = BEFORE_COMMENT_IN_PROSE if key.strip() in PROSE_KEYS else BEFORE_COMMENT
    value = before_comment.sub(lambda match: _hidden_in_value(match[0]), value, count=1)
    return entry[0].removesuffix(entry["value"]) + value


def _hidden_in_value(value: str) -> str:
    return re.sub(r"""^[-?,"']|[:#]""", lambda match: match[0].translate(HIDE), value)
