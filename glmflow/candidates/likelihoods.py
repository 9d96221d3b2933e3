"""The likelihood that a model of the spec asks for: its family, links and zero part."""

from collections.abc import Iterable

from glmflow.candidates.blame import blamed
from glmflow.candidates.compatibility import check_keys
from glmflow.candidates.r_families import INSTEAD
from glmflow.candidates.survival import family_for
from glmflow.errors import choice_among, nearest, refusal
from glmflow.families import FAMILIES, MISTAKEN_NAMES
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.zeros import ZERO_LINKS, ZERO_PARTS
from glmflow.language.syntax import Expression
from glmflow.spec.grids import ModelSpec
from glmflow.spec.schema import Spec

R_SPELLINGS = MISTAKEN_NAMES | {"1/mu^2": "inverse_squared"}


def likelihood_of(model: ModelSpec, spec: Spec, left: Expression | None) -> Likelihood:
    """`left` is None if it is faulty, and only the keys are to be checked."""
    with blamed(model, "family"):
        family = FAMILIES[_known(model.family, FAMILIES, "glmflow has no family")]()
        family = family if left is None else family_for(left, family)
    with blamed(model, "link"):
        link = _known(model.link or family.links[0], family.links, f"the {family.name} family has no link")
    with blamed(model, "zero_link"):
        zero_link = _known(model.zero_link, ZERO_LINKS, "a zero part has no link")
    check_keys(model, spec, family, link)
    if spec.rank.c_hat is not None:
        family = family.with_known_dispersion()
    for key, wrapper in ZERO_PARTS.items():
        if getattr(model, key):
            family = wrapper(family)
    return Likelihood(family, LINKS[link], LINKS[zero_link])


def _known(word: str, known: Iterable[str], complaint: str) -> str:
    names = list(known)
    spelt = word.lower().replace(".", "_")  # R writes Gamma and inverse.gaussian
    if spelt in names:
        return spelt
    if spelt in INSTEAD:
        raise refusal(f"{complaint} `{word}`, though R has.", INSTEAD[spelt])
    close = R_SPELLINGS.get(spelt) if R_SPELLINGS.get(spelt) in names else nearest(word, names)
    raise refusal(f"{complaint} `{word}`.", choice_among(names, close))
