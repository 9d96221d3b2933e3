"""Sampling the posteriors of a block's members."""

import zlib
from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from glmflow.arrays import Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch
from glmflow.errors import refusal
from glmflow.estimators.base import Estimator
from glmflow.estimators.bayes.fit import sample
from glmflow.estimators.bayes.given_priors import check_names, priors_of
from glmflow.estimators.bayes.nuts import Settings

MOST_CANDIDATES = 256
MOST_KEPT_VALUES = 250_000_000  # 2 GB


def check_priors(blocks: Sequence[Block]) -> None:
    """Refuses all that would stop the Bayesian `blocks` of one comparison from being sampled."""
    if not blocks:
        return
    model = blocks[0].candidate.spec
    if find_spec("nutpie") is None:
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
    check_names(blocks)


def _kept_values(block: Block) -> int:
    model, problem = block.candidate.spec, block.problem
    effects = sum(effect.levels * len(effect.columns) for effect in problem.random)
    return len(block) * model.chains * model.draws * (problem.size + effects)


def sample_block(block: Block, batch: Batch) -> Fits:
    assert batch.weights is None and batch.responses is None and batch.held is None, (
        "refits are by likelihood"
    )
    return Fits.join([_sample_member(block, mask) for mask in batch.masks])


def _sample_member(block: Block, mask: Mask) -> Fits:
    model, parameters = block.candidate.spec, priors_of(block, mask)
    # The stream follows from the model's own parameters, so no shard or other candidate changes it.
    names = sorted(f"{one.part} {one.group} {one.term}" for one in parameters)
    rng = np.random.default_rng([block.context.seed, zlib.crc32(" ".join(names).encode())])
    priors = {one.slot: one.prior for one in parameters}
    return sample(block.problem, mask, priors, Settings(model.chains, model.draws, model.warmup), rng)


class Bayes(Estimator):
    name = "bayes"
    score = "loo"

    def fit(self, block: Block, batch: Batch, *, roots: bool = False) -> Fits:
        return sample_block(block, batch)
