"""A spec's `priors`: reading them, and giving each to its parameters."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from glmflow.arrays import Mask
from glmflow.errors import Faults, Place, choice_among, located, nearest, refusal
from glmflow.estimators.base import Fittable
from glmflow.estimators.bayes.parameters import Parameter, parameters_of
from glmflow.estimators.bayes.priors import ARGUMENTS, POSITIVE_ONLY, SIGNED_ARGUMENTS, Prior
from glmflow.spec.grids import ModelSpec

CALL = re.compile(r"\s*([\w.]+)\s*\((.*)\)\s*", re.DOTALL)
LARGEST_ARGUMENT = 1e100
SPELLINGS = {"t": "student_t", "half_normal": "normal", "half_cauchy": "cauchy", "exp": "exponential"}
NAMES_LISTED = 20


def read_prior(text: str) -> Prior:
    call = CALL.fullmatch(text)
    if call is None:
        raise refusal(f"`{text}` is not a distribution.", 'Write one in quotes, such as "normal(0, 1)".')
    name = call[1].lower()
    if name not in ARGUMENTS:
        close = SPELLINGS.get(name) or nearest(name, ARGUMENTS)
        raise refusal(f"there is no prior distribution `{call[1]}`.", choice_among(list(ARGUMENTS), close))
    usage = f"Write `{name}({', '.join(ARGUMENTS[name])})`, with a number for each."
    try:
        arguments = tuple(float(word.replace("−", "-")) for word in call[2].split(","))
    except ValueError:
        raise refusal(f"`{text}` has an argument that is not a number.", usage) from None
    if len(arguments) != len(ARGUMENTS[name]):
        raise refusal(f"`{text}` has the wrong number of arguments.", usage)
    for meaning, value in zip(ARGUMENTS[name], arguments, strict=True):
        if meaning not in SIGNED_ARGUMENTS and value < 1 / LARGEST_ARGUMENT:
            raise refusal(f"the {meaning} of `{text}` must be above zero.", usage)
        if not abs(value) < LARGEST_ARGUMENT:
            raise refusal(
                f"the {meaning} of `{text}` must be finite.", "For a flat prior, write `normal(0, 1e6)`."
            )
    return Prior(name, arguments)


def priors_of(block: Fittable, mask: Mask) -> list[Parameter]:
    """A model's parameters, each with the spec's most particular prior for it, or else its default."""
    given = block.candidate.spec.priors
    chosen = [
        (one, next((key for key in one.keys if key in given), "")) for one in parameters_of(block, mask)
    ]
    return [one._replace(prior=_suited(one, given[key]), given_as=key) if key else one for one, key in chosen]


def _suited(parameter: Parameter, text: str) -> Prior:
    prior = read_prior(text)
    default = parameter.prior
    if default.name == "lkj" and prior.name != "lkj":
        raise refusal(
            "correlations take only an lkj prior.", 'Write "lkj(2)", or "lkj(1)" for a uniform one.'
        )
    if prior.name == "lkj" and default.name != "lkj":
        raise refusal(f"`{text}` is a prior for correlations alone.", "Give it to `cor`.")
    if prior.name in POSITIVE_ONLY and default.low < 0:
        cause = f"`{text}` allows only positive values, and the coefficient `{parameter.term}` has any sign."
        raise refusal(cause, "Use normal, student_t or cauchy.")
    return replace(prior, low=default.low, high=default.high)


def check_names(blocks: Sequence[Fittable]) -> None:
    """Each prior must suit its parameters, and serve some candidate that it was written for."""
    faults = Faults()
    known = dict[tuple[str, Place], list[Parameter]]()
    for block in blocks:
        for member, mask in enumerate(block.masks(np.arange(len(block)))):
            model = block.members.candidate(member).spec
            parameters = parameters_of(block, mask)
            for key, text in model.priors.items():
                known.setdefault((key, _place(model, key)), []).extend(parameters)
                with faults.gathering(), _blamed(key, _place(model, key)):
                    read_prior(text)
                    for parameter in parameters:
                        if key == next((own for own in parameter.keys if own in model.priors), None):
                            _suited(parameter, text)
    for (key, place), parameters in known.items():
        if key != "b" and not any(key in parameter.keys for parameter in parameters):
            with faults.gathering():
                raise refusal(
                    f"`priors` names `{key}`, but no such parameter is fitted.",
                    _names(key, parameters),
                    place,
                )
    faults.raise_any()


def _place(model: ModelSpec, key: str) -> Place:
    return model.places.get(f"priors.{key}", model.place_of("priors"))


def _blamed(key: str, place: Place) -> AbstractContextManager[None]:
    return located(place, f"the prior of `{key}`")


def _names(key: str, parameters: list[Parameter]) -> str:
    particular = (one.keys[0] for one in parameters if not one.keys[0].endswith("(Intercept)"))
    names = list(dict.fromkeys((*(one.keys[-1] for one in parameters), *particular)))
    return choice_among(names, nearest(key, names), NAMES_LISTED)
