"""R's self-starting models, such as `SSlogis`. Each stands for its formula, with any names in it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from glmflow.errors import refusal
from glmflow.language.parser import parse_expression
from glmflow.language.syntax import Call, Expression, Name, nodes_in


class NamedCurve(NamedTuple):
    """`formula` is in terms of `x` and of `parameters`, which are in R's order and have R's names."""

    formula: str
    parameters: tuple[str, ...]
    positive: tuple[str, ...] = ()


NAMED_CURVES = {
    "SSlogis": NamedCurve("Asym / (1 + exp((xmid - x) / scal))", ("Asym", "xmid", "scal")),
    "SSmicmen": NamedCurve("Vm * x / (K + x)", ("Vm", "K")),
    "SSasymp": NamedCurve("Asym + (R0 - Asym) * exp(-exp(lrc) * x)", ("Asym", "R0", "lrc")),
    "SSgompertz": NamedCurve("Asym * exp(-b2 * b3^x)", ("Asym", "b2", "b3"), positive=("b3",)),
    # With either sign of `scal`, A and B could trade places.
    "SSfpl": NamedCurve("A + (B - A) / (1 + exp((xmid - x) / scal))", ("A", "B", "xmid", "scal"), ("scal",)),
}


def named_curves_in(node: Expression) -> Iterator[Call]:
    return (one for one in nodes_in(node) if isinstance(one, Call) and one.function in NAMED_CURVES)


def arguments_of(call: Call) -> dict[str, Expression]:
    """By the names in its `NamedCurve.formula`, with `x` first."""
    names = ("x", *NAMED_CURVES[call.function].parameters)
    if call.keywords or len(call.arguments) != len(names):
        raise refusal(
            f"`{call.function}` takes a predictor and {len(names) - 1} parameters, in order and without `=`.",
            f"Write it as in `{call.function}({', '.join(names)})`.",
            excerpt=call.excerpt,
        )
    return dict(zip(names, call.arguments, strict=True))


def parameters_named(right: Expression) -> dict[str, bool]:
    """The parameters that its named curves bring, each with whether it must be above zero."""
    found: dict[str, bool] = {}
    for call in named_curves_in(right):
        for role, argument in arguments_of(call).items():
            if role != "x" and isinstance(argument, Name):
                is_positive = role in NAMED_CURVES[call.function].positive
                found[argument.name] = found.get(argument.name, False) or is_positive
    return found


def written_out(node: Expression) -> Expression:
    """With its formula in place of each named curve."""
    if not isinstance(node, Call):
        return node
    if node.function not in NAMED_CURVES:
        return replace(node, arguments=tuple(map(written_out, node.arguments)))
    arguments = {role: _bracketed(written_out(argument)) for role, argument in arguments_of(node).items()}
    return Call("(", (_substituted(parse_expression(NAMED_CURVES[node.function].formula), arguments),))


def _bracketed(node: Expression) -> Expression:
    is_operation = isinstance(node, Call) and not node.function[0].isalpha() and node.function != "("
    return Call("(", (node,)) if is_operation else node


def _substituted(node: Expression, values: Mapping[str, Expression]) -> Expression:
    if isinstance(node, Call):
        return Call(node.function, tuple(_substituted(part, values) for part in node.arguments))
    return values[node.name] if isinstance(node, Name) else node
