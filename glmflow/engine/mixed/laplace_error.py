"""How far Laplace's approximation is from the integral: the next term of its series, for each effect.

For a level whose log density has the derivatives -h, f3 and f4 at its mode, that term is
f4 / 8h^2 + 5 f3^2 / 24h^3. Shun & McCullagh (1995), J. R. Statist. Soc. B 57, 749-760.
"""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.member_arrays import MemberArrays
from glmflow.engine.mixed.levels import ScalarEffect
from glmflow.engine.mixed.model import JointDensity, MixedModel
from glmflow.engine.mixed.state import SearchState
from glmflow.engine.objective import TILE_CELLS

DIFFERENCE = 1e-2  # in units, for fourth derivatives: a shorter step loses them to rounding


@dataclass(frozen=True, eq=False)
class LaplaceError(MemberArrays):
    """Every array is (members, scalar effects), and a sum over levels, with the other effects held."""

    correction: Array  # the integral less Laplace's value
    size: Array  # the same if nothing cancelled
    remainder: Array  # the order of the series' next term
    shift: Array  # roughly how far the correction would move the effect's variance, in standard errors
    edf: Array  # how many of its levels the data determine


def scalar_effects(model: MixedModel) -> list[ScalarEffect]:
    """Those of the grouping factors. A smooth's are shared by all rows, so nearly normal.

    Correlated levels have no integrals of their own.
    """
    terms = (t for t in range(len(model.structure.order)) if t not in model.correlated)
    return [ScalarEffect(t, j) for t in terms for j in range(len(model.terms[t].columns))]


def laplace_error(model: MixedModel, members: Index, state: SearchState) -> LaplaceError:
    """At the estimates of `state`, which has a row for each of `members`."""
    modes = state.modes_at(state.estimate)
    tiles = slices(len(members), TILE_CELLS // len(model.problem.y))
    return LaplaceError.join(
        [_at_modes(JointDensity(model, state.estimate[tile], members[tile]), modes[tile]) for tile in tiles]
    )


def higher_derivatives(joint: JointDensity, modes: Array) -> tuple[Array, Array, Array]:
    """The second, third and fourth of each row's weighted log density, by the mean's predictor."""
    eta = joint.etas[0] + joint.a_times(modes)
    step = DIFFERENCE * joint.model.unit
    below, second, above = (
        joint.weighted(joint.derivatives(eta + move).second[0, 0]) for move in (-step, 0, step)
    )
    return second, (above - below) / (2 * step), (above + below - 2 * second) / step**2


def _at_modes(joint: JointDensity, modes: Array) -> LaplaceError:
    second, third, fourth = higher_derivatives(joint, modes)
    columns = []
    for term, effect in scalar_effects(joint.model):
        a = joint.loadings[term][:, effect]
        grouping = joint.terms[term].grouping
        h = 1 - grouping.sum(second * a**2)
        f3 = grouping.sum(third * a**3)
        f4 = grouping.sum(fourth * a**4)
        of_kurtosis = f4 / (8 * h**2)
        of_skew = 5 * f3**2 / (24 * h**3)
        size = np.abs(of_kurtosis) + np.abs(of_skew)
        reliability = np.abs(1 - 1 / h)
        by_log_sd = np.sum((4 * np.abs(of_kurtosis) + 6 * np.abs(of_skew)) / h, axis=1)
        information = 2 * np.vecdot(reliability, reliability) + np.finfo(float).tiny
        columns.append(
            [
                np.sum(of_kurtosis + of_skew, axis=1),
                size.sum(axis=1),
                np.vecdot(size, size),
                by_log_sd / np.sqrt(information),
                reliability.sum(axis=1),
            ]
        )
    return LaplaceError(*np.transpose(columns, (1, 2, 0)))


def worst_effect(error: LaplaceError) -> Index:
    """The effect that most needs quadrature: as a rule, that of the factor with the fewest rows a level."""
    return np.asarray(np.argmax(np.nan_to_num(error.size), axis=1))


def of_effect(by_effect: Array, chosen: Index) -> Array:
    """Each member's entry of one of `LaplaceError`'s arrays, for its `chosen` effect."""
    return np.asarray(by_effect[np.arange(len(chosen)), chosen])
