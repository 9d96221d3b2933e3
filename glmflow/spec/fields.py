"""The kinds of value that a spec's keys take. Every scalar arrives as text."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}

Item = TypeVar("Item")


class SpecSection(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _as_keys(cls, written: Any) -> Any:
        """Spell out a section's short form, and let a known key that is left empty keep its default."""
        if isinstance(written, str) and cls.short_form():
            return {cls.short_form(): written}
        if not isinstance(written, dict):
            return written
        known = cls.known_keys()
        return {key: value for key, value in written.items() if value is not None or key not in known}

    @classmethod
    def short_form(cls) -> str | None:
        """The key that is meant when the section is written as one value."""
        return None

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


def key(description: str, default: Any = None, **bounds: Any) -> Any:
    """A field with its description; a default of `...` makes it required."""
    return Field(default, description=description, **bounds)


def listed(written: Any) -> Any:
    return [written] if isinstance(written, str) else written


def listed_lists(written: Any) -> Any:
    """`[a, b]` alone means `[[a, b]]`."""
    is_flat = isinstance(written, list) and written and all(isinstance(item, str) for item in written)
    return [written] if is_flat else written


def switch(written: Any) -> Any:
    """`false` turns a section off, and `true` takes its defaults."""
    word = written.lower() if isinstance(written, str) else None
    return None if word in ("false", "no", "off") else {} if word in ("true", "yes", "on") else written


def word_or_count(word: str, least: int, most: int) -> BeforeValidator:
    def read(written: Any) -> Any:
        if isinstance(written, str) and written.lower() == word:
            return word
        if isinstance(written, str) and written.isdecimal() and least <= int(written) <= most:
            return int(written)
        raise ValueError(f"must be `{word}`, or a whole number from {least} to {most:,}")

    return BeforeValidator(read)


def distinct(items: tuple[Item, ...]) -> tuple[Item, ...]:
    seen = set()
    for item in items:
        if item in seen:
            raise ValueError(f"lists `{item}` twice. Remove one")
        seen.add(item)
    return items


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty. Give it a value")
    return text.strip()


def _one_or_list(written: Any) -> Any:
    if isinstance(written, str):
        return _filled(written)
    if isinstance(written, list) and written and all(isinstance(item, str) for item in written):
        return distinct(tuple(map(_filled, written)))
    raise ValueError("takes one value, or a list of values such as [a, b]")


def local_path(text: str) -> str:
    if re.match(r"[A-Za-z][\w+.-]+://", text):
        raise ValueError("is an address, and glmflow fetches nothing. Download the file and give its path")
    if re.search(r"[\x00-\x1f\x85\u2028\u2029]", text):
        raise ValueError("has a backslash inside double quotes, or a line break. Write the path with /")
    return text.replace("\\", "/")


def _missing_words(written: Any) -> Any:
    """A code that matches no cell would leave -999 in the data as a number, so mend or refuse near misses."""
    if isinstance(written, str) and re.search(r"[,;]|\d\s+-?\d", written):
        raise ValueError('needs brackets around its words. Write them as in [-999, "n.d.", "-9,9"]')
    if not isinstance(words := listed(written), list):
        return written
    return [w.strip("“”‘’„").replace("−", "-") if isinstance(w, str) else w for w in words]


def _delimiter(text: str) -> str:
    character = DELIMITER_NAMES.get(text.lower(), text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError('must be one character. Put it in quotes, as in ";" or "|", or write tab or space')
    return character


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"is `{name}`, which is not known. Try utf-8, cp1252 or mac-roman") from None
    return name


Text = Annotated[str, AfterValidator(_filled)]
Texts = Annotated[
    tuple[Text, ...],
    BeforeValidator(listed, json_schema_input_type=str | list[str]),
    AfterValidator(distinct),
]
Words = Annotated[tuple[str, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
MissingWords = Annotated[
    tuple[str, ...], BeforeValidator(_missing_words, json_schema_input_type=str | list[str])
]
TextLists = Annotated[
    tuple[Annotated[tuple[Text, ...], Field(min_length=2), AfterValidator(distinct)], ...],
    BeforeValidator(listed_lists, json_schema_input_type=list[str] | list[list[str]]),
]
OneOrList = Annotated[str | tuple[str, ...], BeforeValidator(_one_or_list)]
LocalPath = Annotated[Text, AfterValidator(local_path)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
Encoding = Annotated[Text, AfterValidator(_encoding)]
