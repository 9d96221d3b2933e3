"""Count how often the default conclusions are right, beside those that R's conventions give.

    python benchmarks/calibration.py [--seed N] [--share S] [--r-share S] [TRIAL ...]

The trials are in truth/trials.py, and a TRIAL is the start of their names. The exit status is 1 if a rate
lies outside its bounds, which a right method's do on under 1 seed in 20.
"""

import argparse
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom
from truth import trials
from truth.measures import Measure, Simulation, Tables, Trial

import glmflow

TRIALS = {name: trial for name, trial in vars(trials).items() if isinstance(trial, Trial)}
AS_R = {
    "reml": False,
    "inference": "asymptotic",
    "quadrature": 1,
    "expectation": "typical",
    "sample_size": "rows",
}
TAIL = 0.0005  # the chance that a rate at the very edge of what is right falls outside its bounds
MOST_EMPTY = 0.02


class Rate(NamedTuple):
    """A measure's worst rate among the tables that it reads, and its bounds with Monte-Carlo error."""

    value: float
    low: float
    high: float

    @property
    def holds(self) -> bool:
        return self.low <= self.value <= self.high


def analysed(simulation: Simulation, sets: list[pd.DataFrame], keys: Mapping[str, object]) -> Tables:
    """The tables of all the data sets, which the column `group` tells apart."""
    spec = {**simulation.spec, **keys, "validate": False}
    with tempfile.TemporaryDirectory() as folder:
        if simulation.new_rows is not None:
            spec["predict"] = Path(folder, "new.csv")
            simulation.new_rows.to_csv(spec["predict"], index=False)
        if simulation.together:
            return glmflow.analyse(spec | {"by": "group"}, stacked(sets), jobs=1).tables
        results = [glmflow.analyse(spec, data, jobs=1).tables for data in sets]
    names = {name for tables in results for name in tables}
    return {name: stacked([tables.get(name, pd.DataFrame()) for tables in results]) for name in names}


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame.assign(group=k) for k, frame in enumerate(frames)], ignore_index=True)


def rate_of(measure: Measure, tables: Tables, sets: int) -> Rate:
    """NaN if a table's cells are empty in more than a few of the data sets."""
    happened = [event.read(tables) for event in measure.events.values()]
    rates = np.array([own.mean() if len(own) >= (1 - MOST_EMPTY) * sets else np.nan for own in happened])
    low = binom.ppf(TAIL, sets, measure.low) / sets
    high = binom.isf(TAIL, sets, measure.high) / sets
    return Rate(rates.min() if rates.min() < low or measure.high == 1 else rates.max(), low, high)


def rates(name: str, seed: int, share: float, keys: Mapping[str, object]) -> Iterator[tuple[str, Rate]]:
    """Each measure of a trial, on a `share` of its data sets."""
    for index, simulation in enumerate(TRIALS[name].simulations()):
        rng = np.random.default_rng([seed, zlib.crc32(name.encode()), index])
        sets = [simulation.draw(rng) for _ in range(round(share * simulation.sets))]
        tables = analysed(simulation, sets, keys)
        for label, measure in simulation.measures.items():
            yield label, rate_of(measure, tables, len(sets))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("starts", nargs="*", metavar="TRIAL")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--share", type=float, default=1, help="of each trial's data sets")
    parser.add_argument("--r-share", type=float, default=0.25, help="the same under R's conventions")
    options = parser.parse_args()
    all_hold = True
    print("| Trial | Measure | Default | Bounds | R's conventions |\n| --- | --- | ---: | ---: | ---: |")
    for name in (name for name in TRIALS if name.startswith(tuple(options.starts) or "")):
        as_r = dict(rates(name, options.seed, options.r_share, AS_R))
        for label, rate in rates(name, options.seed, options.share, {}):
            all_hold &= rate.holds
            ours = f"{rate.value:.1%}" + ("" if rate.holds else " (outside)")
            bounds = f"{rate.low:.1%} to {rate.high:.1%}"
            theirs = "no test" if np.isnan(as_r[label].value) else f"{as_r[label].value:.0%}"
            print(f"| `{name}` | {label} | {ours} | {bounds} | {theirs} |", flush=True)
    raise SystemExit(0 if all_hold else 1)


if __name__ == "__main__":
    main()
