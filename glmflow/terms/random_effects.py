"""A formula's random effects, as the engine takes them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.mixed.structure import border_size, is_nested, structure_of
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.random_effect import RandomEffect
from glmflow.errors import refusal
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response
from glmflow.language.coding import full_codings, term_columns
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import to_factor
from glmflow.language.structures import StructureCall
from glmflow.language.terms import RandomTerm
from glmflow.language.values import Factor, Matrix
from glmflow.terms.covariance.registry import covariance_of
from glmflow.terms.design import INTERCEPT

if TYPE_CHECKING:
    from glmflow.terms.covariance.placement import Placed

MOST_EFFECTS = 20  # for each level of one term
MOST_CROSSED = 8000  # effects outside the largest set of nested factors, which fill a square matrix
SAME = 1e-8


@dataclass(frozen=True, eq=False)
class RandomPart:
    term: RandomTerm
    effect: RandomEffect
    names: list[str]  # of the effects
    labels: Sequence[str]  # of the levels, unless they are `placed`
    placed: "Placed | None" = None  # for a structure
    predictor: str = "mean"  # to which it is added: the mean, or a parameter of a nonlinear one

    @property
    def levels(self) -> Sequence[str]:
        return self.placed.level_names if self.placed else self.labels

    @property
    def is_on_link_scale(self) -> bool:
        """Whether it adds to the mean's predictor itself. Otherwise it is in the units of a parameter."""
        return self.predictor == "mean"

    @property
    def group(self) -> str:
        return self.term.group_label

    def columns_on(self, evaluator: Evaluator) -> Array:
        """(effects, rows) on other rows, which need no grouping column."""
        return _columns(self.term, evaluator)[1]

    @cached_property
    def bundles(self) -> list[Array]:
        """Its columns, in sets whose effects may be correlated with one another."""
        return [self.effect.columns[own] for own in self.effect.covariance.independent_sets]


def build_random_parts(
    terms: Sequence[RandomTerm], evaluator: Evaluator, place: "Callable[[StructureCall], Placed]"
) -> list[RandomPart]:
    parts = [
        _structured(one, place(one.structure)) if one.structure else _part(one, evaluator) for one in terms
    ]
    for position, part in enumerate(parts):
        for other in parts[:position]:
            _refuse_repeat(other, part)
    if any(part.placed for part in parts):
        _refuse_entangled(parts)
    elif (crossed := border_size([part.effect for part in parts])) > MOST_CROSSED:
        raise refusal(
            f"{crossed:,} random effects are crossed with those of the largest grouping factor, "
            f"and the limit is {MOST_CROSSED:,}.",
            "Nested factors have no limit: write `(1 | a/b)` if each level of b belongs to one level of a.",
        )
    return parts


def _structured(term: RandomTerm, placed: "Placed") -> RandomPart:
    from glmflow.terms.covariance.correlated import Correlated

    correlation, ones = placed.correlation, np.ones((1, len(placed.codes)))
    effect = RandomEffect(placed.codes, correlation.levels, ones, Correlated(correlation))
    return RandomPart(term, effect, [INTERCEPT], (), placed)


def _refuse_entangled(parts: Sequence[RandomPart]) -> None:
    """Effects that are crossed with a structure join its levels, and at worst fill a square matrix."""
    effects = tuple(part.effect for part in parts)
    if len(parts) == 1 or sum(effect.levels * len(effect.columns) for effect in effects) <= MOST_CROSSED:
        return
    if (side := structure_of(effects, len(effects[0].codes), 0).dense_side) > MOST_CROSSED:
        label = next(part.group for part in parts if part.placed)
        raise refusal(
            f"`{label}` and the other random effects tie {side:,} effects together, "
            f"and the limit is {MOST_CROSSED:,}.",
            "Leave out the effect with most levels among those that cut across it.",
        )


def covariance_key(terms: Sequence[RandomTerm], evaluator: Evaluator) -> Hashable:
    """Which effects vary together, by which groups: the same for `(x || g)` and `(1 | g) + (0 + x | g)`."""
    bundles: set[Hashable] = set()
    for term in terms:
        if term.structure:
            bundles.add(term.structure)
            continue
        effects = [frozenset(name.split(":")) for name in _columns(term, evaluator)[0]]
        sets = covariance_of(len(effects), correlated=term.correlated).independent_sets
        bundles.update((frozenset(term.group), frozenset(effects[own])) for own in sets)
    return frozenset(bundles)


