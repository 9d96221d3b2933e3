"""A formula's random effects, as the engine takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.design import INTERCEPT
from glmflow.engine.columns import Columns
from glmflow.engine.fits import Fits
from glmflow.engine.mixed.layer import is_normal
from glmflow.engine.mixed.structure import border_size, is_nested
from glmflow.engine.problem import Problem, RandomEffect
from glmflow.errors import refusal
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response
from glmflow.language.coding import full_codings, term_columns
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import to_factor
from glmflow.language.terms import RandomTerm
from glmflow.language.values import Factor, Matrix

FEW_LEVELS = 5
MOST_EFFECTS = 20  # for each level of one term
MOST_CROSSED = 8000  # effects outside the largest set of nested factors, which fill a square matrix
EXTREME_SD = 5  # on the link scale of a probability
SAME = 1e-8


@dataclass(frozen=True, eq=False)
class RandomPart:
    term: RandomTerm
    effect: RandomEffect
    names: list[str]  # of the effects
    levels: Sequence[str]

    @property
    def group(self) -> str:
        return self.term.group_label

    def columns_on(self, evaluator: Evaluator) -> Array:
        """(effects, rows) on other rows, which need no grouping column."""
        return _columns(self.term, evaluator)[1]

    @cached_property
    def bundles(self) -> list[Array]:
        """Its columns, in sets whose effects may be correlated with one another."""
        columns = self.effect.columns
        return [columns] if self.effect.correlated else list(columns[:, None])


def build_random_parts(terms: Sequence[RandomTerm], evaluator: Evaluator) -> list[RandomPart]:
    parts = [_part(term, evaluator) for term in terms]
    for position, part in enumerate(parts):
        for other in parts[:position]:
            _refuse_repeat(other, part)
    if (crossed := border_size([part.effect for part in parts])) > MOST_CROSSED:
        raise refusal(
            f"{crossed:,} random effects are crossed with those of the largest grouping factor, "
            f"and the limit is {MOST_CROSSED:,}.",
            "Nested factors have no limit: write `(1 | a/b)` if each level of b belongs to one level of a.",
        )
    return parts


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
    independent = Columns(columns).independent(np.arange(len(names)))
    if len(independent) < len(names):
        name = names[np.setdiff1d(np.arange(len(names)), independent)[0]]
        raise refusal(
            f"`{name}` is constant, or follows from the other effects that vary by `{label}`.",
            "Remove it from this random effect.",
            excerpt=excerpt,
        )
    return RandomPart(term, RandomEffect(codes, len(levels), columns, term.correlated), names, levels)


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
    if not _same_groups(first, second):
        return
    if any(_spans(a, b) or _spans(b, a) for a in first.bundles for b in second.bundles):
        alike = f"`{first.group}` and `{second.group}` form the same groups, so " * (
            first.group != second.group
        )
        raise refusal(
            f"{alike}two random effects of `{first.group}` share a variance, which the data cannot split.",
            "Keep one of them. Beside a random intercept, a random slope alone is `(0 + x | g)`.",
            excerpt=second.term.group[0].excerpt,
        )


def refuse_unidentified(parts: Sequence[RandomPart], likelihood: Likelihood, y: Response) -> None:
    """Refuse an intercept for each row where the family's own scatter would do just the same."""
    family = likelihood.family
    for part in parts:
        if len(part.levels) < len(y) or not any(_spans(own, np.ones((1, len(y)))) for own in part.bundles):
            continue
        normal = is_normal(likelihood, y) and (y.precision is None or np.ptp(y.precision) == 0)
        if normal or family.has_thresholds or (family.weights_are == "trials" and np.all(y.size == 1)):
            raise refusal(
                f"every row has its own level of `{part.group}`, so the variance between groups cannot be "
                f"told from the {family.name} family's own scatter.",
                "Remove this random effect, or group by a column whose values repeat.",
                excerpt=part.term.group[0].excerpt,
            )


def _same_groups(a: RandomPart, b: RandomPart) -> bool:
    return a.effect.levels == b.effect.levels and is_nested(a.effect, b.effect)


def _spans(large: Array, small: Array) -> bool:
    """Whether the columns `small` lie in the space of the columns `large`."""
    if len(small) > len(large):
        return False
    basis = np.linalg.qr(large.T)[0]
    left = small - small @ basis @ basis.T
    return bool((np.linalg.norm(left, axis=1) <= SAME * np.linalg.norm(small, axis=1)).all())


