"""Sample one model's posterior, and judge the sample."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from glmflow.arrays import Mask
from glmflow.engine.fits import Ending, Fits, Posterior
from glmflow.engine.memory import keep_freed_memory
from glmflow.engine.problem import Problem
from glmflow.estimators.bayes.density import Density
from glmflow.estimators.bayes.diagnostics import DIAGNOSTICS, RANKABLE, Mixing, chain_diagnostics
from glmflow.estimators.bayes.draws import pointwise_logliks, posterior_of, slot_values
from glmflow.estimators.bayes.importance import leave_one_out
from glmflow.estimators.bayes.nuts import Settings, run_chains
from glmflow.estimators.bayes.priors import Prior
from glmflow.estimators.bayes.whitening import whiten


def sample(
    problem: Problem, mask: Mask, priors: Mapping[int, Prior], settings: Settings, rng: np.random.Generator
) -> Fits:
    """A fit of one member, with posterior means and covariances. No likelihood is maximised, so it is NaN."""
    keep_freed_memory()
    fits = _unsampled(problem, mask, settings)
    posterior = posterior_of(fits)
    sampled = posterior.sampled[0]
    sampled[list(priors)] = True
    with np.errstate(all="ignore"):
        density = Density(problem, mask, priors)
        if (whitening := whiten(density)) is None:
            return fits
        chains = run_chains(whitening, settings, rng)
        draws = density.draws_of(chains.vectors)
        diagnostics = chain_diagnostics(slot_values(problem, draws)[:, sampled], settings.chains)
        for name, values in diagnostics.items():
            getattr(posterior, name)[0, sampled] = values
        left_out = leave_one_out(pointwise_logliks(problem, draws))
    posterior.draws[0] = draws.coefficients
    posterior.smooth_sds[0] = draws.smooth_sds
    posterior.effect_draws[0] = draws.effects
    posterior.elpd[0] = left_out.elpd
    posterior.pareto_k[0] = left_out.pareto_k
    posterior.p_loo[0] = left_out.p_loo
    posterior.diverging[0] = chains.diverging
    posterior.acceptance[0] = chains.acceptance
    x = draws.coefficients
    fits.coefficients[0] = x.mean(axis=0)
    fits.variances[0] = x.var(axis=0, ddof=1)
    root = np.transpose(np.linalg.qr(x - fits.coefficients, mode="r")) / np.sqrt(len(x) - 1)
    assert fits.roots is not None
    fits.roots[0, :, : root.shape[1]] = root
    mixed = all(Mixing.of(posterior, 0).passes(RANKABLE)) and np.isfinite(posterior.elpd).all()
    fits.endings[0] = Ending.CONVERGED if mixed else Ending.NOT_CONVERGED
    return fits


def _unsampled(problem: Problem, mask: Mask, settings: Settings) -> Fits:
    fits = Fits.blank(1, problem.size, roots=True)
    count = settings.chains * settings.draws
    fits.masks[0] = mask
    slots = problem.size + len(problem.penalised)
    shapes = {
        "draws": (count, problem.size),
        "smooth_sds": (count, len(problem.penalised)),
        "effect_draws": (count, sum(effect.levels * len(effect.columns) for effect in problem.random)),
        **dict.fromkeys(DIAGNOSTICS, (slots,)),
        **dict.fromkeys(("elpd", "pareto_k"), (len(problem.y),)),
        **dict.fromkeys(("p_loo", "acceptance"), ()),
    }
    blank = {name: np.full((1, *shape), np.nan) for name, shape in shapes.items()}
    posterior = Posterior(sampled=np.zeros((1, slots), bool), diverging=np.zeros((1, count), bool), **blank)
    return replace(fits, posterior=posterior)
