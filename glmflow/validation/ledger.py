"""Count the refits that fail and the levels that draws lack, so that neither passes in silence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmflow.arrays import Index
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.shards import Arrays
from glmflow.engine.fits import Ending, Fits
from glmflow.language.deparse import deparse
from glmflow.language.syntax import Expression
from glmflow.language.values import Factor
from glmflow.model.study import Study, Tables
from glmflow.terms.smooths.variables import is_evaluable
from glmflow.validation.pieces import can_refit, joined


class Ledger:
    def __init__(self) -> None:
        self.fits = self.separated = self.lacking_draws = 0
        self.failed: list[Index] = [np.zeros(0, np.intp)]
        self.lacking: list[Index] = []

    def note_fits(self, numbers: Index, fits: Fits) -> None:
        self.fits += len(fits)
        self.separated += int(np.count_nonzero(fits.endings == Ending.SEPARATED))
        self.failed.append(numbers[~fits.usable])

    def note_draws(self, comparison: Comparison, counts: Index) -> None:
        lacks = [np.zeros((len(counts), 0), bool)]
        for factor in _factors(comparison).values():
            order = np.argsort(factor.codes, kind="stable")
            firsts = np.searchsorted(factor.codes[order], np.arange(len(factor.levels)))
            lacks.append(np.maximum.reduceat(counts[:, order], firsts, axis=1) == 0)
        absent = np.hstack(lacks)
        self.lacking_draws += int(absent.any(axis=1).sum())
        self.lacking.append(absent.sum(axis=0))

    def arrays(self) -> Arrays:
        failed, failures = np.unique(np.concatenate(self.failed), return_counts=True)
        lacking = {"lacking": np.sum(self.lacking, axis=0)} if self.lacking else {}
        totals = np.array([self.fits, self.separated, self.lacking_draws], np.int64)
        return {"totals": totals, "failed": failed, "failures": failures} | lacking


def _factors(comparison: Comparison) -> dict[Expression, Factor]:
    """The factors among the fixed terms and the responses, with the levels that occur."""
    variables: list[Expression] = []
    for block in (block for block in comparison.blocks if can_refit(block)):
        variables += [variable for term in block.members.terms for variable in term.variables]
        variables += [variable for terms in block.candidate.parts.values() for variable in terms.variables]
        variables.append(block.candidate.left)
    evaluator = comparison.sample.evaluator
    values = {one: evaluator.value(one) for one in dict.fromkeys(variables) if is_evaluable(one)}
    return {
        one: value
        for one, value in values.items()
        if isinstance(value, Factor) and np.bincount(value.codes, minlength=len(value.levels)).all()
    }


def ledger_tables(study: Study, kind: str, parts: Sequence[Arrays], draws: int, **more: object) -> Tables:
    """Details: `refits` has a row for each kind, and `refit_troubles` one for each failing model or level."""
    fits, separated, lacking = np.sum([part["totals"] for part in parts], axis=0).tolist()
    numbers, position = np.unique(joined(parts, "failed"), return_inverse=True)
    failures = np.bincount(position, joined(parts, "failures"), len(numbers)).astype(int)
    row = {"kind": kind, "draws": draws, "fits": fits, "failed": int(failures.sum())}
    details = {"refits": pd.DataFrame([row | {"separated": separated, "lacking": lacking} | more])}
    troubles = [
        (kind, "failed", name, "", count)
        for name, count in zip(study.comparison.names(numbers), failures, strict=True)
    ]
    if lacking:
        levels = [(deparse(v), level) for v, f in _factors(study.comparison).items() for level in f.levels]
        counts = np.sum([part["lacking"] for part in parts], axis=0)
        troubles += [(kind, "lacking", *level, n) for level, n in zip(levels, counts, strict=True) if n]
    if troubles:
        details["refit_troubles"] = pd.DataFrame(
            troubles, columns=["kind", "trouble", "name", "level", "count"]
        )
    return Tables(details=details)
