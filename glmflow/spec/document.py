"""A spec as written: a tree of text, lists and mappings, with the line of every key."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from glmflow.errors import Faults, Place, refusal
from glmflow.spec.text_files import decoded, read_bytes
from glmflow.spec.yaml_text import SpecLoader

MOST_BYTES = 500_000
MOST_VALUES = 100_000
MOST_CHARACTERS = 5_000_000
DEEPEST = 20
HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")  # which no file can hold, but "\ud800" spells

Keys = tuple[str | int, ...]
Tree = dict[str, "Tree"] | list["Tree"] | str | None  # None where a key was left empty


@dataclass(frozen=True)
class BaseSpec:
    """A spec that another extends. `name` is its path from that one's folder."""

    name: str
    sha256: str


@dataclass(frozen=True)
class Document:
    """`base` is the spec that it extends, and `bases` names that one and those above it."""

    tree: Tree = None
    file: str = "the spec"
    path: Path | None = None
    text: str = ""
    lines: Mapping[Keys, int] = field(default_factory=dict)
    sha256: str = ""
    base: "Document | None" = None
    bases: tuple[BaseSpec, ...] = ()

    def place(self, *keys: str | int) -> Place:
        """The line of the deepest of these keys that was written."""
        found = (self._place_of(keys[:depth]) for depth in range(len(keys), 0, -1))
        return next(filter(None, found), Place(self.file))

    def _place_of(self, keys: Keys) -> Place | None:
        if keys in self.lines:
            return Place(self.file, self.lines[keys])
        is_replaced = self.base and keys[:-1] in self.lines and isinstance(keys[-1], int)  # a list
        return self.base._place_of(keys) if self.base and not is_replaced else None

    def find(self, pattern: str) -> Iterator[tuple[Keys, Tree]]:
        """The values at a dotted path, in which `*` is any key of a mapping or item of a list."""
        return _find(self.tree, pattern.split("."), ())


def _find(tree: Tree, parts: list[str], keys: Keys) -> Iterator[tuple[Keys, Tree]]:
    if not parts:
        if tree is not None:
            yield keys, tree
    elif isinstance(tree, dict | list):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            if parts[0] in ("*", key):
                yield from _find(value, parts[1:], (*keys, key))


def document_from_file(path: str | Path, faults: Faults) -> Document:
    """Faults that leave the rest readable go to `faults`; the others are raised."""
    file = str(path)
    content = read_bytes(Path(path), file, MOST_BYTES)
    text = decoded(content, None, file, "Save the spec as UTF-8.").replace("\r\n", "\n").replace("\r", "\n")
    builder = TreeBuilder(file, faults)
    tree = builder.from_node(_compose(_with_plain_spaces(text, file), file), ())
    return Document(
        tree, file, Path(path).absolute(), text, builder.lines, hashlib.sha256(content).hexdigest()
    )


def document_from_mapping(mapping: Mapping[Any, Any], faults: Faults) -> Document:
    tree = TreeBuilder(Document.file, faults).from_python(mapping, ())
    return Document(tree, text=yaml_text(tree))


def yaml_text(tree: Tree) -> str:
    return yaml.dump(tree, Dumper=_PlainDumper, sort_keys=False, allow_unicode=True, width=MOST_BYTES)


class _PlainDumper(yaml.SafeDumper):
    """Writes `1` and `null` without quotes, since a spec reads them as text anyway."""

    yaml_implicit_resolvers = {"": yaml.SafeDumper.yaml_implicit_resolvers[""]}  # noqa: RUF012


_PlainDumper.add_representer(
    type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "")
)


