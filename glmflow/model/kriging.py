"""New rows beside those that a model with `correlation` was fitted to: forecasts, and kriging."""

from dataclasses import dataclass, replace
from typing import Self

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.gls.kriging import NewResiduals, conditional_at
from glmflow.language.evaluator import Evaluator
from glmflow.language.interpreter import CONSTANTS
from glmflow.language.syntax import names_in
from glmflow.model.known_groups import KnownGroups, KnownLevels
from glmflow.model.sizes import blank_response


@dataclass(frozen=True, eq=False)
class BesideCorrelated(KnownGroups):
    """Rows that have their groups' effects. Without positions, their residuals are new."""

    levels: KnownLevels
    residuals: NewResiduals | None = None

    def take(self, rows: Index) -> Self:
        residuals = self.residuals.take(rows) if self.residuals else None
        return replace(self, levels=self.levels.take(rows), residuals=residuals)

    def is_new(self) -> list[Mask]:
        return self.levels.is_new()

    def drawn(self, fits: Fits, member: int) -> Array:
        raise NotImplementedError("Bayesian fits refuse `correlation`")

    def conditional(self, x: Array, mask: Mask) -> tuple[Array, Array]:
        return conditional_at(self.levels.block.problem, x, self.levels.effects, self.residuals)


class Kriged(BesideCorrelated):
    holds_residual = True


def beside_correlated(block: Block, evaluator: Evaluator) -> KnownGroups | None:
    assert block.correlation is not None
    levels = KnownLevels.on(block, evaluator)
    names = (name.name for variable in block.correlation.call.variables for name in names_in(variable))
    if not all(name in evaluator.frame.columns or name in CONSTANTS for name in names):
        return BesideCorrelated(levels) if block.random else None
    spread = block.parameters["sigma"].on(evaluator)
    y = blank_response(block, evaluator, typical=True)
    assert y is not None
    return Kriged(levels, NewResiduals(block.correlation.sites_on(evaluator), spread, y))
