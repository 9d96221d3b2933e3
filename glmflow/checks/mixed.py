"""A mixed model as the checks see it: what its random effects add to each row, and how surely."""

from functools import cached_property

import numpy as np

from glmflow.arrays import Array
from glmflow.checks.fit import Fit
from glmflow.checks.leverage import mean_columns
from glmflow.checks.residuals import Residuals
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

MARGINAL_CELLS = 24_000  # draws times rows: more steady the marginal residuals, and take longer


def fit_of(study: Study, model: FittedModel) -> Fit:
    return Fit(study, model) if model.block.rows_are_independent else MixedFit(study, model)


class MixedFit(Fit):
    draws_effects = True

    @property
    def conditional(self) -> Residuals:
        pairs = zip(self.model.problem.random, self.model.group_effects, strict=True)
        return self.population.shifted(np.sum([effect.contribution(b) for effect, (b, _) in pairs], axis=0))

    @cached_property
    def independent(self) -> Residuals:
        """With one draw of the effects given the data."""
        return self.residuals.shifted(self._effects.error(self.rng("effects")))

    @cached_property
    def marginal_quantiles(self) -> Array:
        model = self.model
        pairs = zip(model.problem.random, model.problem.random_slots, strict=True)
        loadings = np.vstack([effect.loadings(model.x[slots]) for effect, slots in pairs])
        draws = int(np.clip(MARGINAL_CELLS // self.n, 6, 200))
        sd = np.linalg.norm(loadings, axis=0)
        return self.population.marginal_quantiles(sd, draws, self.rng("marginal"))

    @cached_property
    def leverage(self) -> Array:
        used = mean_columns(self.model)
        return self._effects.leverage(self.model.root[used].T @ self.model.block.design.columns.values[used])

    @cached_property
    def _effects(self) -> "EffectsGivenData":
        return EffectsGivenData(self.model, self.residuals.working_weights * self.weights)


class EffectsGivenData:
    """The spherical effects u given the data. Their precision is H = I + A'WA, where A = Z Lambda."""

    def __init__(self, model: FittedModel, weights: Array) -> None:
        from glmflow.engine.mixed.modes import joint_of

        self._joint = joint_of(model.problem, model.fit)
        self._order = self._joint.model.structure.rows
        self._back = np.argsort(self._order)
        self._weights = weights
        self._factor = self._joint.cholesky(weights[None, self._order])

    def _through(self, rows: Array, effects: Array | float = 0) -> Array:
        """A H⁻¹ (A' rows + effects), for each of (any, rows)."""
        solved = self._factor.solve(self._joint.a_transpose_times(rows[None, :, self._order]) + effects)
        return np.array([self._joint.a_times(own[None])[0, self._back] for own in solved[0]])

    def error(self, rng: np.random.Generator) -> Array:
        """One joint draw of how far each row's true total lies from its estimate.

        Given effects that are drawn from their distribution given the data, rows are independent again
        and follow the family exactly: Waagepetersen (2006), Scandinavian Journal of Statistics 33,
        721-731. That distribution is taken as normal, and H⁻¹ times noise of covariance H has covariance H⁻¹.
        """
        noise = np.sqrt(self._weights) * rng.standard_normal((1, len(self._weights)))
        return np.asarray(self._through(noise, rng.standard_normal(self._joint.model.structure.size))[0])

    def leverage(self, whitened: Array) -> Array:
        """Hat values, given X times a root of the coefficients' covariance. Agrees with `lme4`'s."""
        pairs = zip(self._factor.inverse_times_rows(), self._joint.loadings, strict=True)
        own = np.sum([(solved * loadings).sum(axis=1)[0] for solved, loadings in pairs], axis=0)[self._back]
        left = whitened - self._through(whitened * self._weights) if len(whitened) else whitened
        return np.asarray(np.minimum(self._weights * (own + np.einsum("ji,ji->i", left, left)), 1))
