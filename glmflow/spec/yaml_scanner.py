"""YAML as people type it around R code.

YAML gives its own meaning to characters that formulas and expressions need. A leading `!` is a tag, so
`! is.na(x)` would lose its negation in silence. Wherever text is the only sensible reading, it is text here.
"""

import re

import yaml

from glmflow.errors import Place, refusal

QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'|`[^`]*`)"""
BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|(?! #).)*")
BEFORE_COMMENT_IN_PROSE = re.compile(rf"(?:{QUOTED}|(?! #(?!\d)).)*")  # keeps `Trial #2`
PROSE_KEY = re.compile(r" *(title|description) *:")
QUOTE_THEN_MORE = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*+') *+[^#]""")
ANCHOR = re.compile(r"&[\w-]+(?: |$)")
ALIAS = re.compile(r"\*[\w-]+ *(?:[,\]}#]|$)")
LINE = re.compile(r"[^\n\0]*")
LONGEST_LOOK_AHEAD = 2000

# Two of Unicode's noncharacters stand in for `:` and `#` while PyYAML scans past them.
HIDE = str.maketrans(":#", "\ufdd0\ufdd1")
REVEAL = str.maketrans("\ufdd0\ufdd1", ":#")


class SpecScanner(yaml.BaseLoader):
    """Composes nodes whose scalars all stay text."""

    def __init__(self, text: str, file: str) -> None:
        super().__init__(text)
        self.file = file

    def rest_of_line(self) -> str:
        return _matched(LINE, self.buffer[self.pointer : self.pointer + LONGEST_LOOK_AHEAD])

    def follows_key(self) -> bool:
        """Whether the next token stands on its key's line, outside brackets."""
        return not self.flow_level and not self.allow_simple_key

    def check_plain(self) -> bool:
        return True

    def check_block_entry(self) -> bool:
        return not self.follows_key() and bool(super().check_block_entry())

    def check_key(self) -> bool:
        return not self.follows_key() and bool(super().check_key())

    def fetch_tag(self) -> None:
        self.fetch_plain()

    def fetch_anchor(self) -> None:
        (super().fetch_anchor if ANCHOR.match(self.rest_of_line()) else self.fetch_plain)()

    def fetch_alias(self) -> None:
        (super().fetch_alias if ALIAS.match(self.rest_of_line()) else self.fetch_plain)()

    def fetch_flow_entry(self) -> None:
        (super().fetch_flow_entry if self.flow_level else self.fetch_plain)()

    def fetch_flow_scalar(self, style: str) -> None:
        if self.follows_key() and QUOTE_THEN_MORE.match(self.rest_of_line()):
            self.fetch_plain()
        else:
            super().fetch_flow_scalar(style)

    def fetch_plain(self) -> None:
        if self.follows_key():
            self.hide_punctuation()
        super().fetch_plain()

    def scan_plain(self) -> yaml.ScalarToken:
        token: yaml.ScalarToken = super().scan_plain()
        text = token.value = token.value.translate(REVEAL)
        is_open = text.count("(") > text.count(")") or text.count("`") % 2 or text.count('"') % 2
        if self.flow_level and self.peek() == "," and is_open:
            raise refusal(
                f"a comma inside {{}} or [] ends the value early, after `{text}`.",
                'Put quotes around the whole of it, as in {formula: "y ~ poly(x, 2)"}.',
                Place(self.file, self.line + 1),
            )
        return token

    def hide_punctuation(self) -> None:
        """Keep `a : b` and `site == "plot #2"` whole."""
        is_prose = PROSE_KEY.match(self.buffer, self.pointer - self.column)
        value = _matched(BEFORE_COMMENT_IN_PROSE if is_prose else BEFORE_COMMENT, self.rest_of_line())
        if (hidden := value.translate(HIDE)) != value:
            self.buffer = self.buffer[: self.pointer] + hidden + self.buffer[self.pointer + len(value) :]


def _matched(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""
