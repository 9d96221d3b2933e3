"""A phylogeny, from a Newick or Nexus file."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from glmflow.arrays import Array, Index
from glmflow.data.cells import tidy
from glmflow.data.source import read_stream, write_stream
from glmflow.errors import Place, refusal, some_names
from glmflow.spec.text_files import decoded, read_bytes

MOST_TREE_BYTES = 100_000_000
ROUNDED_ZERO = 1e-6  # of the longest branch: dating programs leave negative lengths as small as this


def tip_key(name: str) -> str:
    """Newick writes a space as an underscore."""
    return re.sub(r"[ _]+", " ", tidy(name)).strip()


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are in preorder, so each comes after its parent, and the root, whose parent is -1, first."""

    parents: Index
    depths: Array
    labels: Sequence[str]  # empty but for tips
    file: str
    sha256: str

    @cached_property
    def tips(self) -> dict[str, int]:
        """Each one's node, by its `tip_key`."""
        return {tip_key(label): node for node, label in enumerate(self.labels) if label}

    def tips_named(self, names: Sequence[str]) -> Index:
        """Their nodes, or -1."""
        return np.array([self.tips.get(tip_key(name), -1) for name in names], np.intp)

    def distances_from(self, node: int) -> Array:
        """To every node. In preorder, two nodes meet at the highest parent of those between them."""
        above = self.depths[self.parents]
        before = np.minimum.accumulate(above[node:0:-1])[::-1]
        meeting = np.r_[before, self.depths[node], np.minimum.accumulate(above[node + 1 :])]
        return np.asarray(self.depths + self.depths[node] - 2 * meeting)

    def write(self, stream: BinaryIO) -> None:
        nodes = pa.table({"parents": self.parents, "depths": self.depths, "labels": self.labels})
        write_stream(nodes, [self.file, self.sha256], stream)

    @classmethod
    def read(cls, stream: pa.NativeFile) -> "Tree":
        nodes, (file, sha256) = read_stream(stream)
        parents, depths, labels = nodes.columns
        return cls(parents.to_numpy(), depths.to_numpy(), labels.to_pylist(), file, sha256)


def read_tree(path: Path, shown: str, encoding: str | None = None) -> Tree:
    content = read_bytes(path, shown, MOST_TREE_BYTES)
    mend = "Save it as UTF-8, or name its encoding under `data`."
    nodes = list(_parsed(decoded(content, encoding, shown, mend), shown).preorder_node_iter())
    numbers = {id(node): number for number, node in enumerate(nodes)}
    parents = [numbers.get(id(node.parent_node), -1) for node in nodes]
    labels = [
        (node.taxon.label if node.taxon else node.label or "") if node.is_leaf() else "" for node in nodes
    ]
    _refuse_repeats(labels, shown)
    depths = _lengths([node.edge.length for node in nodes[1:]], labels[1:], shown)
    for node in range(1, len(nodes)):
        depths[node] += depths[parents[node]]
    return Tree(np.array(parents), np.array(depths), labels, shown, hashlib.sha256(content).hexdigest())


def _parsed(text: str, shown: str) -> Any:
    from dendropy import TaxonNamespace
    from dendropy import Tree as Parsed
    from dendropy.utility.error import DataParseError

    class Taxa(TaxonNamespace):  # type: ignore[misc]
        """Finds a name by its hash: a search of the list, for each of 20,000 tips, takes 15 s."""

        def __init__(self) -> None:
            self.by_label: dict[str, Any] = {}
            super().__init__()

        def add_taxon(self, taxon: Any) -> None:
            super().add_taxon(taxon)
            self.by_label[taxon.label] = taxon

        def require_taxon(self, label: str, is_case_sensitive: bool | None = None) -> Any:
            return self.by_label.get(label) or super().require_taxon(label, is_case_sensitive)

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    is_nexus = text.lstrip()[:6].upper() == "#NEXUS"
    mend = "Save one tree with branch lengths, in the Newick or Nexus format, as ape's `write.tree` does."
    try:
        found = Parsed.yield_from_files(
            [StringIO(text)],
            schema="nexus" if is_nexus else "newick",
            taxon_namespace=Taxa(),
            preserve_underscores=True,
            terminating_semicolon_required=False,
            suppress_leaf_node_taxa=not is_nexus,  # only Nexus translates them
        )
        trees = list(islice(found, 2))
    except DataParseError as error:
        cause = (
            f"this is not a {'Nexus' if is_nexus else 'Newick'} tree: {str(error.message)[:150].rstrip('.')}."
        )
        raise refusal(cause, mend, Place(shown, error.line_num)) from None
    except RecursionError:
        raise refusal("the tree is nested too deeply to be read.", "", Place(shown)) from None
    if not trees or trees[0].seed_node.is_leaf():
        raise refusal("the file holds no tree.", mend, Place(shown))
    if len(trees) > 1:
        mend = "Save the one to use, such as their consensus, in a file of its own."
        raise refusal("the file holds several trees.", mend, Place(shown))
    return trees[0]


def _refuse_repeats(labels: Sequence[str], shown: str) -> None:
    counts = Counter(tip_key(label) for label in labels if label)
    if repeated := [name for name, count in counts.items() if count > 1]:
        cause = f"more than one tip is named {some_names(repeated)}."
        raise refusal(cause, "Keep one tip for each species.", Place(shown))


def _lengths(given: Sequence[float | None], labels: Sequence[str], shown: str) -> list[float]:
    """Of every node's branch, after a zero for the root's."""
    lengths = np.array(given, float)
    faulty = ~np.isfinite(lengths) | (lengths < -ROUNDED_ZERO * np.fmax.reduce(lengths))
    if np.isnan(lengths).all():
        mend = "Use a dated tree, or give it lengths, as ape's `compute.brlen` does."
        raise refusal("the tree has no branch lengths.", mend, Place(shown))
    if faulty.any():
        first = int(faulty.argmax())
        tip = next((label for label in labels[first:] if label), "")
        length = "no length" if np.isnan(lengths[first]) else f"a length of {lengths[first]:g}"
        cause = f"a branch on the way to `{tip}` has {length}."
        raise refusal(cause, "Give every branch a length of zero or more.", Place(shown))
    return [0.0, *np.maximum(lengths, 0).tolist()]
