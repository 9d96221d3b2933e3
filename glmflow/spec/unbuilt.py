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
    "dredge": _always,
    "average": _always,
    "predict": _always,
    "means": _always,
    "validate": _is_on,
    "by": _always,
    "response": _is_list,
    "data.coordinates": _always,
    "data.time": _always,
    "report.detail": _always,
    "report.figures": _always,
    "rank": lambda value: value == "LOO",
    "rank.criterion": lambda value: value == "LOO",
    "model.zero_inflation": _is_on,
    "model.hurdle": _is_on,
    "model.dispersion": _is_on,
    "model.zero_link": _always,
    "model.reml": _is_on,
    "model.method": lambda value: value in ("firth", "robust", "bayes"),
    "model.priors": _always,
    "model.chains": _always,
    "model.draws": _always,
    "model.warmup": _always,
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
