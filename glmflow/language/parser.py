"""Text to tree, by R's grammar."""

import math
import re
import sys
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive, v_args

from glmflow.errors import Excerpt, refusal
from glmflow.language.syntax import Call, Expression, Formula, Logical, Name, Number, Text, parts_of
from glmflow.language.typos import explain

MAX_LENGTH = 50_000
MAX_DEPTH = 100  # so that whatever walks a tree can recurse

LITERALS: dict[str, Expression] = {
    "TRUE": Logical(True),
    "FALSE": Logical(False),
    "Inf": Number(math.inf),
    **dict.fromkeys(("NA", "NaN", "NA_real_", "NA_integer_", "NA_character_"), Logical(None)),
}
PLAIN_SIGNS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!="}
    | dict.fromkeys("\u2212\u2013\u2010\u2011", "-")
    | dict.fromkeys("\u223c\u02dc\uff5e", "~")
)
ESCAPE = re.compile(
    r"\\(?:(?P<code>x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8})|.)", re.DOTALL | re.ASCII
)
SURROGATES = range(0xD800, 0xE000)
ESCAPED = {"n": "\n", "t": "\t", "r": "\r"} | {sign: sign for sign in "\\\"'` "}

Keyword = tuple[Token, Expression]


def parse_expression(text: str) -> Expression:
    tree = _parse(text, "expression")
    if isinstance(tree, Call) and tree.function == "~":
        mend = "Leave out the `~`, and write a column or a calculation."
        raise refusal("this is a formula, but an expression belongs here.", mend, excerpt=tree.excerpt)
    return tree


def parse_formula(text: str) -> Formula:
    match _parse(text, "formula"):
        case Call("~", (right,)):
            return Formula(None, right)
        case Call("~", (left, right)):
            return Formula(left, right)
        case tree:
            mend = "Write it as `response ~ predictors`, or as `~ predictors`."
            raise refusal("the formula has no `~`.", mend, excerpt=tree.excerpt)


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, start="formula", parser="lalr", lexer="basic")


def _parse(text: str, kind: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise refusal(
            f"the {kind} has {len(text):,} characters, and the limit is {MAX_LENGTH:,}.",
            "Work out parts of it under data.derive.",
        )
    try:
        parsed = _parser().parse(text)
    except UnexpectedInput as error:
        raise explain(text, error, kind) from None
    tree = _Builder(text).transform(parsed)
    _check_depth(tree, kind)
    return tree


def _check_depth(tree: Expression, kind: str) -> None:
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [part for node in level for part in parts_of(node)]
        if not level:
            return
    raise refusal(
        f"the {kind} nests more than {MAX_DEPTH} operations inside one another.",
        "Work out parts of it under data.derive, or test many values at once with `%in% c(...)`.",
        excerpt=level[0].excerpt,
    )


def _operator(token: Token) -> str:
    return "^" if token == "**" else token.translate(PLAIN_SIGNS)


def _bounds(part: Token | Expression) -> tuple[int, int]:
    if isinstance(part, Token):
        return part.start_pos or 0, part.end_pos or 0
    assert part.excerpt
    return part.excerpt.start, part.excerpt.end


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, Expression]):
    """One method for each rule of the grammar."""

    def __init__(self, source: str) -> None:
        super().__init__(visit_tokens=False)
        self.source = source

    def transform(self, tree: Tree[Token]) -> Expression:
        try:
            return super().transform(tree)
        except VisitError as error:
            raise error.orig_exc from None

    def name(self, token: Token) -> Expression:
        if token in LITERALS:
            return replace(LITERALS[token], excerpt=self._span(token))
        return Name(self._bare(token), excerpt=self._span(token))

    def number(self, token: Token) -> Number:
        return Number(float(token.translate(PLAIN_SIGNS).removesuffix("L")), excerpt=self._span(token))

    def text(self, token: Token) -> Text:
        return Text(self._unquoted(token), excerpt=self._span(token))

    def group(self, opening: Token, inner: Expression, closing: Token) -> Call:
        return Call("(", (inner,), excerpt=self._span(opening, closing))

    def prefix(self, sign: Token, operand: Expression) -> Call:
        return Call(_operator(sign), (operand,), excerpt=self._span(sign, operand))

    def chain(self, first: Expression, *rest: Any) -> Expression:
        """Join operands from the left. A run of `+` is one call, which keeps a long model shallow."""
        for sign, run in groupby(zip(rest[::2], rest[1::2], strict=True), lambda pair: _operator(pair[0])):
            operands = [operand for _, operand in run]
            for step in [operands] if sign == "+" else [[operand] for operand in operands]:
                first = Call(sign, (first, *step), excerpt=self._span(first, step[-1]))
        return first

    def compare(self, left: Expression, sign: Token, right: Expression, *more: Any) -> Expression:
        if more:
            raise refusal(
                "one comparison follows straight on from another.",
                "Join them with `&`, as in `1 < x & x < 5`.",
                excerpt=self._span(left, more[-1]),
            )
        return self.chain(left, sign, right)

    def keyword(self, name: Token, value: Expression) -> Keyword:
        return name, value

    def arguments(self, *given: Expression | Keyword) -> tuple[Expression | Keyword, ...]:
        return given

    def call(self, name: Token, _: Token, given: tuple[Expression | Keyword, ...], closing: Token) -> Call:
        function = self._bare(name)
        if not (function[0].isalnum() or function[0] in "._"):
            # Operators are calls too, and what reads the tree relies on their number of operands.
            raise refusal(
                f"`{function}` is not a function.", "Put a sign before `(`.", excerpt=self._span(name)
            )
        keywords: dict[str, Expression] = {}
        for key, value in (argument for argument in given if isinstance(argument, tuple)):
            if self._bare(key) in keywords:
                raise refusal(
                    f"`{function}()` is given `{self._bare(key)}` twice.",
                    "Keep one of them. To compare two values, write `==`.",
                    excerpt=self._span(key, value),
                )
            keywords[self._bare(key)] = value
        positional = tuple(argument for argument in given if not isinstance(argument, tuple))
        return Call(function, positional, tuple(keywords.items()), excerpt=self._span(name, closing))

    def _span(self, *parts: Token | Expression) -> Excerpt:
        return Excerpt(self.source, _bounds(parts[0])[0], _bounds(parts[-1])[1])

    def _bare(self, name: Token) -> str:
        return self._unquoted(name) if name.startswith("`") else str(name)

    def _unquoted(self, token: Token) -> str:
        def character(escape: re.Match[str]) -> str:
            if escape[0][1] in ESCAPED:
                return ESCAPED[escape[0][1]]
            code = int(escape["code"][1:], 16) if escape["code"] else 0
            if 0 < code <= sys.maxunicode and code not in SURROGATES:
                return chr(code)
            mend = "For a backslash itself, write two."
            raise refusal(f"`{escape[0]}` has no meaning inside quotes.", mend, excerpt=self._span(token))

        return ESCAPE.sub(character, token[1:-1])
