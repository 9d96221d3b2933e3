"""Draws by nutpie's No-U-Turn sampler."""

from collections.abc import Callable
from contextvars import Context, copy_context
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from glmflow.arrays import Array, Mask
from glmflow.estimators.bayes.diagnostics import RANKABLE
from glmflow.estimators.bayes.whitening import Whitening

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
    """Samples again, with smaller steps, while too many draws diverge."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    size = len(whitening.centre)
    model = from_pyfunc(
        ndim=size,
        make_logp_fn=partial(_on_own_thread, copy_context(), whitening),
        make_expand_fn=lambda *seeds: lambda v: {"v": v},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["v"],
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
            return_raw_trace=True,
            blocking=False,  # a blocking call would answer Ctrl-C with the draws so far
        )
        try:
            draws, statistics = sampler.wait().get_arrow_trace()
        except BaseException:
            sampler.cancel()
            raise
        diverging = _kept(statistics, "diverging", settings).to_numpy()
        if diverging.mean() <= tolerated:
            break
    v = _kept(draws, "v", settings).combine_chunks().flatten().to_numpy().reshape(-1, size)
    return Chains(whitening.vectors(v), diverging, acceptance)


def _on_own_thread(context: Context, whitening: Whitening) -> Callable[[Array], tuple[float, Array]]:
    """The density for the sampler's thread, which would not otherwise share numpy's error settings."""
    return lambda v: context.run(whitening, v)


def _kept(chains: list[Any], name: str, settings: Settings) -> pa.ChunkedArray:
    """A column of the chains' records, without their warm-up."""
    return pa.chunked_array([pa.array(chain.column(name))[-settings.draws :] for chain in chains])


def _start(whitening: Whitening, rng: np.random.Generator) -> Array:
    """Scattered more widely than the posterior, so that R-hat can tell whether the chains met."""
    v = rng.uniform(-START_RANGE, START_RANGE, len(whitening.centre))
    with np.errstate(all="ignore"):
        least = whitening(0 * v)[0] - START_RANGE**2 * len(v)
        while not whitening(v)[0] >= least:
            v /= 2
    return v
