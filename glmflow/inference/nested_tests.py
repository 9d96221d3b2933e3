"""The `tests` table, in which a pair that differs by a term has the p-value that `terms` gives it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.reported import allows_for_variances, conventions_of
from glmflow.engine.problem import Batch
from glmflow.engine.small_sample.correction import has_working_model
from glmflow.inference.hypotheses import FTest, Hypothesis, f_test, selecting, undefined_statistic
from glmflow.model.fitted import uncertainty_of
from glmflow.model.gaps import Gap, notes_of
from glmflow.model.study import Study
from glmflow.selection.ratio_tests import LEAST_DF, tests_table
from glmflow.selection.stack import Cells, Stack

IN_SPAN = 1e-9  # of the largest singular value of the smaller model's coordinates


def nested_tests_table(stack: Stack, studies: Sequence[Study], pairs: Index) -> Cells:
    """`pairs` is (tests, 2), with numbers in the stack. A test on a boundary keeps its own mixture."""
    cells = tests_table(stack, studies[0].case.nesting, pairs)
    blocks = stack.comparison.blocks
    is_ours = np.array([allows_for_variances(block) or _tests_by_wald(block) for block in blocks])
    names = np.array(cells["test"], object)
    for row in np.flatnonzero(is_ours[stack.blocks(pairs[:, 1])] & ~cells["boundary"]):
        study = studies[stack.cases(pairs[row])[0]]
        reduced, full = stack.local(pairs[row]).tolist()
        if found := _test(study, reduced, full, cells["df"][row], cells["chisq"][row]):
            df, test = found
            cells["df"][row], cells["f"][row], cells["df_denominator"][row] = df, test.f, test.df_denominator
            cells["p_value"][row], names[row] = test.p_value, test.test
            cells["p_f"][row] = test.p_value if np.isfinite(test.f) else np.nan
    gaps = np.zeros(len(pairs), np.intp)
    for row in np.flatnonzero(np.isnan(cells["p_value"])):
        reduced, full = stack.local(pairs[row]).tolist()
        gaps[row] = _gap(studies[stack.cases(pairs[row])[0]], reduced, full, cells["df"][row])
    return cells | {"test": pd.array(names, dtype="str"), "note": pd.array(notes_of(gaps), dtype="str")}


def _gap(study: Study, reduced: int, full: int, df: float) -> Gap:
    """Why a pair has no p-value."""
    ranking = study.ranking
    if not ranking.usable[[reduced, full]].all():
        return Gap.LARGER_UNFITTED if ranking.usable[reduced] else Gap.SMALLER_UNFITTED
    if df <= LEAST_DF:
        return Gap.NO_ADDED_DF
    index, member = study.comparison.locate(full)
    return undefined_statistic(study.comparison.blocks[index], ranking.fits[index].take(np.array([member])))


def _tests_by_wald(block: Block) -> bool:
    """Beside smooths, a parametric term has no likelihood ratio: their penalties would change too."""
    return block.is_penalised and conventions_of(block).small_sample


def _test(study: Study, reduced: int, full: int, df: float, chisq: float) -> tuple[float, FTest] | None:
    ranking = study.ranking
    if not ranking.usable[[reduced, full]].all():
        return None
    (low, small_member), (high, member) = map(study.comparison.locate, (reduced, full))
    small, large = study.comparison.blocks[low], study.comparison.blocks[high]
    masks = ranking.fits[low].masks[small_member], ranking.fits[high].masks[member]
    lacks = _lacking(small, large, *masks)
    weights = _constraints(study, low, high, masks, lacks)
    if not large.is_parametric(member):
        if weights is None or not len(weights):
            return _by_ratio(study, full, Hypothesis(lacks, df, chisq, None))
        joint = study.model(full).uncertainty.joint_test(weights)
        f = joint.f if np.isfinite(joint.df_denominator) else np.nan
        return joint.df, FTest(f, joint.df_denominator, joint.p_value, "Wald")
    if weights is None or len(weights) != df or not has_working_model(large.problem):
        return _by_ratio(study, full, Hypothesis(lacks, df, chisq, None))
    model = study.model(full)
    hypothesis = Hypothesis(lacks, df, chisq, weights)
    return df, f_test(model.problem, Batch(model.fit.masks), model.uncertainty, hypothesis)


def _by_ratio(study: Study, full: int, hypothesis: Hypothesis) -> tuple[float, FTest] | None:
    """This needs no covariance, which a large dredge does not keep."""
    index, member = study.comparison.locate(full)
    block, fits = study.comparison.blocks[index], study.ranking.fits[index]
    if not allows_for_variances(block):
        return None
    larger = uncertainty_of(block, fits, member)
    return hypothesis.df, f_test(block.problem, Batch(fits.masks[[member]]), larger, hypothesis)


def _lacking(small: Block, large: Block, small_mask: Mask, large_mask: Mask) -> Mask:
    """The larger's coefficients, of its formulas, whose columns the smaller does not have."""
    lacks = np.zeros(len(large_mask), bool)
    for name, theirs in large.predictors.items():
        if theirs.design is None:
            continue
        has = np.zeros(len(theirs.design.keys), bool)
        ours = small.predictors.get(name)
        if ours is None or ours.design is None:
            has[theirs.design.intercept.columns] = True
        else:
            used = {key for key, j in ours.design.keys.items() if small_mask[ours.slots][j]}
            has[[j for key, j in theirs.design.keys.items() if key in used]] = True
        lacks[theirs.slots] = large_mask[theirs.slots] & ~has
    if large.problem.correlation and large.problem.correlation.size:
        lacks[-1] = small.correlation is not large.correlation
    return lacks


def _constraints(study: Study, low: int, high: int, masks: tuple[Mask, Mask], lacks: Mask) -> Array | None:
    """Orthonormal combinations of the larger's coefficients that are zero in the smaller.

    None unless the two differ in the parametric columns of their means alone.
    """
    small, large = study.comparison.blocks[low], study.comparison.blocks[high]
    space = study.case.nesting.space(low, high)
    others_differ = masks[0][small.mean.stop :].sum() != masks[1][large.mean.stop :].sum()
    if not large.candidate.has_coefficients("mean"):
        return None if others_differ else selecting(lacks)
    if others_differ or space.offset is not None or not large.parametric_columns[lacks[large.mean]].all():
        return None
    ours, theirs = space.small[small.spanning_columns(masks[0])], large.spanning_columns(masks[1])
    if np.isin(ours, theirs).all():
        return selecting(lacks)
    if not large.parametric_columns[theirs].all():
        return None
    factor, lengths = space.columns.factor, space.columns.lengths
    coordinates = np.linalg.lstsq(factor[:, theirs] / lengths[theirs], factor[:, ours] / lengths[ours])[0]
    axes, sizes, _ = np.linalg.svd(coordinates)
    outside = axes[:, np.sum(sizes > IN_SPAN * sizes.max()) :] * lengths[theirs, None]
    weights = np.zeros((outside.shape[1], len(lacks)))
    weights[:, theirs] = np.linalg.qr(outside)[0].T
    return np.asarray(weights * masks[1])
