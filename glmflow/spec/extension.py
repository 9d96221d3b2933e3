"""`extends`: one spec's keys under another's."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from glmflow.errors import Faults, located, refusal
from glmflow.spec.document import BaseSpec, Document, Keys, Tree, document_from_file, yaml_text
from glmflow.spec.fields import local_path

MOST_EXTENDED = 10
# The keys that hold a path, or a list of them.
PATHS = (
    "data",
    "data.path",
    "data.tree",
    "data.join.path",
    "data.join.*.path",
    "predict",
    "predict.path",
    "report.templates",
)
SHORT_FORMS = {
    "data": "path",
    "models.*": "formula",
    "dredge": "formula",
    "rank": "criterion",
    "predict": "path",
}


def is_analysis(path: Path) -> bool:
    """A spec whose name starts with `_` is only there to be extended."""
    return not path.name.startswith("_")


def matches(keys: Keys, pattern: str) -> bool:
    parts = pattern.split(".")
    return len(parts) == len(keys) and all(part in ("*", key) for part, key in zip(parts, keys, strict=True))


def holds_path(keys: Keys) -> bool:
    own = keys[:-1] if keys and isinstance(keys[-1], int) else keys
    return any(matches(own, pattern) for pattern in PATHS)


def extended(document: Document, faults: Faults, below: tuple[Path, ...] = ()) -> Document:
    """The document with all that it inherits written out, so that its text needs no other spec.

    `below` are the specs that extend it.
    """
    if not isinstance(document.tree, dict) or "extends" not in document.tree:
        return document
    own = dict(document.tree)
    named = own.pop("extends")
    if named is None:
        return replace(document, tree=own)
    with located(document.place("extends")):
        written = _checked_path(named)
        path = (Path(document.file).parent if document.path else Path()) / Path(written).expanduser()
        base = _base(path, faults, (*below, document.path.resolve() if document.path else Path()))
    folder = posixpath.dirname(written)
    tree = _merged(_from_folder(base.tree, folder, ()), own, ())
    bases = tuple(replace(one, name=_joined(folder, one.name)) for one in base.bases)
    return replace(
        document, tree=tree, text=yaml_text(tree), base=base, bases=(BaseSpec(written, base.sha256), *bases)
    )


def _checked_path(named: Tree) -> str:
    if not isinstance(named, str) or not named.strip():
        raise refusal("`extends` takes one file.", "Name one spec, which may itself extend another.")
    try:
        return local_path(named.strip())
    except ValueError as error:
        raise refusal(f"`extends` {error}.") from None


def _base(path: Path, faults: Faults, below: tuple[Path, ...]) -> Document:
    if path.resolve() in below:
        raise refusal(f"`extends` leads back to {path.name}.", "Remove it from one of the specs.")
    if len(below) > MOST_EXTENDED:
        raise refusal(f"`extends` passes the limit of {MOST_EXTENDED} specs in a chain.", "Merge some.")
    base = document_from_file(path, faults)
    if not isinstance(base.tree, dict):
        raise refusal(f"{path.name} is not a spec: it has no keys.", "Name a YAML file under `extends`.")
    return extended(base, faults, below)


def _joined(folder: str, path: str) -> str:
    is_anchored = re.match(r"[/\\]|~[/\\]|[A-Za-z][\w+.-]*:", path)
    return path if is_anchored or not path.strip() else posixpath.join(folder, path)


def _from_folder(tree: Tree, folder: str, keys: Keys) -> Tree:
    """A path starts from the spec that names it."""
    if isinstance(tree, dict):
        return {key: _from_folder(value, folder, (*keys, key)) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_from_folder(item, folder, (*keys, i)) for i, item in enumerate(tree)]
    return _joined(folder, tree) if tree is not None and holds_path(keys) else tree


def _merged(base: Tree, own: Tree, keys: Keys) -> Tree:
    """Mappings merge key by key. Any other value replaces the inherited one, and an empty key removes it."""
    if isinstance(base, dict) != isinstance(own, dict):
        base, own = _in_full(base, keys), _in_full(own, keys)
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    merged = base | {
        key: _merged(base[key], own[key], (*keys, key)) if key in base else own[key] for key in own
    }
    is_levels = keys == ("data", "factors")  # where an empty key has a meaning
    removed = () if is_levels else [key for key in own if own[key] is None and key in base]
    return {key: value for key, value in merged.items() if key not in removed}


def _in_full(tree: Tree, keys: Keys) -> Tree:
    if tree is None or isinstance(tree, dict):
        return tree
    if keys == ("data", "factors"):
        return {str(name): None for name in ([tree] if isinstance(tree, str) else tree)}
    key = next((key for pattern, key in SHORT_FORMS.items() if matches(keys, pattern)), None)
    return {key: tree} if key else tree
