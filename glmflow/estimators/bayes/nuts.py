"""Draws by nutpie's No-U-Turn sampler."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from contextvars import Context, copy_context
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from glmflow.arrays import Array, Mask
from glmflow.cores import processes_within_fit
from glmflow.engine.memory import keep_freed_memory
from glmflow.estimators.bayes.diagnostics import RANKABLE
from glmflow.estimators.bayes.whitening import Whitening

# Acceptance rates to aim at, each with the share of divergent draws past which the next is tried.
ATTEMPTS = ((0.8, 0), (0.95, RANKABLE.divergent_share), (0.99, 1))
START_RANGE = 2  # posterior standard deviations either side of the mode
SLOW_SECONDS = 2.0  # a chain that takes longer repays the start of another process

Chain = tuple[Array, Mask]  # its whitened draws after the warm-up, and which diverged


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
    for acceptance, tolerated in ATTEMPTS:
        chain = partial(_run_chain, whitening, settings, acceptance)
        v, diverging = map(np.concatenate, zip(*_run_all(chain, rng, settings.chains), strict=True))
        if diverging.mean() <= tolerated:
            break
    return Chains(whitening.vectors(v), diverging, acceptance)


def _run_all(chain: Callable[..., Chain], rng: np.random.Generator, count: int) -> list[Chain]:
    """If the first is slow, spare cores take the last. Each has its own seed, so its draws are the same."""
    seeds = rng.integers(2**62, size=count).tolist()
    elsewhere: list[Future[Chain]] = []
    with ExitStack() as workers:

        def share() -> None:
            if (processes := processes_within_fit(count)) > 1:
                from glmflow.processes import started

                tasks = [partial(chain, seed) for seed in seeds[ceil(count / processes) :]]
                elsewhere.extend(workers.enter_context(started(tasks, processes - 1, keep_freed_memory)))

        own = [chain(seeds[0], share)]
        own += [chain(seed) for seed in seeds[1 : count - len(elsewhere)]]
        return own + [future.result() for future in elsewhere]


@np.errstate(all="ignore")
def _run_chain(
    whitening: Whitening,
    settings: Settings,
    acceptance: float,
    seed: int,
    if_slow: Callable[[], None] = lambda: None,
) -> Chain:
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
    sampler = nutpie.sample(
        model,
        chains=1,  # nutpie's threads would only queue for the interpreter
        cores=1,
        draws=settings.draws,
        tune=settings.warmup,
        seed=seed,
        save_warmup=False,
        progress_bar=False,
        target_accept=acceptance,
        return_raw_trace=True,
        blocking=False,  # a blocking call would answer Ctrl-C with the draws so far
    )
    try:
        try:
            trace = sampler.wait(timeout=SLOW_SECONDS)
        except TimeoutError:
            if_slow()
            trace = sampler.wait()
    except BaseException:
        sampler.cancel()
        raise
    (draws,), (statistics,) = trace.get_arrow_trace()
    v = pa.array(draws.column("v"))[-settings.draws :].flatten().to_numpy()
    diverging = pa.array(statistics.column("diverging"))[-settings.draws :].to_numpy(zero_copy_only=False)
    return v.reshape(-1, size), diverging


def _on_own_thread(context: Context, whitening: Whitening) -> Callable[[Array], tuple[float, Array]]:
    """The density for the sampler's thread, which would not otherwise share numpy's error settings."""
    return lambda v: context.run(whitening, v)


def _start(whitening: Whitening, rng: np.random.Generator) -> Array:
    """Scattered more widely than the posterior, so that R-hat can tell whether the chains met."""
    v = rng.uniform(-START_RANGE, START_RANGE, len(whitening.centre))
    with np.errstate(all="ignore"):
        least = whitening(0 * v)[0] - START_RANGE**2 * len(v)
        while not whitening(v)[0] >= least:
            v /= 2
    return v
