"""Which model's dispersion scales QAICc. The expected ones are statsmodels'."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import glmflow


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(4)
    rows = pd.DataFrame(rng.normal(size=(80, 3)), columns=["a", "b", "c"]).assign(g=list("ABCDEFGH") * 10)
    return rows.assign(y=rng.negative_binomial(6, 6 / (6 + np.exp(2 + 0.6 * rows["a"] + 0.4 * rows["b"]))))


def pearson(right, rows):
    fit = smf.glm(f"y ~ {right}", rows, family=sm.families.Poisson()).fit()
    return fit.pearson_chi2 / fit.df_resid


def c_hat(rows, **spec):
    spec = {"family": "quasipoisson", "response": "y", "validate": False, **spec}
    return glmflow.analyse(spec, rows).ranking["c_hat"].iloc[0]


def test_a_large_candidate_that_fits_badly_does_not_set_it(counts):
    found = c_hat(counts, models={"a": "~ a", "both": "~ a + b", "hopeless": "~ g"})
    assert found == pytest.approx(pearson("a + b", counts))


def test_a_contained_candidate_does_not_set_it_though_its_dispersion_is_less(counts):
    assert pearson("a + b", counts) < pearson("a + b + c", counts)
    found = c_hat(counts, models={"both": "~ a + b", "all": "~ a + b + c"})
    assert found == pytest.approx(pearson("a + b + c", counts))


def test_a_dredge_counts_as_its_global_model_even_if_that_is_no_subset(counts):
    dredge = {"formula": "~ a * b + c", "max_terms": 1}
    found = c_hat(counts, dredge=dredge, models={"both": "~ a + b"}, validate={"subsamples": 10})
    assert found == pytest.approx(pearson("a * b + c", counts))


def test_without_rows_for_the_global_model_the_widest_subsets_stand_in(counts):
    few = counts.head(10)
    found = c_hat(few, dredge={"formula": "~ a + b + c + g", "max_terms": 1})
    assert found == pytest.approx(max(1, min(pearson(term, few) for term in "abc")))
