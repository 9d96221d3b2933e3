"""A seeded slice of benchmarks/calibration.py, whose few data sets show only gross faults."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
SHARES = {
    "negbin_small": 0.1,
    "poisson_balanced": 0.05,
    "gamma_weights": 0.2,
    "hopeless_candidate": 0.2,
    "empty_treatment": 0.25,
    "mean_lognormal": 0.1,
    "check_slopes": 0.1,
}


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return runpy.run_path(str(BENCHMARKS / "calibration.py"))


@pytest.mark.parametrize("trial", SHARES)
def test_the_defaults_hold(script, trial):
    rates = dict(script["rates"](trial, 1, SHARES[trial], {}))
    assert {label: rate for label, rate in rates.items() if not rate.holds} == {}


def test_a_trial_can_fail(script):
    rates = dict(script["rates"]("mean_lognormal", 1, 0.1, script["AS_R"]))
    assert not rates["misses"].holds
