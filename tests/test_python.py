"""`analyse` as a guest in someone else's program."""

import copy
import multiprocessing
import pickle
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import glmflow
from glmflow import stages
from glmflow.running.settings import own_settings

SPEC = {
    "response": "breaks",
    "family": "poisson",
    "models": {"plain": "~ tension", "mixed": "~ tension + (1 | wool)"},
    "validate": False,
}


@pytest.fixture(scope="module")
def result(dataset):
    return glmflow.analyse(SPEC, dataset("warpbreaks"))


def threads():
    return {pool["num_threads"] for pool in threadpool_info()}


def unpickled(result):
    return pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, unpickled, lambda r: unpickled(unpickled(r))]
)
def test_a_copy_has_the_tables_the_models_and_the_report(result, duplicate):
    page = result._repr_html_()
    twin = duplicate(result)
    pd.testing.assert_frame_equal(twin.ranking, result.ranking)
    assert twin.provenance == result.provenance
    assert twin.to_statsmodels("plain").llf == pytest.approx(-250.547359, abs=1e-6)  # R: logLik(glm(...))
    assert twin._repr_html_() == page


@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="the patch must be inherited"
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_analysis_of_several_shards_runs_in_a_pool(result, dataset, monkeypatch):
    monkeypatch.setattr(stages, "pack", lambda costs: [range(i, i + 1) for i in range(len(costs))])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        returned = pool.apply_async(glmflow.analyse, (SPEC, dataset("warpbreaks")), {"jobs": 2}).get(120)
    assert returned._plan.shards > 1
    pd.testing.assert_frame_equal(returned.coefficients, result.coefficients)


def test_the_callers_numerical_settings_change_nothing_and_are_kept(result, dataset):
    with threadpool_limits(2), np.errstate(all="raise"):
        before = threads()
        again = glmflow.analyse(SPEC, dataset("warpbreaks"))
        assert threads() == before
        assert np.geterr()["under"] == "raise"
    pd.testing.assert_frame_equal(again.coefficients, result.coefficients, check_exact=True)


def test_analyses_that_overlap_give_the_threads_back_when_the_last_ends():
    with threadpool_limits(2):
        before = threads()
        with ExitStack() as first, ExitStack() as second:
            first.enter_context(own_settings())
            second.enter_context(own_settings())
            first.close()
            assert threads() == {1}
        assert threads() == before
