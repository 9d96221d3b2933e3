"""The tables `averaged`, `importance` and `variables`, and what the report must say about them."""

from collections.abc import Sequence

import numpy as np

from glmflow.candidates.block import Block
from glmflow.inference.averaged_coefficients import averaged_table
from glmflow.language.deparse import deparse
from glmflow.model.study import Study
from glmflow.results.descriptions import by_column
from glmflow.selection.averaging import Averaged, Pooled
from glmflow.selection.importance import importance_table, variables_table
from glmflow.selection.stack import CASE, Cells, Stack

COLLINEAR = 0.7  # Dormann et al. (2013), Ecography 36, 27-46
OFF_CENTRE = 0.5  # standard deviations from zero
CONFIDENCE_SET = 0.95


def averaging_tables(stack: Stack, studies: Sequence[Study]) -> dict[str, Cells]:
    """With them, `averaging` counts each set's candidates, and `averaging_cautions` names risky terms."""
    averages = [(case, study, one) for case, study in enumerate(studies) for one in study.averaged]
    if not averages:
        return {}
    chosen = [study.averaged for study in studies]
    everyone = Pooled.of(stack, chosen, lambda one: np.ones_like(one.alike))
    all_alike = all(one.alike.all() for _, _, one in averages)
    alike = everyone if all_alike else Pooled.of(stack, chosen, lambda one: one.alike)
    spec = studies[0].spec
    tables = {
        "averaged": averaged_table(
            stack, alike, spec.confidence, by_partial_sd=bool(spec.average.standardise)
        ),
        "importance": importance_table(stack, everyone),
        "variables": variables_table(stack, everyone),
    }
    cautions = [
        (case, one.set, *caution)
        for case, study, one in averages
        if study.drawn
        for caution in _cautions(study, one)
    ]
    kinds = {
        CASE: "int64",
        "set": "int64",
        "kind": "string",
        "term": "string",
        "other": "string",
        "value": "double",
    }
    return tables | {
        "averaging": by_column({CASE: case, **_counts(study, one)} for case, study, one in averages),
        "averaging_cautions": by_column((dict(zip(kinds, row, strict=True)) for row in cautions), kinds),
    }


def _counts(study: Study, averaged: Averaged) -> dict[str, float]:
    weight = study.ranking.weight
    ranked = study.ranking.sets[averaged.set - 1].ranked
    listed = study.comparison.listed[averaged.numbers]
    return {
        "set": averaged.set,
        "averaged": int(listed.sum()),
        "sampled": int((~listed).sum()),
        "alike": int((averaged.alike & listed).sum()),
        "weight": weight[averaged.numbers].sum(),
        "alike_weight": weight[averaged.numbers[averaged.alike]].sum(),
        "confidence_set": min(len(ranked), int(np.searchsorted(weight[ranked].cumsum(), CONFIDENCE_SET)) + 1),
        "dredged": int(np.count_nonzero(ranked >= len(study.comparison.named))),
    }


def _cautions(study: Study, averaged: Averaged) -> list[tuple[str, str, str, float]]:
    """Terms whose coefficients change their meaning from one model to the next (Cade 2015)."""
    found: dict[tuple[str, str, str], float] = {}
    if averaged.alike.sum() > 1:
        for index, members, _ in study.comparison.by_block(averaged.numbers[averaged.alike]):
            found |= _block_cautions(study.comparison.blocks[index], members)
    allowed = "collinear" if study.spec.average.standardise else None  # partial sds are the mend for that
    return [(*key, value) for key, value in found.items() if key[0] != allowed]


def _block_cautions(block: Block, members: np.ndarray) -> dict[tuple[str, str, str], float]:
    used = [block.members.coded[j] for j in np.flatnonzero(block.members.uses(members).any(axis=0))]
    pool = block.design.columns
    found = {}
    numeric = {
        coded.term.variables[0]: int(coded.columns[0])
        for coded in used
        if coded.term
        and len(coded.term.variables) == len(coded.columns) == 1
        and coded.is_one_number
        and pool.spreads[coded.columns[0]] > 0
    }
    variables = list(numeric)
    at = list(numeric.values())
    overlaps = pool.factor[:, at].T @ pool.factor[:, at] - block.design.rows * np.outer(
        pool.means[at], pool.means[at]
    )
    r = np.clip(np.triu(overlaps / np.outer(pool.spreads[at], pool.spreads[at]), 1), -1, 1)
    for i, j in np.argwhere(np.abs(r) > COLLINEAR):
        found["collinear", deparse(variables[i]), deparse(variables[j])] = float(r[i, j])
    for term in (coded.term for coded in used if coded.term and len(coded.term.variables) > 1):
        for variable in term.variables:
            if variable in numeric:
                distance = (
                    pool.means[numeric[variable]]
                    * np.sqrt(block.design.rows)
                    / pool.spreads[numeric[variable]]
                )
                if abs(distance) > OFF_CENTRE:
                    found["uncentred", deparse(variable), term.label] = float(distance)
    return found
