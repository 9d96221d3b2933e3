from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def dataset():
    """Reads one of the public data sets in `datasets/`."""
    return lambda name: pd.read_csv(Path(__file__).parent / "datasets" / f"{name}.csv")
