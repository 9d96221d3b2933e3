"""A seeded slice of benchmarks/family_simulations.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "family_simulations.py"))


@pytest.mark.parametrize("name", SCRIPT["KINDS"])
def test_awkward_fits_converge_and_none_ends_below_a_model_nested_in_it(name):
    tally = SCRIPT["stress"](name, 3)
    assert (tally.converged, tally.below) == (tally.fits, 0)


@pytest.mark.long
def test_limits_cover_at_their_stated_rate():
    # About 900 limits, so the standard error is near 0.008.
    assert np.mean([SCRIPT["coverage"](name, 10) for name in SCRIPT["KINDS"]]) == pytest.approx(
        0.95, abs=0.025
    )
