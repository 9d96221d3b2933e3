"""Choose the smoothness of a model with many rows, in a few passes over them.

With many rows the weights W hardly change as the smoothness does. So the search runs on a local expansion,
which is moved to each maximum in turn until it stays there. Unlike the performance iteration of Wood, Goude
& Shaw (2015), J. R. Statist. Soc. C 64, 139-155, the expansion keeps the slope of log det(H), and so ends
at the maximum of the same restricted likelihood as a search that passes over the rows at every step.
"""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Index, Mask, some_rows
from glmflow.engine.fits import Fits
from glmflow.engine.gam.conclude import conclude_smooth
from glmflow.engine.gam.penalised import PenalisedObjective
from glmflow.engine.gam.search import maximise_reml
from glmflow.engine.gam.start import reml_from, rough_fit
from glmflow.engine.linalg import inverse_root
from glmflow.engine.objective import Derive, SecondOrder

LEAST_ROWS = 20_000  # with fewer, a pass costs less than the searches that would save it
ROWS_FOR_EACH_COLUMN = 300  # in the sample that gives the start
MOST_ROUNDS = 8
PROBED_ROWS = 256

# Changes in a linear predictor, in the row where they are greatest, and in the likelihood's unit.
SETTLED = 3e-3  # a move within which the expansion holds: its error is of the second order
NEAR = 0.1  # a move that leaves the slope of log det(H), which is small anyway, as it was
STEADY = 0.05  # a standard error under which W is as good as fixed, even for the Hessian of the criterion


class LocalObjective(PenalisedObjective):
    """`whole`, with a quadratic log-likelihood, and a linear effect of W on log det(H), about a centre."""

    def __init__(self, whole: PenalisedObjective, centre: Array) -> None:
        vars(self).update(vars(whole))
        self.whole = whole
        self.precisions = whole.precisions.copy()
        self.score = np.zeros(centre.shape)
        self.move_to(centre)

    def move_to(self, centre: Array) -> None:
        self.centre = centre
        self.at_centre = self.whole.unpenalised(centre, np.arange(len(centre)))

    def unpenalised(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        value, gradient, information = (part[members] for part in self.at_centre)
        shift = x - self.centre[members]
        fall = np.matvec(information, shift)
        return SecondOrder(value + np.vecdot(shift, gradient - fall / 2), gradient - fall, information)

    def in_full(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        is_held = derive is None or self._curves_alike(derive)
        return (self if is_held else self.whole).unpenalised(x, members, derive)

    def _curves_alike(self, derive: Derive) -> bool:
        """Whether it gives the observed information, as the expected one does under a canonical link."""
        problem, rows = self.problem, slice(PROBED_ROWS)
        y, etas = problem.y.take(rows), problem.etas(self.centre[:1], rows)
        ours, theirs = problem.likelihood.derivatives(y, *etas).second, derive(y, *etas).second
        return len(ours) == 1 and np.allclose(ours[0, 0], theirs[0, 0], rtol=1e-10, atol=0)

    def log_det_score(self, x: Array, members: Index, roots: Array, information: Array) -> Array:
        return np.asarray(self.score[members])

    def log_det_change(self, x: Array, members: Index) -> Array | float:
        return np.asarray(np.vecdot(self.score[members], x - self.centre[members]))

    def find_score(self) -> Array:
        """Take the slope of log det(H) at the centre. Returns each member's greatest standard error."""
        everyone, mean = np.arange(len(self.centre)), self.mean
        information = self.penalise(self.at_centre, self.centre, everyone).negative_hessian[:, mean, mean]
        roots = inverse_root(information, self.batch.masks[:, mean])[0]
        self.score, variances = self.whole.log_det_sums(self.centre, everyone, roots)
        return np.sqrt(variances) / self.unit

    def distance(self, x: Array) -> float:
        """The most that any predictor differs between `x` and the centre."""
        shift = x - self.centre
        units = [self.unit] + [1] * (len(self.problem.predictors) - 1)
        moves = (own.columns.times(shift[:, own.slots]) for own in self.problem.predictors)
        return float(np.max([np.abs(move).max() / unit for move, unit in zip(moves, units, strict=True)]))


def has_many_rows(objective: PenalisedObjective, separated: Mask) -> bool:
    """A linear model needs just one pass anyway, and a likelihood with several maxima a wider search."""
    problem = objective.problem
    least = max(LEAST_ROWS, 2 * ROWS_FOR_EACH_COLUMN * problem.size)
    is_regular = problem.likelihood.unimodal and not (problem.likelihood.side or separated.any())
    return len(problem.y) >= least and is_regular and not problem.is_least_squares


def fit_many_rows(objective: PenalisedObjective, shapes: Array) -> Fits | None:
    """Takes what `starting_reml` does. None if the expansion does not settle."""
    local = LocalObjective(objective, _start_from_sample(objective, shapes))
    reml = reml_from(local, shapes, np.zeros(len(local.centre), bool), local.centre)
    everyone = np.arange(len(local.centre))
    errors = None
    for _ in range(MOST_ROUNDS):
        optimum = maximise_reml(reml)
        x = reml.at(optimum.x, everyone).x
        if not (optimum.converged.all() and np.isfinite(distance := local.distance(x))):
            return None
        if errors is not None and distance < SETTLED:
            break
        local.move_to(x)
        if errors is None or distance > NEAR:
            errors = local.find_score()
        reml.start = optimum.x
    else:
        return None
    if not (errors < STEADY).all():
        # The maximum is near, but some rows' weights are too unsure to be held.
        objective.batch, objective.precisions = local.batch, local.precisions
        reml.objective, reml.start = objective, optimum.x
        optimum = maximise_reml(reml)
    return conclude_smooth(reml, optimum)


def _start_from_sample(objective: PenalisedObjective, shapes: Array) -> Array:
    problem, batch = objective.problem, objective.batch
    count = max(LEAST_ROWS // 2, ROWS_FOR_EACH_COLUMN * problem.size)
    rows = some_rows(len(problem.y), count, np.random.default_rng(0))
    by_row = {name: getattr(batch, name) for name in ("weights", "responses", "precisions")}
    own = replace(batch, **{name: values[:, rows] for name, values in by_row.items() if values is not None})
    return rough_fit(PenalisedObjective(problem.take(rows), own), shapes, np.zeros(len(batch), bool))
