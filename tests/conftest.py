import os
from pathlib import Path

import pandas as pd
import pytest

# A run leaves out what it cannot make. Here that would hide our own bugs, in child processes too.
os.environ["GLMFLOW_STRICT"] = "1"


@pytest.fixture(scope="session")
def dataset():
    """Reads one of the public data sets in `datasets/`."""
    return lambda name: pd.read_csv(Path(__file__).parent / "datasets" / f"{name}.csv")
