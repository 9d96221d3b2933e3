"""The candidates that a spec names, with grids expanded and defaults filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any, Literal

from glmflow.errors import Place, refusal
from glmflow.spec.fields import listed
from glmflow.spec.schema import Expectation, Inference, Model, Spec

MOST_NAMED_MODELS = 10_000
MOST_DREDGE_CELLS = 100
INHERITED = ("family", "link", "weights", "method", "reml", "chains", "draws", "warmup")
FOR_ALL_MODELS = ("inference", "quadrature", "expectation")
OPTIONAL = ("link", "weights", "zero_inflation", "hurdle", "dispersion", "correlation")


@dataclass(frozen=True)
class ModelSpec:
    """One candidate. `link` is None for the family's default."""

    name: str
    place: Place
    formula: str
    parameters: Mapping[str, str] = field(default_factory=dict, hash=False)
    start: Mapping[str, float] = field(default_factory=dict, hash=False)
    other_formulas: tuple[str, ...] = ()  # of its grid, which share those two keys
    family: str = "gaussian"
    link: str | None = None
    weights: str | None = None
    method: str = "ml"
    zero_inflation: str | None = None
    hurdle: str | None = None
    dispersion: str | None = None
    correlation: str | None = None
    zero_link: str = "logit"
    reml: bool = True
    ranked_by_reml: bool = False
    inference: Inference = "small_sample"
    quadrature: int | Literal["auto"] = "auto"
    expectation: Expectation = "mean"
    priors: Mapping[str, str] = field(default_factory=dict, hash=False)
    chains: int = 4
    draws: int = 1000
    warmup: int = 300
    places: Mapping[str, Place] = field(default_factory=dict, compare=False, repr=False)
    cell: str | None = None  # in a dredge, what follows a subset's terms in its name, such as " [negbin]"

    @property
    def subject(self) -> str:
        """What a message calls it."""
        return f"model `{self.name}`" if self.cell is None else f"the dredge{self.cell}"

    def place_of(self, key: str) -> Place:
        """Where a key such as `family` was written: in the model, or at the top of the spec."""
        return self.places.get(key, self.place)


def named_models(spec: Spec) -> list[ModelSpec]:
    candidates: dict[str, ModelSpec] = {}
    for name, model in spec.models.items():
        grid: dict[Any, tuple[str, ...]] = {key: getattr(model, key) for key in spec.grid_keys(name)}
        grid |= {(key,): texts for key, texts in model.parameters.items() if isinstance(texts, tuple)}
        place = spec.place("models", name)
        _refuse_idle_lists(model, place)
        if len(candidates) + prod(map(len, grid.values())) > MOST_NAMED_MODELS:
            cause = f"with `{name}`, the spec passes the limit of {MOST_NAMED_MODELS:,} named candidates."
            raise refusal(cause, "List fewer values, or use `dredge`.", place)
        for values in product(*grid.values()):
            label = f"{name}[{', '.join(map(_label, values))}]" if grid else name
            if label in candidates:
                raise refusal(f"two candidates are named `{label}`.", "Remove or rename one.", place)
            chosen = dict(zip(grid, values, strict=True))
            parameters = {key: chosen.pop((key,), text) for key, text in model.parameters.items()}
            candidates[label] = _candidate(
                spec, ("models", name), label, model, chosen | {"parameters": parameters}
            )
    return list(candidates.values())


def _refuse_idle_lists(model: Model, place: Place) -> None:
    """A formula that lacks a parameter would be fitted once for each of them, and weigh too much."""
    for name, texts in model.parameters.items():
        word = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])")
        if isinstance(texts, tuple) and not all(map(word.search, listed(model.formula))):
            cause = f"`{name}` has a list of formulas, but is not in every `formula` of its model."
            raise refusal(cause, "Give the others a model of their own.", place)


def dredge_models(spec: Spec) -> list[ModelSpec]:
    """The global model of each cell of the dredge's grid."""
    if spec.dredge is None:
        return []
    if any(isinstance(texts, tuple) for texts in spec.dredge.parameters.values()):
        cause = "in the dredge, a parameter takes one formula, whose subsets are all fitted."
        raise refusal(cause, "Write the one with every term.", spec.place("dredge", "parameters"))
    grid = {key: getattr(spec.dredge, key) for key in spec.grid_keys(None)}
    if (count := prod(map(len, grid.values()))) > MOST_DREDGE_CELLS:
        cause = f"the dredge's grid has {count:,} cells, and the limit is {MOST_DREDGE_CELLS}."
        raise refusal(cause, "List fewer values.", spec.place("dredge"))
    models = []
    for values in product(*grid.values()):
        cell = f" [{', '.join(map(_label, values))}]" if grid else ""
        chosen = dict(zip(grid, values, strict=True))
        models.append(replace(_candidate(spec, ("dredge",), f"dredge{cell}", spec.dredge, chosen), cell=cell))
    return models


def all_models(spec: Spec) -> list[ModelSpec]:
    """The named models, then any dredge's global models."""
    return [*named_models(spec), *dredge_models(spec)]


def is_none(text: str | None) -> bool:
    return text is None or text.strip() == "none"


def _label(value: str) -> str:
    return re.sub(r"^~\s+", "~", value)


def _candidate(
    spec: Spec, keys: tuple[str, ...], name: str, model: Model, chosen: dict[str, Any]
) -> ModelSpec:
    own: dict[str, Any] = {key: getattr(model, key) for key in Model.model_fields} | chosen
    inherited = [key for key in INHERITED if own[key] is None and not (key == "link" and model.family)]
    settings: dict[str, Any] = (
        own | {key: getattr(spec, key) for key in inherited} | {"priors": spec.priors | model.priors}
    )
    settings |= {key: None for key in OPTIONAL if is_none(settings[key])}
    settings |= {key: getattr(spec, key) for key in FOR_ALL_MODELS}
    settings["ranked_by_reml"] = spec.rank.likelihood == "reml"
    settings["other_formulas"] = tuple(text for text in listed(model.formula) if text != own["formula"])
    places = {key: spec.place(*keys, key) for key in own if key in model.model_fields_set}
    places |= {key: spec.place(key) for key in (*inherited, *FOR_ALL_MODELS) if key in spec.model_fields_set}
    for prior in settings["priors"]:
        places[f"priors.{prior}"] = spec.place(*(keys if prior in model.priors else ()), "priors", prior)
    return ModelSpec(name, spec.place(*keys), places=places, **settings)
