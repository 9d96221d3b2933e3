"""Pydantic's findings, in plain words."""

import re
from collections.abc import Iterator
from typing import get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from glmflow.errors import Fault, nearest
from glmflow.spec.document import Document, Keys
from glmflow.spec.extension import matches
from glmflow.spec.fields import SpecSection
from glmflow.spec.schema import Spec

WANTED = {
    "int_parsing": "a whole number",
    "int_parsing_size": "a smaller number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_type": "one value",
    "tuple_type": "a list such as [a, b]",
    "dict_type": "entries of the form `name: value`",
    "model_type": "entries of the form `key: value`",
    "greater_than": "a number above {gt}",
    "greater_than_equal": "a number of at least {ge}",
    "less_than": "a number below {lt}",
    "less_than_equal": "a number of at most {le:,}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
}


def plain_faults(error: ValidationError, document: Document) -> Iterator[Fault]:
    for detail in error.errors():
        cause, mend = _explained(detail)
        yield Fault(cause, mend, document.place(*detail["loc"]))


def suggestion(word: str, known: list[str], kind: str) -> str:
    similar = nearest(word, known)
    return f"Did you mean `{similar}`?" if similar else f"The {kind} are: {', '.join(known[:30])}."


def _explained(detail: ErrorDetails) -> tuple[str, str]:
    keys, kind, given, context = detail["loc"], detail["type"], detail["input"], detail.get("ctx", {})
    if kind == "extra_forbidden":
        return _unknown_key(keys)
    if kind == "missing":
        return f"{named_keys(keys[:-1])} has no `{keys[-1]}`.", f"Add `{keys[-1]}:` under it."
    if kind == "value_error":
        cause, _, mend = str(context["error"]).partition(". ")
        return f"{named_keys(keys)} {cause}.", f"{mend}." if mend else ""
    if given is None:
        return f"{named_keys(keys)} is empty.", "Give it a value, or remove it."
    found = f"`{given}`" if isinstance(given, str) else "keys" if isinstance(given, dict) else "this list"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return f"{named_keys(keys)} cannot be {found}.", suggestion(str(given), choices, "choices")
    wanted = WANTED.get(kind, "another kind of value").format(**context)
    mend = "Put quotes around text that holds brackets or a colon." if kind == "string_type" else ""
    if keys in (("family",), ("link",)) and isinstance(given, list):
        mend = "To compare several, put the list under a model or under `dredge`."
    return f"{named_keys(keys)} takes {wanted}, not {found}.", mend


def named_keys(keys: Keys) -> str:
    return f"`{'.'.join(key for key in keys if isinstance(key, str))}`" if keys else "the spec"


def _unknown_key(keys: Keys) -> tuple[str, str]:
    word = str(keys[-1])
    sections = dict(_sections(Spec, ()))
    here = next(section for path, section in sections.items() if _matches(path, keys[:-1]))
    cause = f"`{word}` is not a key of {named_keys(keys[:-1])}."
    homes = [path for path, section in sections.items() if word in section.known_keys()]
    if homes and not nearest(word, here.known_keys()):
        home = (
            f"under `{'.'.join(homes[0]).replace('join.*', 'join').replace('*', 'NAME')}`"
            if homes[0]
            else "at the top, not indented"
        )
        return cause, f"It belongs {home}."
    return cause, suggestion(word, here.known_keys(), "keys here")


def _matches(path: tuple[str, ...], keys: Keys) -> bool:
    return matches(keys, ".".join(path)) if path else not keys


def _sections(
    section: type[SpecSection], path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], type[SpecSection]]]:
    """Every section below this one, with its path; `*` stands for a name that the user chooses."""
    yield path, section
    for key, field in zip(section.known_keys(), section.model_fields.values(), strict=True):
        options = get_args(field.annotation) or (field.annotation,)
        for option in options:
            if isinstance(option, type) and issubclass(option, SpecSection):
                is_one_of_many = options[0] is str or options[-1] is Ellipsis
                yield from _sections(option, (*path, key, "*") if is_one_of_many else (*path, key))
