"""Species on a tree, `phylo(species)`: alike by the history that they share.

Brownian motion, Pagel's lambda, and the Ornstein-Uhlenbeck process with a random root, as in Ho & Ané (2014),
Systematic Biology 63, 397-408. Every cost is linear in the tips.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from glmflow.arrays import Array, Index, Mask
from glmflow.data.trees import Tree, tip_key
from glmflow.engine.correlation import MarkovCorrelation, Root, Sites, Transitions
from glmflow.errors import Place, nearest, refusal, some_names
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import to_factor
from glmflow.language.structures import StructureCall
from glmflow.language.values import Factor, Matrix
from glmflow.terms.covariance.clades import Clade, Contrasts
from glmflow.terms.covariance.structure import Setting, Structure

PARAMETERS = {"pagel": "lambda", "brownian": None, "ou": "alpha"}
NO_LENGTH = (
    1e-7  # of the mean depth: a shorter branch is a rounded zero, and its precision would swamp others
)
EVEN_DEPTHS = 1e-3  # tips whose depths differ by less lie at one time, but for the file's rounding

# The bounds of alpha: times the mean depth, as phylolm's; and times the distance between the closest tips.
LEAST_ALPHA = 1e-7
MOST_ALPHA = 20


class Phylo(Structure):
    name = "phylo"
    unit = "species"
    kinds = tuple(PARAMETERS)
    positions_are_labels = True
    for_repeats = "Keep one row for each species, such as its mean."

    def checked(self, call: StructureCall, *, residual: bool) -> StructureCall:
        if call.group:
            raise refusal("`phylo()` takes no group.", call.example, excerpt=call.excerpt)
        known = super().checked(call, residual=residual)
        if not residual and call.kind not in (None, "brownian"):
            species = deparse(call.positions[0])
            raise refusal(
                f'in a formula, `phylo()` is Brownian, so it cannot be of the kind "{call.kind}".',
                f"Add `(1 | {species})` for the part that the tree leaves, or move it under `correlation`.",
                excerpt=call.excerpt,
            )
        return known if residual else replace(known, kind="brownian")

    def coordinates(self, setting: Setting, evaluator: Evaluator) -> Array:
        """Each row's tip, by its number among the nodes. A new row's species may have none: -1."""
        call, tree = setting.call, setting.tree
        if tree is None:
            mend = "Name a Newick or Nexus file, as in `data: {path: traits.csv, tree: species.nwk}`."
            raise refusal(
                f"`{call.label}` needs a tree, and `data.tree` names none.", mend, excerpt=call.excerpt
            )
        (column,) = call.positions
        value = evaluator.value(column) if evaluator is setting.fitted else evaluator.unchecked(column)
        if isinstance(value, Matrix):
            raise refusal(
                f"`{deparse(column)}` is not a column of names.", call.example, excerpt=column.excerpt
            )
        species = to_factor(value)
        tips = np.append(tree.tips_named(species.levels), -1)[species.codes]
        if evaluator is setting.fitted and (tips < 0).any():
            _refuse_strangers(setting, tree, species, np.flatnonzero(tips < 0))
        return tips[None].astype(float)

    def correlation(self, setting: Setting, sites: Sites) -> "Phylogeny":
        call, tree = setting.call, setting.tree
        assert tree is not None
        clade = Clade.spanning(tree, sites.coordinates[0].astype(np.intp))
        if not clade.mean_depth > 0:
            cause = "the species fitted are no distance apart on the tree."
            raise refusal(cause, "Give the tree its branch lengths.", Place(tree.file))
        found = Phylogeny.of(clade, call.kind or "")
        if setting.residual:
            _refuse_twins(found, tree)
        return found


def _refuse_strangers(setting: Setting, tree: Tree, species: Factor, rows: Index) -> None:
    names = [species.levels[code] for code in dict.fromkeys(species.codes[rows].tolist())]
    close = nearest(tip_key(names[0]), tree.tips)
    mend = f"Is `{names[0]}` the tree's `{tree.labels[tree.tips[close]]}`? " if close else ""
    raise refusal(
        f"the tree in {tree.file} has no tip for {some_names(names)}.",
        f"{mend}Spell the names as the tree does, or leave such rows out with `data.filter`.",
        Place(setting.fitted.frame.file, row=int(setting.fitted.frame.rows[rows[0]])),
        setting.call.excerpt,
    )


def _refuse_twins(found: "Phylogeny", tree: Tree) -> None:
    """Two species with no branch between them, or one at the root, would have no residual of their own."""
    nodes, counts = np.unique(found.nodes, return_counts=True)
    at_fault = found.clade.depths[found.clade.tips] < NO_LENGTH * found.clade.mean_depth
    cause = "lies at the root"
    if counts.max() > 1:
        at_fault, cause = found.nodes == nodes[counts.argmax()], "are no distance apart"
    if at_fault.any():
        names = some_names([tree.labels[tip] for tip in found.clade.originals[found.clade.tips[at_fault]]])
        mend = "Give such tips a branch of some length, or move `phylo()` into the formula."
        raise refusal(
            f"{names} {cause} on the tree, which `correlation` cannot take.", mend, Place(tree.file)
        )


@dataclass(frozen=True, eq=False)
class Phylogeny(MarkovCorrelation):
    """t is nearly lambda's logit, or log(alpha times the mean depth). Only the Brownian has `transitions`."""

    name = "phylo"
    sites: Sites
    kind: str
    clade: Clade
    margins: tuple[float, float]  # how far below 0 and above 1 the logit of lambda has its poles

    @staticmethod
    def of(clade: Clade, kind: str) -> "Phylogeny":
        sites = Sites(np.zeros(len(clade.tips), np.intp), clade.originals[clade.tips][None].astype(float))
        # R is singular at about these distances outside lambda's range, so it changes fastest near its ends.
        shortest = max(float(clade.lengths[clade.tips].min()) / clade.mean_depth, NO_LENGTH)
        return Phylogeny(sites, kind, clade, margins=(2 / len(clade.tips), shortest))

    @property
    def parameter(self) -> str | None:
        return PARAMETERS[self.kind]

    @cached_property
    def _lengths(self) -> Array:
        return self.clade.lengths / self.clade.mean_depth

    @cached_property
    def variances(self) -> Array:
        return self.variances_at(self.sites)

    def variances_at(self, sites: Sites) -> Array:
        tips = sites.coordinates[0].astype(np.intp)
        from_root = self.clade.from_root(tips) / self.clade.mean_depth
        return np.ones(len(tips)) if self.kind == "ou" else np.where(tips < 0, 1, from_root)

    @property
    def bounds(self) -> tuple[float, float]:
        if self.kind != "ou":
            below, above = self.margins
            return float(np.log(below / (1 + above))), float(np.log((1 + below) / above))
        closest = max(2 * np.partition(self._lengths[self.clade.tips], 1)[1], NO_LENGTH)
        return float(np.log(LEAST_ALPHA)), float(np.log(2 * MOST_ALPHA / min(closest, 0.5)))

    @property
    def independent_at(self) -> float | None:
        """At a lambda of zero, tips of unequal depths keep unequal variances."""
        if self.kind == "ou":
            return self.bounds[1]
        return self.bounds[0] if self.kind == "pagel" and np.ptp(self.variances) < EVEN_DEPTHS else None

    @property
    def attains_bounds(self) -> bool:
        return self.kind == "pagel"

    def halves(self, levels: Index) -> Mask:
        """At the oldest fork that leaves each side a fifth of them. Tips are in the order of the tree."""
        clade = self.clade
        forks = clade.depths[clade.parents[clade.tips[levels[:-1]] + 1]]  # between each tip and the next
        least = len(levels) // 5
        return np.arange(len(levels)) > least + np.argmin(forks[least : len(forks) - least])

    def contains(self, kind: str) -> bool:
        """As alpha falls to zero the root's variance grows without bound, so that is not Brownian."""
        return (self.kind, kind) == ("pagel", "brownian")

    def grid(self, count: int) -> Array:
        if self.kind == "ou":
            return np.linspace(np.log(0.02), self.bounds[1] - np.log(MOST_ALPHA), count)
        return np.linspace(*self.bounds, count)

    def reported(self, t: Array) -> Array:
        if self.kind == "ou":
            return np.exp(t) / self.clade.mean_depth
        low, high = expit(self.bounds)
        return np.asarray(np.clip((expit(t) - low) / (high - low), 0, 1))

    def _lambda(self, t: float) -> float:
        return float(self.reported(np.array(t)))

    def root(self, t: float) -> Root:
        lengths, tips = self._lengths, self.clade.tips
        if self.kind == "ou":
            a, v = np.exp(-np.exp(t) * lengths), -np.expm1(-2 * np.exp(t) * lengths)
            v[0] = 1
            return Contrasts(self.clade, a, v)
        v = lengths
        if self.kind == "pagel":
            share = self._lambda(t)
            v = lengths * share
            v[tips] += (1 - share) * self.variances
        return Contrasts(self.clade, np.ones(len(v)), v)

    def between(self, t: float, sites: Sites) -> Array:
        tips = sites.coordinates[0].astype(np.intp)
        apart = self.clade.distances(tips) / self.clade.mean_depth
        if self.kind == "ou":
            covariances = np.exp(-np.exp(t) * apart)
        else:
            covariances = (self.variances_at(sites)[:, None] + self.variances - apart) / 2
        if self.kind == "pagel":
            covariances *= np.where(tips[:, None] == self.sites.coordinates[0], 1, self._lambda(t))
        return np.asarray(covariances * (tips >= 0)[:, None])

    def take(self, levels: Index) -> Self:
        return replace(self, sites=self.sites.take(levels), clade=self.clade.with_tips(levels))

    @cached_property
    def _forest(self) -> tuple[Index, Index, Array]:
        """Parents, the levels' nodes, and lengths: without empty branches, or the root, which is zero."""
        parents, tips = self.clade.parents, self.clade.tips
        is_kept = self._lengths >= NO_LENGTH
        is_kept[tips[self.variances < NO_LENGTH]] = True
        stand_in = np.where(is_kept, np.arange(len(parents)), np.maximum(parents, 0))
        while (stand_in != stand_in[stand_in]).any():
            stand_in = stand_in[stand_in]
        is_kept[tips[stand_in[tips] == 0]] = True
        stand_in[is_kept] = np.flatnonzero(is_kept)
        numbers = (np.cumsum(is_kept) - 1)[stand_in]
        return numbers[parents[is_kept]], numbers[tips], np.maximum(self._lengths[is_kept], NO_LENGTH)

    @property
    def parents(self) -> Index:
        return self._forest[0]

    @property
    def nodes(self) -> Index:
        return self._forest[1]

    def transitions(self, t: float) -> Transitions:
        assert self.parameter is None
        parents, _, lengths = self._forest
        return Transitions(
            (parents >= 0).astype(float), lengths, np.zeros(len(lengths)), np.zeros(len(lengths))
        )
