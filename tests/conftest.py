import os
from pathlib import Path

import pandas as pd
import pytest

from glmflow.report.paper import manuscript

# A run leaves out what it cannot make. Here that would hide our own bugs, in child processes too.
os.environ["GLMFLOW_STRICT"] = "1"

# These folders test numbers. They still write each manuscript, but a sharp figure in it would only cost time.
OF_NUMBERS = {"reference", "inference", "checks", "selection", "validation", "families"}
SHARP_DPI = manuscript.DPI


@pytest.hookimpl(tryfirst=True)  # before any fixture renders a report
def pytest_runtest_setup(item):
    manuscript.DPI = SHARP_DPI // 10 if item.path.parent.name in OF_NUMBERS else SHARP_DPI


@pytest.fixture(scope="session")
def dataset():
    """Reads one of the public data sets in `datasets/`."""
    return lambda name: pd.read_csv(Path(__file__).parent / "datasets" / f"{name}.csv")
