"""What random effects add to each row's linear predictor."""

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.model import FittedModel

MOST_STEPS = 200
TOLERANCE = 1e-6


class Effects:
    """The matrix A that takes independent standard normal effects to the rows."""

    def __init__(self, model: FittedModel) -> None:
        problem = model.problem
        self.model, self.rows = model, len(problem.y)
        self.columns = [
            (effect.codes, effect.levels, values)
            for effect, slots in zip(problem.random, problem.random_slots, strict=True)
            for values in effect.factor(model.x[slots]).T @ effect.columns
        ]
        self.ends = np.cumsum([levels for _, levels, _ in self.columns])

    @property
    def spread(self) -> Array:
        """The standard deviation of each row's total."""
        return np.sqrt(np.sum([values**2 for _, _, values in self.columns], axis=0))

    @property
    def estimated(self) -> Array:
        """Each row's total at the conditional modes."""
        pairs = zip(self.model.problem.random, self.model.group_effects, strict=True)
        totals = [np.einsum("qi,iq->i", effect.columns, modes[effect.codes]) for effect, (modes, _) in pairs]
        return np.asarray(np.sum(totals, axis=0))

    def error(self, weights: Array, rng: np.random.Generator) -> Array:
        """One joint draw of how far each row's true total lies from its estimate.

        Given effects that are drawn from their distribution given the data, rows are independent again
        and follow the family exactly: Waagepetersen (2006), Scandinavian Journal of Statistics 33,
        721-731. That distribution is taken as normal with precision H = I + A'WA, and H⁻¹ times noise
        of covariance H has covariance H⁻¹.
        """
        noise = self._gather(np.sqrt(weights) * rng.standard_normal(self.rows))
        return self._scatter(self._solve(weights, noise + rng.standard_normal(len(noise))))

    def _scatter(self, effects: Array) -> Array:
        pairs = zip(self.columns, np.split(effects, self.ends[:-1]), strict=True)
        return np.asarray(sum(values * own[codes] for (codes, _, values), own in pairs))

    def _gather(self, rows: Array, power: int = 1) -> Array:
        sums = [np.bincount(codes, rows * values**power, levels) for codes, levels, values in self.columns]
        return np.concatenate(sums)

    def _solve(self, weights: Array, target: Array) -> Array:
        """H⁻¹ target by conjugate gradients, which never form H and so suit any crossing of factors."""
        diagonal = 1 + self._gather(weights, power=2)
        solution, left = np.zeros(len(target)), target
        direction = left / diagonal
        size = left @ direction
        for _ in range(MOST_STEPS):
            image = direction + self._gather(weights * self._scatter(direction))
            step = size / (direction @ image)
            solution, left = solution + step * direction, left - step * image
            before, size = size, left @ (left / diagonal)
            if size < TOLERANCE * len(target):
                break
            direction = left / diagonal + size / before * direction
        return solution
