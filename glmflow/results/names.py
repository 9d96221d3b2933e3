"""What each term and coefficient is made of, so that the report need not take its name apart."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

from glmflow.candidates.block import Block
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Expression, names_in
from glmflow.language.terms import Term
from glmflow.language.values import Factor
from glmflow.model.record import Record
from glmflow.terms.design import INTERCEPT, CodedTerm, Design

NameKind = Literal["column", "factor", "term", "offset", "coefficient", "constant"]
Factors = list[tuple[str, str]]  # each variable, with its level or the number of its column if it has one
Named = tuple[str, NameKind, Factors]


@dataclass(frozen=True)
class NameInfo(Record, frame="names"):
    """A "column" of the data, or something in a model. The intercept and thresholds are each a "constant".

    A "factor" is made of its levels.
    """

    name: str
    kind: NameKind
    made_of: str  # `factors`, as JSON

    @cached_property
    def factors(self) -> Factors:
        return [(variable, level) for variable, level in json.loads(self.made_of)]


def response_rows(blocks: Sequence[Block]) -> list[dict[str, str]]:
    return _rows(named for block in blocks for named in _of_response(block))


def name_rows(blocks: Sequence[Block]) -> list[dict[str, str]]:
    """All but those of the response."""
    return _rows(named for block in blocks for named in _names(block))


def _rows(names: Iterable[Named]) -> list[dict[str, str]]:
    """A name can be of several kinds, as the numeric column `x` is also a term and a coefficient."""
    found: dict[tuple[str, str], Factors] = {}
    for name, kind, factors in names:
        found.setdefault((name, kind), factors)
    return [{"name": name, "kind": kind, "made_of": json.dumps(own)} for (name, kind), own in found.items()]


def _of_response(block: Block) -> Iterator[Named]:
    yield from _columns(block.candidate.left)
    for name in (INTERCEPT, *block.family.intercepts):
        yield name, "constant", []


def _names(block: Block) -> Iterator[Named]:
    candidate = block.candidate
    if candidate.weights is not None:
        yield from _columns(candidate.weights)
    for variable in candidate.terms.strata:
        yield from _columns(variable)
    for predictor in block.predictors.values():
        if predictor.design is not None:
            yield from _of_design(predictor.design, predictor.layout)
    for variable in (variable for call in candidate.structures for variable in call.variables):
        yield from _columns(variable)
    for effect in (effect for effect in candidate.terms.random if not effect.structure):
        for term in (Term(effect.group), *effect.effects.terms):
            yield from _of_term(term)


def _columns(expression: Expression) -> Iterator[Named]:
    for column in names_in(expression):
        yield column.name, "column", []


def _of_term(term: Term) -> Iterator[Named]:
    yield term.label, "term", [(deparse(variable), "") for variable in term.variables]
    for variable in term.variables:
        yield from _columns(variable)


def _of_design(design: Design, layout: tuple[CodedTerm, ...]) -> Iterator[Named]:
    for offset in design.offsets:
        yield f"offset({deparse(offset)})", "offset", []
        yield from _columns(offset)
    # A parametric column is known in the pool by its variables, each with its level.
    keys = cast(list[frozenset[tuple[Expression, str]]], list(design.keys))
    for coded in layout:
        if coded.term is None:
            continue
        yield from _of_term(coded.term)
        for variable in filter(design.is_factor, coded.term.variables):
            name, factor = deparse(variable), cast(Factor, design.evaluator.value(variable))
            yield name, "factor", [(name, level) for level in factor.levels]
        if coded.is_parametric:
            variables = {variable: deparse(variable) for variable in coded.term.variables}
            for name, column in zip(coded.names, coded.columns, strict=True):
                levels = dict(keys[column])
                yield name, "coefficient", [(text, levels[variable]) for variable, text in variables.items()]
