"""The JSON Schema with which editors complete and check a spec."""

from typing import Any

from glmflow.spec.schema import Spec

# An editor's YAML reader takes `1`, `no` and `null` for other types; in a spec they are text.
ANY_SCALAR = ["string", "number", "boolean", "null"]
SHORT_FORMS = ("Data", "Model", "Dredge", "Rank")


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
        for section, values in ((schema, one), (sections["Dredge"], one), (sections["Model"], grid)):
            if name in (keys := section["properties"]):
                keys[name] = {"description": keys[name]["description"], **values}
    for name in SHORT_FORMS:
        sections[name]["type"] = ["object", "string"]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "glmflow spec",
        **schema,
        "anyOf": [{"required": ["models"]}, {"required": ["dredge"]}, {"required": ["extends"]}],
    }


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
