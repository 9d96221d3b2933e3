"""Each model's terms, offsets, smooths and random effects, as the JSON that `ModelInfo.parts` reads."""

import json
from collections.abc import Iterable
from functools import cache

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index
from glmflow.candidates.block import Block
from glmflow.candidates.comparison import Comparison
from glmflow.language.deparse import deparse
from glmflow.language.named_curves import written_out
from glmflow.language.structures import StructureCall
from glmflow.language.syntax import Call, Expression, Name
from glmflow.language.terms import RandomTerm, Term, Terms

Json = dict[str, object]


def structures(comparison: Comparison, numbers: Index) -> pa.Array:
    """`numbers` repeat where several cases have the same candidates."""
    distinct, positions = np.unique(numbers, return_inverse=True)
    texts = []
    for index, members, _ in comparison.by_block(distinct):
        texts += _of_members(comparison.blocks[index], members.tolist())
    return pa.array(texts, pa.large_string()).take(positions)


def _of_members(block: Block, members: list[int]) -> list[str]:
    shared = block.candidate.terms
    correlation = block.candidate.correlation
    mean = _part(shared) | {"correlation": correlation and _structure(correlation)}
    if parameters := block.candidate.parameter_formulas:
        mean["function"] = {"tree": _tree(written_out(block.candidate.right)), "parameters": parameters}
    others = {name: _part(terms) for name, terms in block.candidate.parts.items()}
    described = cache(_term)
    texts = []
    for member in members:
        layout = block.members.layout(member)
        own = {
            "intercept": any(coded.term is None for coded in layout),
            "terms": [described(coded.term) for coded in layout if coded.term and not coded.smooths],
            "smooths": _smooths(coded.term for coded in layout if coded.term and coded.smooths),
        }
        texts.append(json.dumps({"mean": mean | own} | others))
    return texts


def _tree(node: Expression) -> list[object]:
    if isinstance(node, Call) and not node.keywords:
        return [node.function, *map(_tree, node.arguments)]
    return [node.name if isinstance(node, Name) else deparse(node)]


def _part(terms: Terms) -> Json:
    return {
        "intercept": terms.intercept,
        "terms": [_term(term) for term in terms.terms],
        "offsets": [deparse(offset) for offset in terms.offsets],
        "smooths": [],
        "random": [_random(effect) for effect in terms.random],
    }


def _term(term: Term) -> Json:
    return {"label": term.label, "variables": [deparse(variable) for variable in term.variables]}


def _smooths(terms: Iterable[Term]) -> list[Json]:
    return [_smooth(call) for term in terms for call in term.variables if isinstance(call, Call)]


def _smooth(call: Call) -> Json:
    by = dict(call.keywords).get("by")
    return {
        "label": deparse(call),
        "covariates": [deparse(argument) for argument in call.arguments],
        "by": None if by is None else deparse(by),
    }


def _structure(call: StructureCall) -> Json:
    return {
        "label": call.label,
        "name": call.name,
        "kind": call.kind,
        "positions": [deparse(position) for position in call.positions],
        "group": call.group_label or None,
        "lonlat": bool(call.lonlat),
    }


def _random(effect: RandomTerm) -> Json:
    return {
        "group": effect.group_label,
        "factors": [deparse(factor) for factor in effect.group],
        "intercept": effect.effects.intercept,
        "terms": [_term(term) for term in effect.effects.terms],
        "correlated": effect.correlated,
        "structure": effect.structure and _structure(effect.structure),
    }
