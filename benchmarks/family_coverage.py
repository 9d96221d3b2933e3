"""How often the default 95% limits of two slopes hold the truth, in studies of 30 rows.

python benchmarks/family_coverage.py [--sets 2000]
The data are those of combinations.py, drawn with numpy alone. Each study is one group of `by`.
"""

import argparse

import numpy as np
import pandas as pd
from combinations import SLOPE, STEP, Cell, predictors

import glmflow

ROWS = 30
CELLS = (
    *map(Cell, ("truncated_poisson", "truncated_negbin", "compois", "ordbeta", "weibull")),
    *(Cell(family, ("censored",)) for family in ("weibull", "lognormal", "gaussian")),
    Cell("cox"),
)


def coverage(cell: Cell, sets: int) -> tuple[float, float, float]:
    """Of a number's slope and of a factor's, and the share of studies in which both have limits."""
    rng = np.random.default_rng(list(str(cell).encode()))
    data = cell.with_response(rng, predictors(rng, sets * ROWS).assign(study=np.arange(sets * ROWS) // ROWS))
    spec = {
        "response": cell.left,
        "family": cell.family,
        "by": "study",
        "models": {"m": "~ x + f"},
        "validate": False,
    }
    table = glmflow.analyse(spec, data, jobs=1).coefficients.dropna(subset="conf_low")
    shares = []
    for term, truth in (("x", SLOPE), ("fb", STEP)):
        own: pd.DataFrame = table[table["term"] == term]
        shares.append(float(((own["conf_low"] < truth) & (truth < own["conf_high"])).mean()))
    return shares[0], shares[1], float(np.sum(table["term"] == "fb") / sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=2000)
    sets = parser.parse_args().sets
    print("| Family | Slope | Factor | With limits |\n| --- | ---: | ---: | ---: |")
    for cell in CELLS:
        name = ", ".join((f"`{cell.family}`", *cell.parts))
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in coverage(cell, sets))} |", flush=True)


if __name__ == "__main__":
    main()
