"""Which rows are held out together."""

import numpy as np

from glmflow.arrays import Index
from glmflow.candidates.comparison import Comparison
from glmflow.language.factors import to_factor, without_unused
from glmflow.model.study import Study
from glmflow.spec.schema import CrossValidation


def group_codes(comparison: Comparison, column: str) -> Index:
    """From 0, or -1 for a row with no group."""
    return without_unused(to_factor(comparison.sample.frame.columns[column])).codes


def leaves_out_each_row(rule: CrossValidation) -> bool:
    return rule.folds == "loo"


def fold_count(rule: CrossValidation, comparison: Comparison) -> int:
    if rule.group:
        return int(group_codes(comparison, rule.group).max()) + 1
    if leaves_out_each_row(rule):
        return comparison.n
    folds = int(rule.folds)
    return folds if "folds" in rule.model_fields_set else min(folds, comparison.n)


def folds_of(rule: CrossValidation, study: Study) -> Index:
    """Each row's fold."""
    comparison = study.comparison
    if rule.group:
        return group_codes(comparison, rule.group)
    if leaves_out_each_row(rule):
        return np.arange(comparison.n)
    return study.rng("folds").permutation(comparison.n) % fold_count(rule, comparison)
