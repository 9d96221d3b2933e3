"""What the report needs to know of the sets, the models and the rows, beyond the published tables."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index
from glmflow.candidates.block import Block
from glmflow.data.sample import Sample
from glmflow.data.sheet_rows import SheetRows
from glmflow.language.deparse import deparse
from glmflow.language.values import is_missing
from glmflow.model.study import Study
from glmflow.results.names import name_rows, response_rows
from glmflow.results.rankings import formulas
from glmflow.results.structures import structures
from glmflow.selection.stack import CASE, Cells, Stack
from glmflow.spec.schema import Spec

ROWS_LISTED = 10


def by_column(rows: Iterable[Mapping[str, object]], kinds: Mapping[str, str] | None = None) -> Cells:
    """Rows as columns. `kinds` gives the Arrow type of each, for a table that may have no rows."""
    table = pa.Table.from_pylist(list(rows), kinds and pa.schema(kinds.items()))
    return dict(zip(table.column_names, table.columns, strict=True))


def sets_table(stack: Stack) -> Cells:
    sets = [(case, one) for case, ranking in enumerate(stack.rankings) for one in ranking.sets]
    table = by_column(
        {
            CASE: case,
            "set": one.about.number,
            "response": one.about.response,
            "kind": one.about.kind,
            "criterion": one.about.criterion,
            "n": stack.comparison.n,
            "sample_size": one.sample_size.total,
            "counted": one.sample_size.counted,
            "c_hat": one.c_hat or np.nan,
            "candidates": len(one.ranked) + len(one.unranked),
            "ranked": len(one.ranked),
            "reason": one.about.reason,
            "search": one.about.search,
        }
        for case, one in sets
    )
    roles = {
        "best": [one.best for _, one in sets],
        "global": [one.largest for _, one in sets],
        "null": [one.null for _, one in sets],
    }
    for column, holders in roles.items():
        numbers = np.array([-1 if number is None else number for number in holders])
        table[column] = stack.names(np.maximum(numbers, 0)).take(
            np.where(numbers < 0, -1, np.arange(len(sets))), allow_fill=True
        )
    return table


def models_table(stack: Stack, studies: Sequence[Study], numbers: Index) -> Cells:
    """A row of `ModelInfo` for each of the candidates `numbers`."""
    set_of = {index: one.about.number for one in stack.rankings[0].sets for index in one.about.blocks}
    blocks = by_column(
        _settings(block) | {"set": set_of[index]}
        for ranking in stack.rankings
        for index, block in enumerate(ranking.comparison.blocks)
    )
    detailed = stack.numbered(
        np.array([model.number for model in study.detailed], dtype=np.intp) for study in studies
    )
    own = {
        CASE: stack.cases(numbers),
        "model": stack.names(numbers),
        "formula": formulas(stack, numbers),
        "detail": np.isin(numbers, detailed),
        "structure": structures(stack.comparison, stack.local(numbers)),
    }
    rows = stack.cases(numbers) * len(stack.comparison.blocks) + stack.blocks(numbers)
    return own | {name: column.take(rows) for name, column in blocks.items()}


def _settings(block: Block) -> dict[str, object]:
    candidate = block.candidate
    y = block.outcome.y
    return {
        "named": block.members.named,
        "weights": candidate.spec.weights,
        "left": deparse(candidate.left),
        "family": candidate.family.name,
        "link": candidate.likelihood.link.name,
        "method": block.method,
        "zero_inflation": candidate.part_formula("zero_inflation"),
        "hurdle": candidate.part_formula("hurdle"),
        "mean_trials": block.mean_trials or 0,
        "zero_link": candidate.spec.zero_link if block.family.zero_words else None,
        "dispersion": candidate.part_formula("dispersion"),
        "reml": candidate.reml,
        "ranked_by_reml": candidate.spec.ranked_by_reml,
        "success": block.success,
        "censoring": None if y.limits is None else "right" if y.side > 0 else "left",
        "strata": ", ".join(map(deparse, candidate.terms.strata)) or None,
    }


def names_table(stack: Stack) -> Cells:
    """Twins differ only in their responses."""
    shared = name_rows(stack.comparison.blocks)
    rows = []
    for case, ranking in enumerate(stack.rankings):
        own = response_rows(ranking.comparison.blocks)
        rows += [{CASE: case, **row} for row in (*shared, *own)]
    return by_column(rows)


def baselines_table(studies: Sequence[Study]) -> Cells:
    """The factors whose coefficients, in one case of several, are against another level."""
    rows = (
        {CASE: case, "factor": deparse(variable)}
        for case, study in enumerate(studies)
        for variable in study.case.baselines
    )
    return by_column(rows, {CASE: "int64", "factor": "string"})


def redundant_terms_table(stack: Stack) -> Cells:
    """The terms for which a dredge left subsets out, as they added nothing there."""
    redundant = stack.comparison.dredged.redundant
    rows = [{"term": one.label, "is_constant": is_constant} for one, is_constant in redundant.items()]
    return by_column(
        ({CASE: case, **row} for case in range(len(stack.rankings)) for row in rows),
        {CASE: "int64", "term": "string", "is_constant": "bool"},
    )


def rows_tables(sample: Sample, cases: int, spec: Spec) -> dict[str, Cells]:
    """The same for each of `cases` twins."""
    table = sample.dataset.table
    by = spec.by
    fitted = len(sample.frame)
    ungrouped = int(is_missing(sample.dataset.frame([by], [by]).columns[by]).sum()) if by else 0
    counts = {
        "frequencies": spec.frequencies,
        "read": len(table),
        "filtered_out": sample.dataset.filtered_out,
        "grouped": len(sample.dataset.rows) - ungrouped,
        "other_groups": len(sample.dataset.rows) - sample.eligible,
        "dropped": sample.eligible - fitted,
        "fitted": fitted,
    }
    dropped = [
        {
            "reason": one.reason,
            "column": one.column,
            "count": len(one.rows),
            "rows": first_rows(np.unique(one.rows), table.sheet_rows),
        }
        for one in sample.dropped
    ]
    kinds = {CASE: "int64", "reason": "string", "column": "string", "count": "int64", "rows": "string"}
    return {
        "rows": by_column(
            {CASE: case, "file": table.file, "sha256": table.sha256, **counts} for case in range(cases)
        ),
        "dropped": by_column(({CASE: case, **row} for case in range(cases) for row in dropped), kinds),
    }


def first_rows(rows: Index, sheet: SheetRows) -> str:
    return ", ".join(sheet.numbers(rows[:ROWS_LISTED])) + (", …" if len(rows) > ROWS_LISTED else "")