def random_obstacle(small: Sequence[RandomPart], large: Sequence[RandomPart]) -> tuple[str | None, bool]:
    """Why the smaller's random effects are not among the larger's, and whether a variance is added.

    The smaller lies on the boundary when it leaves some direction of the larger's effects with no variance.
    """
    offered = [(part, bundle) for part in large for bundle in part.bundles]
    taken: list[list[Array]] = [[] for _ in offered]
    for part in small:
        for bundle in part.bundles:
            homes = [
                position
                for position, (other, columns) in enumerate(offered)
                if _same_groups(part, other) and _spans(columns, bundle)
            ]
            homes = homes or _by_inner_groups(part, bundle, offered)
            if not homes:
                return f"the larger lacks some of the smaller's random effects of `{part.group}`", False
            taken[homes[0]].append(
                bundle if _same_groups(part, offered[homes[0]][0]) else offered[homes[0]][1]
            )
    filled = (
        own and _spans(np.vstack(own), columns) for own, (_, columns) in zip(taken, offered, strict=True)
    )
    return None, not all(filled)


def _by_inner_groups(part: RandomPart, bundle: Array, offered: list[tuple[RandomPart, Array]]) -> list[int]:
    """Where `(1 | g:f)` lies within `(f | g)`: its groups are g's, cut up by the larger's columns."""
    homes = []
    for position, (other, columns) in enumerate(offered):
        if len(columns) > len(bundle) and is_nested(part.effect, other.effect):
            kinds, kind = np.unique(columns, axis=1, return_inverse=True)
            cells = other.effect.codes * kinds.shape[1] + kind.ravel()
            is_factor = kinds.shape[1] == len(columns) and (bundle == bundle[0, 0]).all()
            pairs = len(np.unique(cells * part.effect.levels + part.effect.codes)) if is_factor else 0
            if pairs == part.effect.levels == len(np.unique(cells)):
                homes.append(position)
    return homes


def random_notes(parts: Sequence[RandomPart], problem: Problem, fits: Fits, member: int) -> list[str]:
    """Sentences on a singular fit, an extreme variance, and a grouping factor with few levels."""
    notes = []
    for part, slots in zip(parts, problem.random_slots, strict=True):
        factor = part.effect.factor(fits.coefficients[member, slots])
        if fits.usable[member] and fits.masks[member, slots].all() and not factor.diagonal().all():
            notes.append(_singular_note(part, factor))
        if "draws" not in fits.extras and fits.usable[member] and _is_extreme(problem, part.effect, factor):
            notes.append(
                f"Levels of `{part.group}` differ so much that most are all or nothing. Laplace's "
                "approximation is poor there, so doubt this likelihood and these estimates."
            )
    few = {part.group: len(part.levels) for part in parts if len(part.levels) < FEW_LEVELS}
    return notes + [
        f"`{group}` has only {count} levels, so its variance is poorly known: try it as a fixed effect."
        for group, count in few.items()
    ]


def singular_terms(problem: Problem, fits: Fits) -> Mask:
    """(members, any): members that agree in these get the same notes."""
    marks: list[Mask] = [np.zeros((len(fits), 0), bool)]
    for effect, slots in zip(problem.random, problem.random_slots, strict=True):
        factor = effect.factor(fits.coefficients[:, slots])
        extreme = _is_extreme(problem, effect, factor)
        marks += [np.einsum("mii->mi", factor) == 0, np.count_nonzero(factor, axis=2) == 0, extreme[:, None]]
    return np.concatenate(marks, axis=1)


def _is_extreme(problem: Problem, effect: RandomEffect, factor: Array) -> Mask:
    family, columns = problem.likelihood.family, effect.columns
    variance = np.einsum("...ik,ij,...jk->...", factor, columns @ columns.T / columns.shape[1], factor)
    return np.asarray((variance > EXTREME_SD**2) & (family.weights_are == "trials" or family.has_thresholds))


def _singular_note(part: RandomPart, factor: Array) -> str:
    flat = [f"`{name}`" for name, row in zip(part.names, factor, strict=True) if not row.any()]
    if not flat:
        how = "perfectly correlated" if len(factor) == 2 else "so correlated that one follows from the others"
        return f"The random effects of `{part.group}` are estimated as {how}: try `||`, or fewer slopes."
    which = "" if len(flat) == len(factor) else f" in {' and '.join(flat)}"
    return (
        f"The variance{which} between levels of `{part.group}` is estimated as zero: they differ no more "
        "than chance would make them. It still counts in df."
    )
