"""A seeded slice of benchmarks/check_rates.py."""

import runpy
from pathlib import Path

import pytest
from scipy.stats import binom

RATES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "check_rates.py"))


@pytest.mark.long
def test_about_one_sound_report_in_twenty_at_most_is_flagged():
    reports = [RATES["flagged"](one, one.sizes[0], seed) for one in RATES["SOUND"] for seed in (1, 2, 3)]
    assert sum(map(bool, reports)) <= binom.ppf(0.95, len(reports), 0.05)


@pytest.mark.parametrize("scenario", RATES["MISFIT"], ids=lambda scenario: scenario.name)
def test_a_plain_misfit_is_caught(scenario):
    assert scenario.caught_by in RATES["flagged"](scenario, scenario.sizes[0], seed=1)


@pytest.mark.parametrize(
    "scenario", [one for one in RATES["SOUND"] if one.is_crowded], ids=lambda scenario: scenario.name
)
def test_levels_of_few_rows_are_not_taken_for_a_misfit(scenario):
    """The models are true. Fitting alone ties their residuals together, or makes some zero."""
    reports = [RATES["flagged"](scenario, 400, seed) for seed in range(1, 9)]
    assert sum(map(bool, reports)) <= binom.ppf(0.99, len(reports), 0.05)