def _part(term: RandomTerm, evaluator: Evaluator) -> RandomPart:
    codes, levels = _groups(term, evaluator)
    label, excerpt = term.group_label, term.group[0].excerpt
    if len(levels) < 2:
        raise refusal(
            f"`{label}` has one level in the rows fitted, so there is no variance between its groups.",
            "Remove this random effect.",
            excerpt=excerpt,
        )
    names, columns = _columns(term, evaluator)
    if len(names) > MOST_EFFECTS:
        raise refusal(
            f"each level of `{label}` would have {len(names)} random effects; the limit is {MOST_EFFECTS}.",
            f"For a factor f, `(1 | {label}/f)` lets its levels vary with one variance.",
            excerpt=excerpt,
        )
    independent = ModelMatrix(columns).independent(np.arange(len(names)))
    if len(independent) < len(names):
        name = names[np.setdiff1d(np.arange(len(names)), independent)[0]]
        raise refusal(
            f"`{name}` is constant, or follows from the other effects that vary by `{label}`.",
            "Remove it from this random effect.",
            excerpt=excerpt,
        )
    covariance = covariance_of(len(columns), correlated=term.correlated)
    return RandomPart(term, RandomEffect(codes, len(levels), columns, covariance), names, levels)


def _groups(term: RandomTerm, evaluator: Evaluator) -> tuple[Index, Sequence[str]]:
    """Each row's group, and the names of the combinations that occur."""
    factors = []
    for variable in term.group:
        if isinstance(value := evaluator.value(variable), Matrix):
            cause = f"`{deparse(variable)}` has several columns, so it cannot group the rows."
            raise refusal(cause, "Name a column of group labels.", excerpt=variable.excerpt)
        factors.append(to_factor(value))
    codes, levels = factors[0].codes, factors[0].levels
    for factor in factors[1:]:
        count = len(factor.levels)
        pairs, codes = np.unique(codes * count + factor.codes, return_inverse=True)
        levels = tuple(f"{levels[pair // count]}:{factor.levels[pair % count]}" for pair in pairs.tolist())
    return codes, levels


def _columns(term: RandomTerm, evaluator: Evaluator) -> tuple[list[str], Array]:
    effects = term.effects
    present = np.ones((1, len(effects.terms)), bool)
    codings = full_codings(
        effects.terms,
        effects.intercept,
        lambda variable: isinstance(evaluator.value(variable), Factor),
        present,
    )
    made = [term_columns(own, full[0], evaluator) for own, full in zip(effects.terms, codings, strict=True)]
    intercept = np.ones((int(effects.intercept), len(evaluator.frame)))
    names = [INTERCEPT] * effects.intercept + [name for own in made for name in own.names]
    return names, np.vstack([intercept, *(own.values for own in made)])


def _refuse_repeat(first: RandomPart, second: RandomPart) -> None:
    """A variance that appears twice would be split at random between the two, and counted twice in df."""
    if not same_groups(first, second):
        return
    if any(spans(a, b) or spans(b, a) for a in first.bundles for b in second.bundles):
        alike = ""
        if first.group != second.group:
            alike = f"`{first.group}` and `{second.group}` form the same groups, so "
        raise refusal(
            f"{alike}two random effects of `{first.group}` share a variance, which the data cannot split.",
            "Keep one of them. Beside a random intercept, a random slope alone is `(0 + x | g)`.",
            excerpt=second.term.group[0].excerpt,
        )


def refuse_unidentified(parts: Sequence[RandomPart], likelihood: Likelihood, y: Response) -> None:
    """Refuse an intercept for each row where the family's own scatter would do just the same."""
    family = likelihood.family
    for part in parts:
        if part.placed or part.effect.levels < len(y):
            continue
        if not any(spans(own, np.ones((1, len(y)))) for own in part.bundles):
            continue
        normal = likelihood.is_normal(y) and (y.precision is None or np.ptp(y.precision) == 0)
        one_class_a_row = family.is_categorical and np.all(y.size == 1)
        if normal or one_class_a_row:
            raise refusal(
                f"every row has its own level of `{part.group}`, so the variance between groups cannot be "
                f"told from the {family.name} family's own scatter.",
                "Remove this random effect, or group by a column whose values repeat.",
                excerpt=part.term.group[0].excerpt,
            )


def tied_slopes(parts: Sequence[RandomPart]) -> Iterator[tuple[RandomPart, str, float]]:
    """The slopes that are independent of their group's random intercept, and whose zero is outside the data.

    Each comes with its name, and the standard deviations from zero to its nearest row.
    """
    for part in parts:
        if part.names == [INTERCEPT]:
            continue
        if not any(INTERCEPT in other.names and same_groups(part, other) for other in parts):
            continue
        for own in part.effect.covariance.independent_sets:
            if INTERCEPT in part.names[own]:
                continue
            for name, column in zip(part.names[own], part.effect.columns[own], strict=True):
                if (gap := abs(np.clip(0, column.min(), column.max()))) and np.ptp(column):
                    yield part, name, float(gap / column.std())


def same_groups(a: RandomPart, b: RandomPart) -> bool:
    """Whether they have the same levels, with the same correlation if any."""
    return a.placed is b.placed and a.effect.levels == b.effect.levels and is_nested(a.effect, b.effect)


def spans(large: Array, small: Array) -> bool:
    """Whether the columns `small` lie in the space of the columns `large`."""
    if len(small) > len(large):
        return False
    basis = np.linalg.qr(large.T)[0]
    left = small - small @ basis @ basis.T
    return bool((np.linalg.norm(left, axis=1) <= SAME * np.linalg.norm(small, axis=1)).all())
