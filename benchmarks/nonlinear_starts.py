"""Fit NIST's 27 nonlinear regression problems with no starting values, and count the digits that are right.

python benchmarks/nonlinear_starts.py [PROBLEM ...]
"""

import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmflow import stages
from glmflow.arrays import Array
from glmflow.engine.fits import Ending
from glmflow.engine.problem import Batch
from glmflow.spec.load import load_spec

NIST = Path(__file__).with_name("nist")
CERTIFIED = pd.read_csv(NIST / "certified.csv", index_col="problem")
CERTIFIED_DIGITS = 11


class Accuracy(NamedTuple):
    """The fewest correct digits among the estimates, and among their errors; and those of the squares."""

    ending: Ending
    estimates: float
    std_errors: float
    squares: float
    seconds: float


def correct_digits(found: Array, certified: Array) -> float:
    """By size alone, in order of size: a width's sign, or the order of like terms, is arbitrary."""
    found, certified = np.sort(np.abs(found)), np.sort(np.abs(certified))
    return float(-np.log10(max(np.max(np.abs(found - certified) / certified), 10.0**-CERTIFIED_DIGITS)))


def accuracy(name: str) -> Accuracy:
    certified = CERTIFIED.loc[name]
    formula = str(certified["formula"])
    model = {"formula": formula, "parameters": dict.fromkeys(re.findall(r"b\d", formula), "~ 1")}
    data = {"path": str(NIST / "data.csv"), "filter": f'problem == "{name}"'}
    spec = load_spec({"data": data, "models": {name: model}})
    block = stages.plan(spec, stages.read_inputs(spec)).cases[0].comparison.blocks[0]  # type: ignore[union-attr]
    began = time.process_time()
    fit = block.solve(Batch(block.masks(np.arange(1))))
    seconds = time.process_time() - began
    slots = block.reported(0)[2]
    residuals = block.problem.y.values - block.problem.mean.at(fit.coefficients[0])
    estimates, std_errors = (
        np.array(str(certified[key]).split(), float) for key in ("estimates", "std_errors")
    )
    return Accuracy(
        ending=Ending(fit.endings[0]),
        estimates=correct_digits(fit.coefficients[0, slots], estimates),
        std_errors=correct_digits(np.sqrt(fit.variances[0, slots]), std_errors),
        squares=correct_digits(residuals[None] @ residuals, np.array([certified["residual_squares"]])),
        seconds=seconds,
    )


def main(names: list[str]) -> None:
    print("| Problem | NIST's difficulty | Ending | Estimates | Standard errors | Sum of squares | Seconds |")
    print("| --- | --- | --- | ---: | ---: | ---: | ---: |")
    for name in names or CERTIFIED.index:
        ending, *digits, seconds = accuracy(name)
        cells = [name, CERTIFIED["difficulty"][name], ending.name.lower(), *(f"{own:.1f}" for own in digits)]
        print(f"| {' | '.join(cells)} | {seconds:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
