"""What families answer about themselves, on which all other code relies."""

import numpy as np
import pytest

from glmflow.families import FAMILIES, MISTAKEN_NAMES
from glmflow.families.likelihood import Likelihood
from glmflow.families.links import LINKS
from glmflow.families.ordinal import ScaledOrdinal
from glmflow.families.response import Response
from glmflow.families.zeros import Hurdle, Inflated


@pytest.mark.parametrize("name", FAMILIES)
def test_advice_and_limits_name_families_that_exist(name):
    family = FAMILIES[name]
    assert {*vars(family.advice).values(), family.limit, family.special_case} - {None, family.name} <= set(
        FAMILIES
    )


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_that_takes_a_dispersion_formula_has_a_symbol_for_it(name):
    family = FAMILIES[name]()
    assert bool(family.words.dispersion_symbol) == (family.objection_to("dispersion") is None)


def test_a_subclass_does_not_pass_for_its_parent():
    class Shifted(FAMILIES["negbin"]):
        name = "shifted"

    assert (Shifted.words.noun, Shifted.words.note) == ("shifted", "The mean is μ, φ is theta.")
    assert MISTAKEN_NAMES["logistic"] == "binomial"
    assert MISTAKEN_NAMES["normal"] == "gaussian"


def test_predictors_are_found_by_name():
    inflated = Inflated(FAMILIES["negbin"]())
    assert [inflated.position(name) for name in ("mean", "theta", "zero")] == [0, 1, 2]
    assert ("mean", *inflated.parts)[inflated.own] == ("theta",)


def test_thresholds_are_no_own_parameters():
    family = ScaledOrdinal("abc", LINKS["logit"])
    assert family.intercepts == ("a|b", "b|c")
    assert family.parameters == ()
    assert family.position(family.dispersion_part) == 3


def test_a_part_is_read_through_its_own_link():
    family = Hurdle(FAMILIES["poisson"]())
    likelihood = Likelihood(family, LINKS["log"], LINKS["cloglog"])
    quantities = family.part_quantities()
    eta = np.array([0.5])
    assert likelihood.along("mean", quantities["mean"])(eta) == pytest.approx(np.exp(0.5))
    assert likelihood.along("zero", quantities["zero"])(eta) == pytest.approx(1 - np.exp(-np.exp(0.5)))


@pytest.mark.parametrize(
    ("name", "values", "trials", "classes"),
    [
        ("binomial", [0, 1], None, [0, 1]),
        ("binomial", [0, 1], np.array([1.0, 3.0]), []),
        ("quasibinomial", [0, 1], None, [0, 1]),
        ("quasibinomial", [0, 0.4], None, []),
        ("poisson", [0, 1], None, []),
    ],
)
def test_only_single_outcomes_are_classes(name, values, trials, classes):
    family = FAMILIES[name]()
    assert list(family.classes(Response(np.array(values, float), trials))) == classes