def _with_plain_spaces(text: str, file: str) -> str:
    """Turn tabs, and the no-break spaces of pasted text, into the spaces that they look like."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    text = re.sub(r"^```\w* *$", "", text, flags=re.MULTILINE)  # copied along with an example
    tabbed = re.search(r"^ *\t[ \t]*+[^#\n]", text, re.MULTILINE)
    if tabbed and re.search(r"^ [ \t]*+[^#\n]", text, re.MULTILINE):
        raise refusal(
            "this line is indented with a tab, and others with spaces, so its depth is unclear.",
            "Indent every line with spaces.",
            Place(file, text.count("\n", 0, tabbed.start()) + 1),
        )
    text = re.sub(r"^\t+", lambda tabs: "    " * len(tabs[0]), text, flags=re.MULTILINE)
    return re.sub(r"""(?<!["'])\t|\t(?!["'])""", " ", text)  # but for `delimiter: "<tab>"`


BACKSLASH_PROBLEM = (
    "a backslash inside double quotes has a meaning of its own.",
    "Use single quotes, or write a path with /.",
)
YAML_PROBLEMS = {
    "unknown escape|escape sequence": BACKSLASH_PROBLEM,
    "undefined alias": ("a name after `*` has no `&name` above it.", "If it is text, put it in quotes."),
    "duplicate anchor": ("two `&` anchors have the same name.", "Rename one."),
    "quoted scalar": ("a quote is opened and never closed.", "Close it."),
    "flow (mapping|sequence|node)": (
        "the {} or [] that opens here is not closed, or holds text that needs quotes.",
        "Close the bracket, and put quotes around values that hold any of , : ? # [ ] { }",
    ),
    "simple key": ("this line is not of the form `key: value`.", "Put a colon and a space after the key."),
    "mapping values": (
        "this key does not line up with its neighbours, or the line above lacks a colon and a space.",
        "Indent the keys of one section equally, and write each as `key: value`.",
    ),
}
OTHER_PROBLEM = (
    "this line cannot be read as YAML.",
    "Indent the keys of one section equally, and put quotes around text that starts with [ { > or |.",
)


def _compose(text: str, file: str) -> yaml.Node | None:
    try:
        loader = SpecLoader(text, file)
        nodes = []
        while loader.check_node():
            nodes.append(loader.get_node())
    except yaml.reader.ReaderError as error:
        place = Place(file, text.count("\n", 0, error.position) + 1)
        raise refusal("the spec holds a character that is not text.", "Save it as UTF-8.", place) from None
    except yaml.MarkedYAMLError as error:
        raise _explained(error, file) from None
    except (OverflowError, ValueError):  # PyYAML's answer to a path such as "C:\U12345678"
        raise refusal(*BACKSLASH_PROBLEM, Place(file, loader.line + 1)) from None
    except RecursionError:
        raise refusal(f"the spec is nested more than {DEEPEST} deep.", place=Place(file)) from None
    filled = [node for node in nodes if node is not None and node.value]
    if len(filled) > 1:
        place = Place(file, filled[1].start_mark.line + 1)
        raise refusal("a second spec starts here, after `---`.", "Keep one spec in each file.", place)
    return filled[0] if filled else None


def _explained(error: yaml.MarkedYAMLError, file: str) -> Exception:
    said = f"{error.context} {error.problem}"
    cause, mend = next((told for key, told in YAML_PROBLEMS.items() if re.search(key, said)), OTHER_PROBLEM)
    starts_earlier = re.search("quoted scalar|flow|simple key", error.context or "")
    mark = error.context_mark if starts_earlier else error.problem_mark
    return refusal(cause, mend, Place(file, mark.line + 1 if mark else None))


class TreeBuilder:
    """Expands aliases and merge keys within the limits, and notes each key's line."""

    def __init__(self, file: str, faults: Faults) -> None:
        self.file = file
        self.faults = faults
        self.lines: dict[Keys, int] = {}
        self.values = 0
        self.characters = 0

    def count(self, value: object, keys: Keys) -> None:
        self.values += 1
        self.characters += len(value) if isinstance(value, str) else 0
        if self.values > MOST_VALUES or self.characters > MOST_CHARACTERS or len(keys) > DEEPEST:
            raise refusal(
                f"with its aliases written out, the spec passes the limit of {MOST_VALUES:,} values, "
                f"{MOST_CHARACTERS:,} characters or {DEEPEST} levels.",
                "Shorten it, and let no alias refer to itself.",
                Place(self.file),
            )
        if isinstance(value, str) and HALF_CHARACTER.search(value):
            raise refusal(*BACKSLASH_PROBLEM, Place(self.file, self.lines.get(keys)))

    def from_node(self, node: yaml.Node | None, keys: Keys) -> Tree:
        if node is None:
            return None
        self.count(node.value, keys)
        if isinstance(node, yaml.ScalarNode):
            return str(node.value) if node.value or node.style else None
        if isinstance(node, yaml.SequenceNode):
            self.lines.update({(*keys, i): item.start_mark.line + 1 for i, item in enumerate(node.value)})
            return [self.from_node(item, (*keys, i)) for i, item in enumerate(node.value)]
        tree = {}
        for name, (line, value) in self.entries(node, keys).items():
            self.lines[*keys, name] = line
            tree[name] = self.from_node(value, (*keys, name))
        return tree

    def entries(self, node: yaml.Node, keys: Keys) -> dict[str, tuple[int, yaml.Node]]:
        """A mapping's own keys, over those that `<<` merges into it."""
        merged: dict[str, tuple[int, yaml.Node]] = {}
        own: dict[str, tuple[int, yaml.Node]] = {}
        for key, value in node.value:
            self.count(key.value, keys)
            if key.value == "<<":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        place = Place(self.file, key.start_mark.line + 1)
                        raise refusal("`<<` merges keys, but is given none.", "Write `<<: *name`.", place)
                    merged = self.entries(source, (*keys, "<<")) | merged
                continue
            with self.faults.gathering():
                self.check_entry(key, value, own)
                own[key.value] = (key.start_mark.line + 1, value)
        return merged | own

    def check_entry(self, key: yaml.Node, value: yaml.Node, seen: dict[str, tuple[int, yaml.Node]]) -> None:
        place = Place(self.file, key.start_mark.line + 1)
        if not isinstance(key, yaml.ScalarNode) or not key.value:
            raise refusal("a key is missing here.", "Put quotes around text that holds ? [ ] { }", place)
        if key.value in seen:
            cause = f"`{key.value}` is given twice, here and on line {seen[key.value][0]}."
            raise refusal(cause, "Remove or rename one of them.", place)
        if value.value == "" and _lacks_colon(key, value):
            raise refusal(
                f"`{key.value}` stands alone inside {{}}.",
                "Write `key: value`, and put quotes around a value that holds a comma.",
                place,
            )

    def from_python(self, value: object, keys: Keys) -> Tree:
        self.count(value, keys)
        if isinstance(value, Mapping):
            tree = {_text(key): self.from_python(item, (*keys, _text(key))) for key, item in value.items()}
            if len(tree) < len(value):
                raise refusal("two keys are the same once read as text.", "Rename one.", Place(self.file))
            return tree
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            if hasattr(value, "columns") or isinstance(value, set | frozenset):
                raise refusal(
                    f"`{'.'.join(map(str, keys))}` cannot be a {type(value).__name__}.",
                    "Give text or a list. A DataFrame goes beside the spec: `analyse(spec, data=frame)`.",
                    Place(self.file),
                )
            items = ("null" if item is None else item for item in value)
            return [self.from_python(item, (*keys, i)) for i, item in enumerate(items)]
        return None if value is None else _text(value)


def _lacks_colon(key: yaml.Node, value: yaml.Node) -> bool:
    between = (value.start_mark.buffer or "")[key.end_mark.index : value.end_mark.index]
    return ":" not in between


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, os.PathLike):
        return Path(value).as_posix()
    return "null" if value is None else unicodedata.normalize("NFC", str(value))
