"""The part of a tree that joins some tips, and their independent contrasts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.data.trees import Tree
from glmflow.engine.correlation import Root

LEAST_VARIANCE = 1e-14  # of a tip with no branch of its own, by whose root its value is divided


class Merges(NamedTuple):
    """One round of the pruning: subtrees, each known by one of its tips, that merge or climb at once."""

    kept: Index
    absorbed: Index
    climbing: Index  # those that are then whole
    branches: Index  # the node above which each of those has its branch


@dataclass(frozen=True, eq=False)
class Clade:
    """Nodes are in preorder, from the tips' common ancestor. No other node has a single child."""

    tree: Tree
    originals: Index  # each node's number in `tree`
    parents: Index
    tips: Index  # the node of each level
    mean_depth: float

    @staticmethod
    def spanning(tree: Tree, tips: Index) -> "Clade":
        """`tips` are nodes of `tree`, in rising order."""
        clade = Clade._pruned(tree, tips, None)
        return replace(clade, mean_depth=float(clade.depths[clade.tips].mean()))

    def with_tips(self, levels: Index) -> "Clade":
        """With the same root and scale, so that the tips keep their covariances."""
        pruned = Clade._pruned(self.tree, self.originals[self.tips[levels]], int(self.originals[0]))
        return replace(pruned, mean_depth=self.mean_depth)

    @staticmethod
    def _pruned(tree: Tree, tips: Index, root: int | None) -> "Clade":
        parents = tree.parents.tolist()
        children = [0] * len(parents)  # that lead to one of the tips
        for tip in tips.tolist():
            children[tip] = 2
        for node in range(len(parents) - 1, 0, -1):
            children[parents[node]] += children[node] > 0
        if root is not None:
            children[root] = 2
        originals: list[int] = []
        above = []
        numbers = [-1] * (len(parents) + 1)  # of the nearest node that is kept, at or above each
        for node, parent in enumerate(parents):
            numbers[node] = numbers[parent]
            if children[node] > 1:
                numbers[node] = len(originals)
                originals.append(node)
                above.append(numbers[parent])
        return Clade(tree, np.array(originals), np.array(above), np.array(numbers)[tips], np.nan)

    @cached_property
    def depths(self) -> Array:
        """Below the root, in the file's units."""
        return np.asarray(self.tree.depths[self.originals] - self.tree.depths[self.originals[0]])

    @property
    def lengths(self) -> Array:
        return np.asarray(self.depths - self.depths[np.maximum(self.parents, 0)])

    def from_root(self, nodes: Index) -> Array:
        """How far some nodes of the whole tree are from the root. They may lie outside the clade."""
        return self.tree.distances_from(int(self.originals[0]))[nodes]

    def distances(self, nodes: Index) -> Array:
        """(nodes, tips), for nodes of the whole tree."""
        tips = self.originals[self.tips]
        found = [self.tree.distances_from(max(node, 0))[tips] for node in nodes.tolist()]
        return np.array(found).reshape(len(nodes), len(tips))

    @cached_property
    def rounds(self) -> list[Merges]:
        """From the tips to the root. A node with many children joins them in pairs."""
        waiting: list[list[tuple[int, int]]] = [[] for _ in self.parents]  # the round, and the subtree
        for level, tip in enumerate(self.tips.tolist()):
            waiting[self.parents[tip]].append((0, level))
        rounds: list[tuple[list[int], list[int], list[int], list[int]]] = []
        for node in range(len(waiting) - 1, -1, -1):
            queue = sorted(waiting[node])
            for first in range(0, 2 * len(queue) - 2, 2):
                (early, kept), (late, absorbed) = queue[first : first + 2]
                queue.append((max(early, late) + 1, kept))
                rounds += [([], [], [], []) for _ in range(queue[-1][0] - len(rounds))]
                rounds[queue[-1][0] - 1][0].append(kept)
                rounds[queue[-1][0] - 1][1].append(absorbed)
            if queue:
                done, whole = queue[-1]
                done += len(queue) == 1  # a root with one child
                rounds += [([], [], [], []) for _ in range(done - len(rounds))]
                rounds[done - 1][2].append(whole)
                rounds[done - 1][3].append(node)
                if node:
                    waiting[self.parents[node]].append((done, whole))
        return [Merges(*(np.array(part, np.intp) for part in own)) for own in rounds]


