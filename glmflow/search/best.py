"""The best subsets of one cell, proved by branch and bound, and a sample that stands for all the others."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask, slices
from glmflow.candidates.lattice import subset_lattice
from glmflow.candidates.subset_lookup import SubsetLookup
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.model_matrix import distinct_rows
from glmflow.search.bounds import BranchBounds, Budget, DualBounds, FittedBounds, LinearBounds, OverBudget
from glmflow.search.duality import DualBound, has_dual_bound, is_canonical, is_within_range
from glmflow.search.guide import Guide
from glmflow.search.quadratic import matched_to_ratios, wald_quadratic
from glmflow.search.space import SubsetSpace, upper_bounds
from glmflow.search.tree import Nodes, SubsetTree

TIE = 1e-6
BEAM_FACTOR = 1.5  # times `keep`: a wider beam costs fits, and gives a lower first cut-off
LEAST_BEAM = 30
NODES_AT_ONCE = 2048  # more would share each call's overhead, but leave the cache
NODES_FOR_EACH_SHARE = 32  # at the level where the tree is dealt out
MOST_FAILURES = 20  # listed, of the subsets that no bound excludes and that could not be fitted
SAMPLES = 12  # independent ones, whose spread gives the Monte-Carlo error
SAMPLE_SIZE = 450
GROWTH = 4
MOST_GROWTH = 5  # of the samples, where the guide is poor
PILOT_SIZE = 500
MOST_PILOTS = 3
GOOD_ENOUGH = 0.3  # a variance of errors in the log weights
SHRINKAGE = 0.7  # of an anchor towards zero, where the curvature is that of more of the subsets
MOST_ENUMERATED = 2**17  # subsets that are all fitted, where no guide serves
LEAST_FOR_SINGLE = 1e-4  # the least eigenvalue of V


class Scored(NamedTuple):
    """Subsets with their criteria. That of one that could not be fitted is NaN."""

    present: Mask
    values: Array

    @staticmethod
    def of(space: SubsetSpace, present: Mask, fits: Fits) -> "Scored":
        return Scored(present, np.where(fits.usable, space.criterion.of(fits), np.nan))

    def joined(self, other: "Scored") -> "Scored":
        return Scored(np.concatenate([self.present, other.present]), np.r_[self.values, other.values])

    def up_to(self, cutoff: float) -> "Scored":
        failed = np.isnan(self.values)
        chosen = np.isfinite(self.values) & (self.values <= cutoff + TIE)
        chosen |= failed & (failed.cumsum() <= MOST_FAILURES)
        return Scored(self.present[chosen], self.values[chosen])


def cutoff_of(values: Array, keep: int) -> float:
    """The criterion that a subset must reach to be among the best `keep`."""
    finite = values[np.isfinite(values)]
    return float(np.partition(finite, keep - 1)[keep - 1]) if len(finite) >= keep else np.inf


class BestSubsets:
    """The parts of a proof share all that is cached here."""

    def __init__(self, space: SubsetSpace, keep: int) -> None:
        self.space = space
        self.keep = keep

    @cached_property
    def guide(self) -> Guide:
        quadratic = wald_quadratic(self.space)
        if not quadratic.is_exact and self.space.whole.usable[0]:
            quadratic = matched_to_ratios(quadratic, self.space)
        # Single precision halves a walk's time, and a guide need only be near.
        is_well_conditioned = np.linalg.eigvalsh(quadratic.V).min(initial=1) > LEAST_FOR_SINGLE
        return Guide.of(
            SubsetTree(self.space, quadratic, dtype=np.float32 if is_well_conditioned else np.float64)
        )

    @cached_property
    def _beam(self) -> tuple[Mask, Fits]:
        present = self.guide.beam(max(LEAST_BEAM, int(BEAM_FACTOR * self.keep))).kept
        return present, self.space.fit(present)

    @cached_property
    def seeds(self) -> Scored:
        """Good subsets, which set the first cut-off."""
        return Scored.of(self.space, *self._beam)

    @cached_property
    def bounds(self) -> BranchBounds:
        quadratic = self.guide.tree.quadratic
        if quadratic.is_exact:
            return LinearBounds(self.space, quadratic)
        if has_dual_bound(self.space):
            # A branch's largest model lies between the good subsets and the global model.
            fits = self._beam[1]
            whole = self.space.whole.coefficients[0]
            good = np.vstack([whole, fits.coefficients[fits.endings == Ending.CONVERGED]]).mean(axis=0)
            anchor = (good + whole) / 2
            return DualBounds(self.space, anchor if is_within_range(self.space.problem, anchor) else whole)
        return FittedBounds(self.space, quadratic)

    def prove(
        self,
        cutoff: float,
        budget: Budget,
        share: int = 0,
        shares: int = 1,
        done: Callable[[float], None] = lambda fraction: None,
    ) -> Scored:
        """One share of the subsets that reach `cutoff` and may be among the best. The first has the seeds.

        `done` is told the fraction of the tree that each step has closed.
        """
        tree = self.bounds.tree
        seeds = self.seeds
        lookup = SubsetLookup(seeds.present)
        found = Scored(seeds.present[:0], seeds.values[:0])
        root = tree.root()
        root.carried[:] = upper_bounds(self.space.whole)[0]
        stack = [(root, 0, shares == 1, 1.0)]
        while stack:
            nodes, level, is_dealt, fraction = stack.pop()
            nodes = nodes.take(self.bounds.least_values(nodes, level) <= cutoff + TIE)
            if not is_dealt and (level == tree.depth or nodes.size >= NODES_FOR_EACH_SHARE * shares):
                nodes, is_dealt = nodes.take(slice(share, None, shares)), True
            if level < tree.depth and nodes.size:
                children = self._children(nodes, level, budget)
                runs = list(slices(children.size, NODES_AT_ONCE if is_dealt else children.size))
                stack += [(children.take(run), level + 1, is_dealt, fraction / len(runs)) for run in runs]
                continue
            present = nodes.kept
            if len(present) and len(seeds.present):
                present = present[lookup.find(lookup.encode(present)) < 0]
            if len(present):
                budget.add(fits=len(present))
                found = found.joined(Scored.of(self.space, present, self.space.fit(present)))
                cutoff = min(cutoff, cutoff_of(np.r_[seeds.values, found.values], self.keep))
                found = found.up_to(cutoff)
            done(fraction)
        return (found.joined(seeds) if share == 0 else found).up_to(cutoff)

    def proved_best(self, budget: Budget, cutoff: float = np.inf) -> tuple[Mask, float] | None:
        """The best subset that reaches `cutoff`, and its criterion. None if `budget` is not enough."""
        with suppress(OverBudget):
            found = self.prove(min(cutoff, cutoff_of(self.seeds.values, 1)), budget)
            if np.isfinite(found.values).any():
                at = np.nanargmin(found.values)
                return found.present[at], float(found.values[at])
        return None

    def _children(self, nodes: Nodes, level: int, budget: Budget) -> Nodes:
        children, has_lost = self.bounds.tree.branch(nodes, level)
        budget.add(branches=children.size)
        at = np.flatnonzero(has_lost)
        bounds = self.bounds.logliks(~children.barred[at], children.b[at], children.q[at], budget)
        children.carried[at] = np.minimum(children.carried[at], bounds)
        return children

    def sample(self, rng: np.random.Generator) -> tuple[Mask, Array]:
        """Distinct subsets, and (subsets, samples): how many of all the subsets each stands for in each."""
        guide, error_variance = self.guide, 0.0
        if not guide.tree.quadratic.is_exact:
            guide, error_variance = self._tried_out(rng)
        # Errors of variance v in the log weights add about v / size to the variance of a sum of weights.
        growth = 1 + GROWTH * error_variance
        if error_variance > GOOD_ENOUGH and self.space.most_subsets <= MOST_ENUMERATED:
            present = subset_lattice(self.space.rules)
            present = present[self.space.rules.allows(present) & ~present[:, self.idle].any(axis=1)]
            return present, np.ones((len(present), SAMPLES))
        samples = [guide.sample(int(SAMPLE_SIZE * min(growth, MOST_GROWTH)), rng) for _ in range(SAMPLES)]
        present, position = distinct_rows(np.concatenate([one.kept for one in samples]))
        counts = np.zeros((len(present), SAMPLES))
        which = np.repeat(np.arange(SAMPLES), [one.size for one in samples])
        counts[position, which] = np.exp(np.concatenate([one.carried for one in samples]))
        return present, counts

    def _tried_out(self, rng: np.random.Generator) -> tuple[Guide, float]:
        """A guide that pilot samples have corrected, and the variance of its errors in the log weights.

        Near separation the global model says little of its subsets, and a quadratic about them says more.
        """
        space = self.space
        guide = self.guide
        tried = []
        for _ in range(MOST_PILOTS):
            pilot = guide.sample(PILOT_SIZE, rng)
            fits = space.fit(pilot.kept)
            values = space.criterion.of(fits)
            guide = guide.corrected(pilot, values)
            tried.append((guide, guide.error_variance(pilot, values)))
            if tried[-1][1] < GOOD_ENOUGH:
                break
            is_finite = fits.endings == Ending.CONVERGED
            if len(tried) % 2 and is_finite.any() and is_canonical(space.problem):
                anchor = SHRINKAGE * np.median(fits.coefficients[is_finite], axis=0)
                if is_within_range(space.problem, anchor):
                    guide = Guide.of(SubsetTree(space, DualBound(space, anchor).quadratic))
        return min(tried[-2:], key=lambda one: one[1])

    @property
    def idle(self) -> Mask:
        """The terms that could come and go, but add no column."""
        return np.asarray((self.guide.tree.widths == 0) & ~self.space.rules.fixed)

    def ends(self) -> Mask:
        """The null and the global model, where the rules allow them."""
        rules = self.space.rules
        ends = np.array([rules.fixed, ~(self.idle | rules.needs[:, self.idle].any(axis=1))])
        return ends[rules.allows(ends)]
