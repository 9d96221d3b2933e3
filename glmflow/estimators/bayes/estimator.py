"""Sampling the posteriors of a block's members."""

import zlib
from collections.abc import Hashable, Iterator, Sequence
from importlib.util import find_spec

import numpy as np

from glmflow.arrays import Mask
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch
from glmflow.errors import refusal
from glmflow.estimators.base import Complaint, Estimator, Fittable
from glmflow.estimators.bayes.fit import sample
from glmflow.estimators.bayes.given_priors import check_names, priors_of
from glmflow.estimators.bayes.notes import sampling_note
from glmflow.estimators.bayes.nuts import Settings
from glmflow.families.base import Family
from glmflow.spec.grids import ModelSpec

MOST_CANDIDATES = 256
MOST_KEPT_VALUES = 250_000_000  # 2 GB
MOST_CORRELATED = 2000  # levels, whose correlations the sampler holds as one dense matrix
LEAST_SECONDS = 2  # of sampling one model


def check_priors(blocks: Sequence[Fittable]) -> None:
    """Refuses all that would stop the Bayesian `blocks` of one comparison from being sampled."""
    if not blocks:
        return
    model = blocks[0].candidate.spec
    if find_spec("nutpie") is None or find_spec("arviz_stats") is None:
        cause = "`method: bayes` needs a sampler that is not installed."
        raise refusal(cause, 'Run `pip install "glmflow[bayes]"`.', model.place_of("method"))
    if (count := sum(map(len, blocks))) > MOST_CANDIDATES:
        cause = f"{count:,} candidates have `method: bayes`, and the limit is {MOST_CANDIDATES}."
        mend = "Lower the dredge's `max_terms`, add terms to `fixed`, or use `method: ml`."
        raise refusal(cause, mend, max(blocks, key=len).candidate.spec.place)
    if (values := sum(map(_kept_values, blocks))) > MOST_KEPT_VALUES:
        cause = f"the draws would hold {values:,} numbers, and the limit is {MOST_KEPT_VALUES:,}."
        mend = "Lower `draws` or `chains`, or fit fewer candidates."
        raise refusal(cause, mend, max(blocks, key=_kept_values).candidate.spec.place_of("draws"))
    for block in blocks:
        if not block.masks(np.arange(len(block))).any(axis=1).all():
            cause = "a model with `method: bayes` has no parameter to sample."
            raise refusal(cause, "Give it an intercept.", block.candidate.spec.place)
        _check_structures(block)
    check_names(blocks)


def _check_structures(block: Fittable) -> None:
    for part in block.random:
        sizes = np.bincount(part.effect.correlation.blocks) if part.effect.correlation else np.zeros(0)
        if sizes @ sizes > MOST_CORRELATED**2:
            cause = (
                f"`{part.group}` costs as much as {np.sqrt(sizes @ sizes):,.0f} levels in one group, "
                f"and with `method: bayes` the limit is {MOST_CORRELATED:,}."
            )
            raise refusal(cause, "Write `method: ml`.", block.candidate.spec.place_of("method"))


def _kept_values(block: Fittable) -> int:
    model = block.candidate.spec
    problem = block.problem
    effects = sum(effect.levels * len(effect.columns) for effect in problem.random)
    return len(block) * model.chains * model.draws * (problem.size + effects)


def sample_block(block: Fittable, batch: Batch) -> Fits:
    assert batch.weights is None and batch.responses is None and batch.held is None, (
        "refits are by likelihood"
    )
    return Fits.join([_sample_member(block, mask) for mask in batch.masks])


def _sample_member(block: Fittable, mask: Mask) -> Fits:
    model = block.candidate.spec
    parameters = priors_of(block, mask)
    # The stream follows from the model's own parameters, so no shard or other candidate changes it.
    names = sorted(f"{one.part} {one.group} {one.term}" for one in parameters)
    rng = np.random.default_rng([block.context.seed, zlib.crc32(" ".join(names).encode())])
    priors = {one.slot: one.prior for one in parameters}
    return sample(block.problem, mask, priors, Settings(model.chains, model.draws, model.warmup), rng)


class Bayes(Estimator):
    name = "bayes"
    label = "Bayesian"
    phrase = "Bayesian sampling"
    limits_word = "credible"
    estimates_word = "posterior means"
    takes_parts = True
    takes_random_effects = True
    takes_priors = True
    without_nonlinear_means = "no default prior suits parameters that may mean anything"
    score = "loo"
    samples = True
    libraries = ("nutpie", "arviz-stats")

    def fit(self, block: Fittable, batch: Batch, *, roots: bool = False) -> Fits:
        return sample_block(block, batch)

    def settings(self, model: ModelSpec) -> Hashable:
        return tuple(model.priors.items()), model.chains, model.draws, model.warmup

    def seconds(self, by_likelihood: float) -> float:
        return max(by_likelihood, LEAST_SECONDS)

    def complaints_of_keys(self, model: ModelSpec, family: Family, link: str) -> Iterator[Complaint]:
        if not family.has_likelihood:
            cause = f"`method: bayes` needs a likelihood, and the {family.name} family has none."
            yield "method", cause, family.for_extra_scatter

    def check(self, blocks: Sequence[Fittable]) -> None:
        check_priors(blocks)

    def note(self, fits: Fits, member: int) -> str:
        return sampling_note(fits, member)
