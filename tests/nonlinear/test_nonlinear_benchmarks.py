"""Slices of benchmarks/nonlinear_starts.py and benchmarks/nonlinear_rates.py."""

import runpy
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
NIST = runpy.run_path(str(BENCHMARKS / "nonlinear_starts.py"))
RATES = runpy.run_path(str(BENCHMARKS / "nonlinear_rates.py"))


@pytest.mark.parametrize(
    "problem", [*NIST["CERTIFIED"].query("difficulty == 'higher'").index, "Gauss2", "ENSO"]
)
def test_nists_certified_values_are_found_without_a_start(problem):
    found = NIST["accuracy"](problem)
    assert found.ending.name == "CONVERGED"
    assert min(found.estimates, found.std_errors) > 3.5
    assert found.squares > 8


@pytest.mark.long
def test_limits_cover_the_truth_with_ten_individuals():
    fitted, highest, coefficients, means, _ = RATES["rates"]("10 individuals, random Asym", 20)
    assert fitted == highest == 1
    assert min(coefficients, means) > 0.85
