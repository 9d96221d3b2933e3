"""Which rows are held out together."""

import numpy as np

from glmflow.arrays import Index
from glmflow.candidates.comparison import Comparison
from glmflow.language.factors import to_factor, without_unused
from glmflow.model.study import Study
from glmflow.spec.validation_keys import CrossValidation
from glmflow.validation.units import Units, held_out_units


def group_codes(comparison: Comparison, column: str) -> Index:
    """From 0, or -1 for a row with no group."""
    return without_unused(to_factor(comparison.sample.frame.columns[column])).codes


def dealt_units(rule: CrossValidation, comparison: Comparison) -> Units:
    """What no fold splits: a row, one of the spec's groups, or a structure's series or block."""
    if rule.group:
        codes = group_codes(comparison, rule.group)
        return Units(codes, int(codes.max()) + 1, rule.group)
    return held_out_units(comparison.blocks) or Units(np.arange(comparison.n), comparison.n)


def leaves_out_each_row(rule: CrossValidation, comparison: Comparison) -> bool:
    return rule.folds == "loo" and dealt_units(rule, comparison).name is None


def fold_count(rule: CrossValidation, comparison: Comparison) -> int:
    units = dealt_units(rule, comparison).count
    if rule.group or rule.folds == "loo":
        return units
    return int(rule.folds) if "folds" in rule.model_fields_set else min(int(rule.folds), units)


def folds_of(rule: CrossValidation, study: Study) -> Index:
    """Each row's fold."""
    units = dealt_units(rule, study.comparison)
    if rule.group or rule.folds == "loo":
        return units.codes
    return (study.rng("folds").permutation(units.count) % fold_count(rule, study.comparison))[units.codes]
