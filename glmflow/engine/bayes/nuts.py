"""Draws by nutpie's No-U-Turn sampler."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.bayes.diagnostics import RANKABLE
from glmflow.engine.bayes.whitening import Whitening

# Acceptance rates to aim at, each with the share of divergent draws past which the next is tried.
ATTEMPTS = ((0.8, 0), (0.95, RANKABLE.divergent_share), (0.99, 1))
START_RANGE = 2  # posterior standard deviations either side of the mode


class Settings(NamedTuple):
    chains: int
    draws: int
    warmup: int


class Chains(NamedTuple):
    """`vectors` is (chains * draws, variables), one chain after another."""

    vectors: Array
    diverging: Mask
    acceptance: float


def run_chains(whitening: Whitening, settings: Settings, rng: np.random.Generator) -> Chains:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ 0.x announces its successor on import
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    size = len(whitening.centre)

    def quiet_density() -> Callable[[Array], tuple[float, Array]]:
        return np.errstate(all="ignore")(whitening.__call__)  # the sampler calls it from a thread of its own

    model = from_pyfunc(
        size,
        quiet_density,
        lambda *seeds: lambda v: {"v": v},
        [np.dtype(float)],
        [(size,)],
        ["v"],
        make_initial_point_fn=lambda seed: _start(whitening, np.random.default_rng(seed)),
    )
    for acceptance, tolerated in ATTEMPTS:
        sampler = nutpie.sample(
            model,
            chains=settings.chains,
            draws=settings.draws,
            tune=settings.warmup,
            seed=int(rng.integers(2**62)),
            cores=1,  # threads would only queue for the interpreter
            save_warmup=False,
            progress_bar=False,
            target_accept=acceptance,
            blocking=False,  # a blocking call would answer Ctrl-C with the draws so far
        )
        try:
            trace = sampler.wait()
        except BaseException:
            sampler.cancel()
            raise
        diverging = trace.sample_stats["diverging"].to_numpy().ravel()
        if diverging.mean() <= tolerated:
            break
    return Chains(whitening.vectors(trace.posterior["v"].to_numpy().reshape(-1, size)), diverging, acceptance)


def _start(whitening: Whitening, rng: np.random.Generator) -> Array:
    """Scattered more widely than the posterior, so that R-hat can tell whether the chains met."""
    v = rng.uniform(-START_RANGE, START_RANGE, len(whitening.centre))
    with np.errstate(all="ignore"):
        least = whitening(0 * v)[0] - START_RANGE**2 * len(v)
        while not whitening(v)[0] >= least:
            v /= 2
    return v
