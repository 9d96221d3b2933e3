"""One cell of a dredge: its global model, the terms that come and go in each part, and their rules."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Mask
from glmflow.candidates.candidate import PART_KEYS, Candidate
from glmflow.candidates.lattice import Rules, margins_among, too_correlated
from glmflow.candidates.rule import Rule
from glmflow.errors import located, nearest, refusal
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_formula
from glmflow.language.syntax import Call, Expression, Name
from glmflow.language.terms import Term, Terms, expand
from glmflow.language.values import Factor
from glmflow.spec.schema import Spec
from glmflow.terms.smooths.variables import inputs_of

MEAN = "mean"
PLUS = " + "
TERMS_LISTED = 12


class PartTerm(NamedTuple):
    part: str
    term: Term

    @property
    def label(self) -> str:
        """As in a subset's name: `a`, or `zero(a)`."""
        return self.term.label if self.part == MEAN else f"{self.part}({self.term.label})"

    @property
    def key(self) -> Hashable:
        return self.part, self.term.key


def varied_parts(whole: Candidate, vary: Sequence[str]) -> list[str]:
    """The terms of a nonlinear mean are those of its parameters. Its inputs are in every subset."""
    return [part for asked in vary for part in (whole.mean_parts if asked == MEAN else [asked])]


def terms_of(whole: Candidate, vary: Sequence[str]) -> list[PartTerm]:
    """Those of the mean, and then of each other part that varies."""
    varied = varied_parts(whole, vary)
    formulas = {part: own for part, own in whole.formulas.items() if part == MEAN or part in varied}
    return [PartTerm(part, term) for part, own in formulas.items() for term in own.terms]