class Contrasts(Root):
    """Where each node is `a` times its parent, plus noise of variance `v`; the root's parent is zero.

    Whitening is the pruning of Felsenstein (1985), American Naturalist 125, 1-15. A subtree is summed up by
    one value, k times its top node plus standard noise. Two that meet are rotated into another such value,
    and a contrast that is free of the node. A branch of no length needs no special case.
    """

    def __init__(self, clade: Clade, a: Array, v: Array) -> None:
        self._rounds = clade.rounds
        self._of_tips = 1 / np.sqrt(np.maximum(v[clade.tips], LEAST_VARIANCE))
        self._branches = a, v, clade.tips
        k = a[clade.tips] * self._of_tips
        self._steps = []
        log_scales = np.log(self._of_tips).sum()
        for kept, absorbed, climbing, branches in self._rounds:
            angle = np.arctan2(k[absorbed], k[kept])
            k[kept] = np.hypot(k[absorbed], k[kept])
            scale = 1 / np.sqrt(1 + k[climbing] ** 2 * v[branches])
            k[climbing] *= a[branches] * scale
            log_scales += np.log(scale).sum()
            self._steps.append((np.cos(angle)[:, None], np.sin(angle)[:, None], scale[:, None]))
        self.log_determinant = float(-2 * log_scales)

    def solve(self, values: Array, *, transposed: bool = False) -> Array:
        return self._swept(values, power=1, upwards=not transposed)

    def times(self, values: Array, *, transposed: bool = False) -> Array:
        return self._swept(values, power=-1, upwards=transposed)

    def innovations(self, values: Array) -> tuple[Array, Array]:
        """Kalman's filter, back from the root. At each merge the kept subtree informs the other."""
        a, v, tips = self._branches
        own, k = values.T * self._of_tips[:, None], (a[tips] * self._of_tips)[:, None]
        at_tips, k_at_tips = own.copy(), k.copy()
        summaries = []
        for merges, (cos, sin, scale) in zip(self._rounds, self._steps, strict=True):
            summaries.append((own[merges.kept], k[merges.kept]))
            for part in (own, k):
                _rotate(part, merges, cos, sin)
                part[merges.climbing] *= scale
            k[merges.climbing] *= a[merges.branches, None]
        # Of the node above each subtree, given the tips before it.
        mean, variance = np.zeros(own.shape), np.zeros(k.shape)
        for (kept, absorbed, climbing, branches), (seen, slope) in zip(
            self._rounds[::-1], summaries[::-1], strict=True
        ):
            mean[climbing] *= a[branches, None]
            variance[climbing] = a[branches, None] ** 2 * variance[climbing] + v[branches, None]
            variance[absorbed] = variance[kept] / (1 + slope**2 * variance[kept])
            mean[absorbed] = mean[kept] + variance[absorbed] * slope * (seen - slope * mean[kept])
        spread = np.sqrt(1 + k_at_tips**2 * variance)
        return ((at_tips - k_at_tips * mean) / spread).T, spread[:, 0] / self._of_tips

    def _swept(self, values: Array, *, power: int, upwards: bool) -> Array:
        """Through the rotations and scales, or back through their transposes; the scales to this `power`."""
        own = values.reshape(-1, values.shape[-1]).T.astype(float, order="C")
        steps = list(zip(self._rounds, self._steps, strict=True))
        if upwards:
            own *= self._of_tips[:, None] ** power
            for merges, (cos, sin, scale) in steps:
                _rotate(own, merges, cos, sin)
                own[merges.climbing] *= scale**power
        else:
            for merges, (cos, sin, scale) in reversed(steps):
                own[merges.climbing] *= scale**power
                _rotate(own, merges, cos, -sin)
            own *= self._of_tips[:, None] ** power
        return own.T.reshape(values.shape)


def _rotate(values: Array, merges: Merges, cos: Array, sin: Array) -> None:
    kept, absorbed = values[merges.kept], values[merges.absorbed]
    values[merges.kept] = cos * kept + sin * absorbed
    values[merges.absorbed] = cos * absorbed - sin * kept
