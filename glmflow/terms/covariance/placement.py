"""The rows' levels under a structure: one for each time, place or species in each group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.engine.correlation import Correlation, Sites
from glmflow.engine.residual_correlation import ResidualCorrelation
from glmflow.errors import Place, refusal
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.factors import cell_label, iso_labels, to_factor, with_levels
from glmflow.language.interpreter import CONSTANTS
from glmflow.language.outcomes import FlawedFrame
from glmflow.language.structures import StructureCall
from glmflow.language.syntax import Expression, Name, names_in
from glmflow.language.values import Column, Factor, Matrix
from glmflow.terms.covariance.registry import structure_named
from glmflow.terms.covariance.structure import Setting

# Larger neighbourhoods depend less on one another, and more of them give more distinct draws.
NEIGHBOURS = 4  # levels in each, where there are enough
NEIGHBOURHOODS = (4, 16)  # the fewest and the most


@dataclass(frozen=True, eq=False)
class Placed:
    setting: Setting
    codes: Index  # each row's level
    correlation: Correlation

    @property
    def call(self) -> StructureCall:
        return self.setting.call

    @property
    def row_blocks(self) -> Index:
        """Each row's series or group."""
        return self.correlation.blocks[self.codes]

    @cached_property
    def of_residuals(self) -> ResidualCorrelation:
        return ResidualCorrelation(self.codes, self.correlation)

    @cached_property
    def neighbourhoods(self) -> Index:
        """For each level, a stretch of time, a patch of ground or a clade, by halving the largest in turn."""
        levels = self.correlation.levels
        codes = np.zeros(levels, np.intp)
        for count in range(1, int(np.clip(levels // NEIGHBOURS, *NEIGHBOURHOODS))):
            own = np.flatnonzero(codes == np.bincount(codes).argmax())
            if len(own) > 1:
                codes[own[self.correlation.halves(own)]] = count
        return np.unique(codes, return_inverse=True)[1]

    @cached_property
    def level_names(self) -> list[str]:
        """As those of `(1 | time:group)` would be."""
        rows = np.zeros(self.correlation.levels, np.intp)
        rows[self.codes] = np.arange(len(self.codes))
        labels = (_labels(self.setting.fitted, variable, rows) for variable in self.call.variables)
        return list(map(":".join, zip(*labels, strict=True)))

    def sites_on(self, evaluator: Evaluator) -> Sites:
        """Where new rows lie. They may be in groups that were not fitted."""
        coordinates = structure_named(self.call.name).coordinates(self.setting, evaluator)
        return Sites(_blocks(self.setting, evaluator), coordinates)

    def known_sites(self, evaluator: Evaluator) -> tuple[Sites, Mask]:
        """The same, and the rows of which the levels say nothing. Those are put at the first level."""
        first = self.correlation.sites.take(np.zeros(len(evaluator.frame), np.intp))
        names = (name.name for variable in self.call.variables for name in names_in(variable))
        if not all(name in evaluator.frame.columns or name in CONSTANTS for name in names):
            return first, np.ones(len(evaluator.frame), bool)
        blocks, coordinates = self.sites_on(evaluator)
        is_new = (blocks < 0) | np.isnan(coordinates).any(axis=0)
        if structure_named(self.call.name).positions_are_labels:
            is_new |= coordinates[0] < 0
        return Sites(
            np.where(is_new, first.blocks, blocks), np.where(is_new, first.coordinates, coordinates)
        ), is_new


def place(setting: Setting) -> Placed:
    call, evaluator = setting.call, setting.fitted
    structure = structure_named(call.name)
    for variable in call.variables:
        if evaluator.missing(variable).any():  # only where a check tries a structure on rows already chosen
            raise refusal(f"`{deparse(variable)}` is missing in some rows.", excerpt=variable.excerpt)
    rows = Sites(_blocks(setting, evaluator), structure.coordinates(setting, evaluator))
    order = np.lexsort([*rows.coordinates[::-1], rows.blocks])
    ordered = rows.take(order)
    is_first = np.r_[True, (np.diff(ordered.blocks) != 0) | np.diff(ordered.coordinates).any(axis=0)]
    if setting.residual and not is_first.all():
        second = int(np.argmin(is_first))
        _refuse_repeat(setting, order[second - 1 : second + 1])
    sites = ordered.take(np.flatnonzero(is_first))
    if len(sites.blocks) == sites.blocks[-1] + 1:
        whose = f"the rows of each `{call.group_label}`" if call.group else "all the rows fitted"
        cause = f"{whose} have one {structure.unit}, so `{call.label}` has nothing to correlate."
        raise refusal(cause, "Remove it, or its group if that is too fine.", excerpt=call.excerpt)
    codes = np.empty(len(order), np.intp)
    codes[order] = np.cumsum(is_first) - 1
    return Placed(setting, codes, structure.correlation(setting, sites))


def _blocks(setting: Setting, evaluator: Evaluator) -> Index:
    """Each row's combination of the groups, numbered as in the rows fitted, or -1."""
    fitted, blocks = np.zeros(len(setting.fitted.frame), np.intp), np.zeros(len(evaluator.frame), np.intp)
    for variable in setting.call.group:
        known = to_factor(_column(setting.fitted, variable))
        combinations, fitted = np.unique(fitted * len(known.levels) + known.codes, return_inverse=True)
        if evaluator is setting.fitted:
            blocks = fitted
            continue
        codes = with_levels(to_factor(_column(evaluator, variable, new=True)), known.levels).codes
        wanted = np.where((blocks < 0) | (codes < 0), -1, blocks * len(known.levels) + codes)
        blocks = np.where(np.isin(wanted, combinations), np.searchsorted(combinations, wanted), -1)
    return blocks


def _column(evaluator: Evaluator, variable: Expression, *, new: bool = False) -> Column:
    value = evaluator.unchecked(variable) if new else evaluator.value(variable)
    if isinstance(value, Matrix):
        cause = f"`{deparse(variable)}` has several columns, so it cannot group the rows."
        raise refusal(cause, "Name a column of group labels.", excerpt=variable.excerpt)
    return value


def _labels(evaluator: Evaluator, variable: Expression, rows: Index) -> list[str]:
    column, frame = _column(evaluator, variable)[rows], evaluator.frame
    if isinstance(column, Factor):
        return [column.levels[code] for code in column.codes.tolist()]
    if isinstance(variable, Name) and isinstance(frame, FlawedFrame) and variable.name in frame.dates:
        return iso_labels(column)
    return [cell_label(column, row) for row in range(len(column))]


def _refuse_repeat(setting: Setting, pair: Index) -> None:
    """Two rows at one position would have the same residual."""
    call, evaluator = setting.call, setting.fitted
    structure = structure_named(call.name)
    first, second = evaluator.frame.rows[pair].tolist()
    shared = (f"`{deparse(own)}` {_labels(evaluator, own, pair[:1])[0]}" for own in call.variables)
    rows = f"rows {first} and {second} both have" if first != second else "this row stands for several with"
    raise refusal(
        f"{rows} {' and '.join(shared)}, but under `correlation` each needs a {structure.unit} of its own.",
        f"{structure.for_repeats} To let such rows share an effect, move `{call.label}` into the formula.",
        Place(evaluator.frame.file, row=second),
        call.excerpt,
    )