class DredgeScope:
    """A subset is a mask over `terms`. `known` are those of every cell, which the spec's keys may name.

    With `one_of_many`, terms of a factor that has one level in these rows are left out, as `constant`.
    """

    def __init__(
        self, whole: Candidate, known: Sequence[PartTerm], spec: Spec, evaluator: Evaluator, one_of_many: bool
    ) -> None:
        assert spec.dredge is not None
        self.vary = varied_parts(whole, spec.dredge.vary)
        self.known = known
        self.whole = whole
        self.terms = terms_of(whole, self.vary)
        with whole.blamed():
            is_constant = [one_of_many and _has_one_level(one.term, evaluator) for one in self.terms]
        self.constant = [one for one, constant in zip(self.terms, is_constant, strict=True) if constant]
        if self.constant:
            self.whole = self.candidate(~np.array(is_constant))
            self.terms = terms_of(self.whole, self.vary)
        self.rules = self._rules(spec, evaluator)

    @cached_property
    def in_mean(self) -> int:
        """How many of `terms`, which come first."""
        return len(self.whole.terms.terms)

    def candidate(self, present: Mask) -> Candidate:
        """The global model with only these terms. The text of the mean's formula is left as it is."""
        whole = self.whole
        held = [one for one, has in zip(self.terms, present, strict=True) if has]
        mean = tuple(one.term for one in held if one.part == MEAN)
        smooths = tuple(call for call in whole.terms.smooths if Term((call,)) in mean)
        parts = dict(whole.parts)
        texts: dict[str, str | None] = {}
        for key, part in PART_KEYS.items():
            if part in self.vary and part in whole.parts and getattr(whole.spec, key):
                parts[part] = replace(parts[part], terms=tuple(one.term for one in held if one.part == part))
                texts[key] = _formula(parts[part])
                if part == "dispersion" and parts[part] == Terms(True, ()):
                    del parts[part]
                    texts[key] = None
        parameters = {}
        for part in (part for part in whole.parameter_formulas if part in self.vary):
            parts[part] = replace(parts[part], terms=tuple(one.term for one in held if one.part == part))
            parameters[part] = _formula(parts[part])
        whole = replace(whole, spec=replace(whole.spec, parameters={**whole.spec.parameters, **parameters}))
        terms = replace(whole.terms, terms=mean, smooths=smooths)
        return replace(whole, spec=replace(whole.spec, **texts), terms=terms, parts=parts)  # type: ignore[arg-type]

    def subset_named(self, name: str) -> Mask | None:
        """The subset of this name, whatever the order of its terms, and whether or not it is allowed."""
        cell = self.whole.spec.cell or ""
        if not name.endswith(cell):
            return None
        rest = name.removesuffix(cell) + PLUS
        labels = [one.label + PLUS for one in self.terms]
        present = np.zeros(len(labels), bool)
        if rest == self.empty_name + PLUS:
            return present
        while rest:  # a label may itself hold a plus, inside its parentheses
            position = next((j for j, label in enumerate(labels) if rest.startswith(label)), None)
            if position is None:
                return None
            present[position] = True
            rest = rest.removeprefix(labels[position])
        return present

    @property
    def empty_name(self) -> str:
        return "1" if self.whole.terms.intercept else "0"

    def _rules(self, spec: Spec, evaluator: Evaluator) -> Rules:
        dredge = spec.dredge
        assert dredge is not None
        parts = np.array([one.part for one in self.terms], dtype=str)
        terms = [one.term for one in self.terms]
        same_part = parts[:, None] == parts
        needs = margins_among(terms) & same_part
        fixed = ~np.isin(parts, self.vary)
        with located(spec.place("dredge", "fixed"), "dredge.fixed"):
            fixed[[j for text in dredge.fixed for j in self._positions(text)]] = True
        clashes = too_correlated(terms, dredge.max_correlation, evaluator) & same_part & ~needs & ~needs.T
        with located(spec.place("dredge", "never_together"), "dredge.never_together"):
            for texts in dredge.never_together:
                for a, b in combinations({j for text in texts for j in self._positions(text)}, 2):
                    clashes[a, b] = clashes[b, a] = True
        with located(spec.place("dredge", "rule"), "dredge.rule"):
            rule = Rule(dredge.rule, self._position_in_rule) if dredge.rule else None
        inputs = 0 if self.whole.mean_form is None else self.in_mean  # which count as no terms
        most = len(terms) if dredge.max_terms is None else dredge.max_terms + inputs
        fewest = dredge.min_terms + inputs
        return Rules(needs, clashes, fixed | np.any(needs[fixed], axis=0), fewest, most, rule)

    def _position_in_rule(self, expression: Expression) -> int | None:
        text = expression.name if isinstance(expression, Name) else deparse(expression)
        if len(self._named(text)) != 1:
            raise refusal(f"`{text}` is not one term.", "Name each alone.", excerpt=expression.excerpt)
        return next(iter(self._positions(text)), None)

    def _positions(self, text: str) -> list[int]:
        """Of the terms that `text` names, less any that this cell lacks."""
        keys = [one.key for one in self.terms]
        return [keys.index(one.key) for one in self._named(text) if one.key in keys]

    def _named(self, text: str) -> list[PartTerm]:
        labels = list(dict.fromkeys(one.label for one in self.known))
        if exact := [one for one in self.known if one.label in (text, f"`{text}`")]:
            return exact[:1]
        wanted = _terms_in(parse_formula(f"~ {text}").right, MEAN, {*PART_KEYS.values(), *self.whole.parts})
        for one in wanted:
            if all(one.key != other.key for other in self.known):
                close = nearest(one.label, labels)
                mend = f"Write `{close}`." if close else f"Its terms are {', '.join(labels[:TERMS_LISTED])}."
                if one.part not in (MEAN, *self.vary):
                    mend = f"Add `{one.part}` to `vary`."
                raise refusal(f"`{one.label}` is not a term of the dredge's formula.", mend)
        return wanted


def _terms_in(right: Expression, part: str, parts: set[str]) -> list[PartTerm]:
    written = expand(right)
    found = []
    for term in (*written.terms, *(Term((smooth,)) for smooth in written.smooths)):
        match term.variables:
            case (Call(other, (inner,)),) if part == MEAN and other in parts:
                found += _terms_in(inner, other, parts)
            case _:
                found.append(PartTerm(part, term))
    return found


def _formula(terms: Terms) -> str:
    labels = [term.label for term in terms.terms] or ["1"]
    labels += [f"offset({deparse(offset)})" for offset in terms.offsets]
    labels += [effect.label for effect in terms.random]
    return f"~ {PLUS.join(labels)}"


def _has_one_level(term: Term, evaluator: Evaluator) -> bool:
    values = (evaluator.value(own) for variable in term.variables for own in inputs_of(variable))
    return any(isinstance(value, Factor) and len(value.levels) < 2 for value in values)
