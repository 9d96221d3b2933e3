"""Sample one model's posterior, and judge the sample."""

from collections.abc import Mapping

import numpy as np

from glmflow.arrays import Mask
from glmflow.engine.bayes.density import Density
from glmflow.engine.bayes.diagnostics import DIAGNOSTICS, RANKABLE, Mixing, chain_diagnostics
from glmflow.engine.bayes.draws import pointwise_logliks, slot_values
from glmflow.engine.bayes.importance import leave_one_out
from glmflow.engine.bayes.nuts import Settings, run_chains
from glmflow.engine.bayes.priors import Prior
from glmflow.engine.bayes.whitening import whiten
from glmflow.engine.fit import keep_freed_memory
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.problem import Problem


def sample(
    problem: Problem, mask: Mask, priors: Mapping[int, Prior], settings: Settings, rng: np.random.Generator
) -> Fits:
    """A fit of one member, with posterior means and covariances. No likelihood is maximised, so it is NaN.

    Its extras are the `draws`, `smooth_sds` and `effect_draws`; `diverging` for each draw; `rhat`,
    `ess_bulk` and `ess_tail` for each slot that was `sampled`; `elpd` and `pareto_k` for each row; `p_loo`;
    and the `acceptance` rate that the sampler aimed at.
    """
    keep_freed_memory()
    fits = _unsampled(problem, mask, settings)
    extras = {name: array[0, ...] for name, array in fits.extras.items()}
    extras["df"][...] = len(priors)
    with np.errstate(all="ignore"):
        density = Density(problem, mask, priors)
        if (whitening := whiten(density)) is None:
            return fits
        chains = run_chains(whitening, settings, rng)
        draws = density.draws_of(chains.vectors)
        sampled = extras["sampled"]
        sampled[list(priors)] = True
        for name, values in chain_diagnostics(
            slot_values(problem, draws)[:, sampled], settings.chains
        ).items():
            extras[name][sampled] = values
        found = (*draws, *leave_one_out(pointwise_logliks(problem, draws)), *chains[1:])
    names = ("draws", "smooth_sds", "effect_draws", "elpd", "pareto_k", "p_loo", "diverging", "acceptance")
    for name, value in zip(names, found, strict=True):
        extras[name][...] = value
    x = draws.coefficients
    fits.coefficients[0], fits.variances[0] = x.mean(axis=0), x.var(axis=0, ddof=1)
    root = np.transpose(np.linalg.qr(x - fits.coefficients, mode="r")) / np.sqrt(len(x) - 1)
    assert fits.roots is not None
    fits.roots[0, :, : root.shape[1]] = root
    mixed = all(Mixing.of(extras).passes(RANKABLE)) and np.isfinite(extras["elpd"]).all()
    fits.endings[0] = Ending.CONVERGED if mixed else Ending.NOT_CONVERGED
    return fits


def _unsampled(problem: Problem, mask: Mask, settings: Settings) -> Fits:
    fits, count = Fits.blank(1, problem.size, roots=True), settings.chains * settings.draws
    fits.masks[0] = mask
    slots = problem.size + len(problem.penalised)
    shapes = {
        "draws": (count, problem.size),
        "smooth_sds": (count, len(problem.penalised)),
        "effect_draws": (count, sum(effect.levels * len(effect.columns) for effect in problem.random)),
        **dict.fromkeys(DIAGNOSTICS, (slots,)),
        **dict.fromkeys(("elpd", "pareto_k"), (len(problem.y),)),
        **dict.fromkeys(("p_loo", "acceptance", "df"), ()),
    }
    fits.extras.update({name: np.full((1, *shape), np.nan) for name, shape in shapes.items()})
    fits.extras.update(sampled=np.zeros((1, slots), bool), diverging=np.zeros((1, count), bool))
    return fits
