"""The keys and values that a spec may not use yet. They are refused, never ignored."""

from collections.abc import Callable, Iterator

from glmflow.errors import Fault
from glmflow.spec.document import Document, Tree


def _always(value: Tree) -> bool:
    return True


def _is_list(value: Tree) -> bool:
    return isinstance(value, list) and len(value) > 1


def _is_on(value: Tree) -> bool:
    return not (isinstance(value, str) and value.lower() in ("false", "no", "off", "none"))


# A path that starts with `model.` is looked for at the top, in each model and in the dredge.
UNBUILT: dict[str, Callable[[Tree], bool]] = {
    "by": _always,
    "response": _is_list,
}


def unbuilt_faults(document: Document) -> Iterator[Fault]:
    for path, is_refused in UNBUILT.items():
        patterns = dict.fromkeys(path.replace("model.", owner) for owner in ("", "models.*.", "dredge."))
        for keys, value in (found for pattern in patterns for found in document.find(pattern)):
            if is_refused(value):
                written = f"`{keys[-1]}: {value}`" if isinstance(value, str) else f"`{keys[-1]}`"
                subject = f"a list under {written}" if is_refused is _is_list else written
                cause = f"{subject} is not supported by this version of glmflow."
                yield Fault(cause, "Remove it.", document.place(*keys))
