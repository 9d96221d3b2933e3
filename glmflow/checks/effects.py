"""What random effects add to each row's linear predictor, and how surely the data fix that."""

import numpy as np

from glmflow.arrays import Array
from glmflow.model.fitted import FittedModel


def estimated_totals(model: FittedModel) -> Array:
    """Each row's random effects at their conditional modes, summed."""
    pairs = zip(model.problem.random, model.group_effects, strict=True)
    totals = [np.einsum("qi,iq->i", effect.columns, modes[effect.codes]) for effect, (modes, _) in pairs]
    return np.asarray(np.sum(totals, axis=0))


def spread_of_totals(model: FittedModel) -> Array:
    """The standard deviation of that sum in new groups."""
    pairs = zip(model.problem.random, model.problem.random_slots, strict=True)
    loadings = np.vstack([effect.factor(model.x[slots]).T @ effect.columns for effect, slots in pairs])
    return np.asarray(np.linalg.norm(loadings, axis=0))


class Effects:
    """A takes standard normal effects to the rows. Given the data, their precision is H = I + A'WA."""

    def __init__(self, model: FittedModel, weights: Array) -> None:
        from glmflow.engine.mixed.modes import joint_of

        self._joint = joint_of(model.problem, model.fit)
        self._order = self._joint.layer.structure.rows
        self._back, self._weights = np.argsort(self._order), weights
        self._factor = self._joint.factorise(weights[None, self._order])

    def _through(self, rows: Array, effects: Array | float = 0) -> Array:
        """A H⁻¹ (A' rows + effects), for each of (any, rows)."""
        solved = self._factor.solve(self._joint.collect(rows[None, :, self._order]) + effects)
        return np.array([self._joint.expand(own[None])[0, self._back] for own in solved[0]])

    def error(self, rng: np.random.Generator) -> Array:
        """One joint draw of how far each row's true total lies from its estimate.

        Given effects that are drawn from their distribution given the data, rows are independent again
        and follow the family exactly: Waagepetersen (2006), Scandinavian Journal of Statistics 33,
        721-731. That distribution is taken as normal, and H⁻¹ times noise of covariance H has covariance H⁻¹.
        """
        noise = np.sqrt(self._weights) * rng.standard_normal((1, len(self._weights)))
        return np.asarray(self._through(noise, rng.standard_normal(self._joint.layer.structure.size))[0])

    def leverage(self, whitened: Array) -> Array:
        """Hat values, given X times a root of the coefficients' covariance. Agrees with `lme4`'s."""
        pairs = zip(self._factor.inverse_times_rows(), self._joint.loadings, strict=True)
        own = np.sum([(solved * loadings).sum(axis=1)[0] for solved, loadings in pairs], axis=0)[self._back]
        left = whitened - self._through(whitened * self._weights) if len(whitened) else whitened
        return np.asarray(np.minimum(self._weights * (own + np.einsum("ji,ji->i", left, left)), 1))
