"""The JSON Schema with which editors complete and check a spec."""

from typing import Any

from glmflow.spec.schema import Spec

# An editor's YAML reader takes `1`, `no` and `null` for other types; in a spec they are text.
ANY_SCALAR = ["string", "number", "boolean", "null"]
EMPTY = {"type": "null"}
SWITCH_WORDS = {"enum": ["yes", "no", "on", "off"]}  # which an editor takes for text
SHORT_FORMS = ("Data", "Model", "Dredge", "Rank", "Predict")


def json_schema() -> dict[str, Any]:
    from glmflow.families import FAMILIES  # imports numpy
    from glmflow.families.zeros import ZERO_LINKS

    schema: dict[str, Any] = _for_editors(Spec.model_json_schema())
    sections = schema["$defs"]
    links = list(dict.fromkeys(link for family in FAMILIES.values() for link in family.links))
    known = {"family": list(FAMILIES), "link": [*links, "none"], "zero_link": list(ZERO_LINKS)}
    for name, choices in known.items():
        one = {"enum": choices}
        grid = {"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]}
        for section, values in ((schema, one), (sections["Dredge"], grid), (sections["Model"], grid)):
            if name in (keys := section["properties"]):
                keys[name] = {"description": keys[name]["description"], **values}
    for name in SHORT_FORMS:
        sections[name]["type"] = ["object", "string"]
    joins = sections["Data"]["properties"]["join"]
    joins["anyOf"] = [{"type": joins.pop("type"), "items": joins["items"]}, joins.pop("items")]  # or just one
    for section in (schema, *sections.values()):
        section.pop("required", None)  # an extended spec may hold the key
        section["properties"] = {name: _or_empty(key) for name, key in section["properties"].items()}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "glmflow spec",
        **schema,
        "anyOf": [{"required": ["models"]}, {"required": ["dredge"]}, {"required": ["extends"]}],
    }


def _or_empty(key: dict[str, Any]) -> dict[str, Any]:
    """A key may be left empty. So may an entry under it, to remove one that `extends` brought."""
    notes = {name: key[name] for name in ("description", "default") if name in key}
    values = {name: value for name, value in key.items() if name not in notes}
    choices = values["anyOf"] if list(values) == ["anyOf"] else [values]
    for choice in choices:
        if isinstance(entry := choice.get("additionalProperties"), dict):
            choice["additionalProperties"] = {"anyOf": [entry, EMPTY]}
    if "enum" in values:
        return notes | {"enum": [*values["enum"], None]}
    words = [SWITCH_WORDS] if any(choice.get("type") == "boolean" for choice in choices) else []
    return notes | {"anyOf": [*(choice for choice in choices if choice != EMPTY), *words, EMPTY]}


def _for_editors(part: Any) -> Any:
    """Let text be any scalar, and drop the titles and empty defaults that pydantic adds."""
    if isinstance(part, list):
        return list(map(_for_editors, part))
    if not isinstance(part, dict):
        return part
    noise = [key for key, value in part.items() if key == "title" and isinstance(value, str)]
    noise += ["default"] if part.get("default") in (None, [], {}) else []
    kept = {key: _for_editors(value) for key, value in part.items() if key not in noise}
    return kept | {"type": ANY_SCALAR} if kept.get("type") == "string" and "enum" not in kept else kept
