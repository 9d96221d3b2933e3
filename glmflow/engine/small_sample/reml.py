"""Refit normal linear models by restricted maximum likelihood (Patterson & Thompson 1971)."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import chunks
from glmflow.engine.aliasing import drop_aliased
from glmflow.engine.fits import Fits
from glmflow.engine.groups import groups
from glmflow.engine.mixed.conclude import conclude
from glmflow.engine.mixed.fit import STATE_CELLS
from glmflow.engine.mixed.laplace import LAPLACE
from glmflow.engine.mixed.maximum import MarginalLikelihood
from glmflow.engine.mixed.starts import reml_state
from glmflow.engine.mixed.working import prepare
from glmflow.engine.problem import Batch, Problem


def fit_reml(problem: Problem, batch: Batch) -> Fits:
    """With roots, for members without smooths, from the maximum-likelihood estimates in `batch.start`."""
    problem = replace(problem, penalties=())
    found, places = [], []
    for members, orthogonal in groups(problem, batch, drop_aliased(problem, batch.masks)[1]):
        working = prepare(problem, batch.take(members), np.zeros((len(members), 0), bool), orthogonal)
        model = working.restricted()
        assert model.batch.start is not None
        cells = model.size * (model.structure.size + model.dense**2)
        for chunk in chunks(np.arange(len(members)), STATE_CELLS // cells):
            state = reml_state(model, chunk, model.batch.start[chunk])
            MarginalLikelihood(model, LAPLACE).maximise(chunk, state, errors=True)
            found.append(conclude(working, model, chunk, state, errors=True, roots=True))
            places.append(members[chunk])
    return Fits.join(found).take(np.argsort(np.concatenate(places)))
