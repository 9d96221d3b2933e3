"""What the statistics hand to the files and the report."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Summary:
    """`tables` are published as CSV. `details` hold whatever else the report says or draws."""

    tables: dict[str, pd.DataFrame]
    details: dict[str, pd.DataFrame]
