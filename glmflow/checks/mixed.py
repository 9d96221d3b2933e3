"""A mixed model as the checks see it: what its random effects add to each row, and how surely."""

from functools import cached_property

import numpy as np

from glmflow.arrays import Array
from glmflow.checks.fit import Fit, normal_scores
from glmflow.checks.leverage import mean_columns
from glmflow.checks.residuals import Residuals
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study

MARGINAL_CELLS = 24_000  # draws times rows: more steady the marginal residuals, and take longer


def fit_of(study: Study, model: FittedModel) -> Fit:
    if model.block.correlation:
        from glmflow.checks.correlated import CorrelatedFit

        return CorrelatedFit(study, model)
    model = model.on(model.problem.tangent(model.x))
    return Fit(study, model) if model.block.rows_are_independent else MixedFit(study, model)


def has_groups(fit: Fit) -> bool:
    return any(not part.placed for part in fit.model.block.random)


class MixedFit(Fit):
    draws_effects = True

    @property
    def conditional(self) -> Residuals:
        return self.population.shifted(self._contribution([b for b, _ in self.model.group_effects]))

    def _contribution(self, effects: list[Array]) -> Array:
        pairs = zip(self.model.problem.random, effects, strict=True)
        return np.asarray(np.sum([effect.contribution(b) for effect, b in pairs], axis=0))

    @cached_property
    def _errors(self) -> list[Array]:
        return self._effects.errors(self.rng("effects"))

    @property
    def drawn_effects(self) -> list[Array]:
        """For each random effect, one (levels, effects) draw given the data."""
        return [b + error for (b, _), error in zip(self.model.group_effects, self._errors, strict=True)]

    @cached_property
    def independent(self) -> Residuals:
        """With one draw of the effects given the data."""
        return self.residuals.shifted(self._contribution(self._errors))

    @property
    def comparable_residuals(self) -> Array:
        """A structure's estimated effects would leave neighbours' residuals opposed. Drawn ones do not."""
        if not any(part.placed for part in self.model.block.random):
            return super().comparable_residuals
        drawn = self.independent.standardised * np.sqrt(self.weights)
        return drawn if drawn.any() and np.isfinite(drawn).all() else normal_scores(self.quantiles)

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
        """Agrees with `lme4`'s hat values."""
        return np.minimum(self._effects.own_leverage() + self.coefficient_leverage, 1)

    @cached_property
    def coefficient_leverage(self) -> Array:
        used = mean_columns(self.model)
        whitened = self.model.root[used].T @ self.model.problem.mean.columns.values[used]
        return self._effects.coefficient_leverage(whitened, self.model.block.is_penalised)

    @cached_property
    def _effects(self) -> "EffectsGivenData":
        return EffectsGivenData(self.model, self.residuals.working_weights * self.weights)


class EffectsGivenData:
    """The effects u given the data. Their precision is H = P + A'WA, where A = Z Lambda."""

    def __init__(self, model: FittedModel, weights: Array) -> None:
        from glmflow.engine.mixed.modes import joint_of

        self._joint = joint_of(model.problem, model.fit)
        self._order = self._joint.model.structure.rows
        self._back = np.argsort(self._order)
        self._weights = weights
        self._factor = self._joint.cholesky(weights[None, self._order])

    def _solved(self, rows: Array, effects: Array | float = 0) -> Array:
        """H⁻¹ (A' rows + effects), for each of (any, rows)."""
        totals = self._joint.a_transpose_times(rows[None, :, self._order])
        return np.asarray(self._factor.solve(totals + effects)[0])

    def errors(self, rng: np.random.Generator) -> list[Array]:
        """One joint draw of how far the true effects lie from their estimates, as each (levels, effects).

        Given effects that are drawn from their distribution given the data, rows are independent again
        and follow the family exactly: Waagepetersen (2006), Scandinavian Journal of Statistics 33,
        721-731. That distribution is taken as normal, and H⁻¹ times noise of covariance H has covariance H⁻¹.
        """
        joint = self._joint
        structure = joint.model.structure
        noise = np.sqrt(self._weights) * rng.standard_normal((1, len(self._weights)))
        of_prior = rng.standard_normal(structure.size)
        for position, precision in joint.precisions.items():
            span = structure.spans[position]
            of_prior[span] = precision.noise(of_prior[None, None, span])[0, 0]
        (u,) = self._solved(noise, of_prior)
        errors = {
            t: structure.by_level(position, joint.factors[position][0] @ joint.terms[position].part(u)).T
            for position, t in enumerate(structure.order)
        }
        return [errors[t] for t in range(len(errors))]

    def own_leverage(self) -> Array:
        """Each row's pull on its fit through its groups' effects."""
        pairs = zip(self._factor.inverse_times_rows(), self._joint.loadings, strict=True)
        own = np.sum([(solved * loadings).sum(axis=1)[0] for solved, loadings in pairs], axis=0)[self._back]
        return np.asarray(self._weights * own)

    def coefficient_leverage(self, whitened: Array, is_penalised: bool) -> Array:
        """The same through the coefficients, given X times a root of their covariance."""
        if not len(whitened):
            return np.zeros(len(self._weights))
        absorbed = [
            self._joint.a_times(u[None])[0, self._back] for u in self._solved(whitened * self._weights)
        ]
        left = whitened - absorbed
        solved = left
        if not is_penalised:  # that covariance may be widened for small samples, and only a penalty needs it
            solved = np.linalg.pinv((whitened * self._weights) @ left.T, rtol=1e-10, hermitian=True) @ left
        return np.asarray(self._weights * np.einsum("ji,ji->i", solved, left))
