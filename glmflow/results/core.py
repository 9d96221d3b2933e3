"""The tables that every analysis has, made at once for all its studies."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from glmflow.candidates.shards import twin_runs
from glmflow.errors import GlmflowError
from glmflow.inference.coefficients import coefficients_table
from glmflow.inference.fit_table import fit_table
from glmflow.inference.nested_tests import nested_tests_table
from glmflow.model.study import Study, Tables
from glmflow.results.averages import averaging_tables
from glmflow.results.descriptions import (
    baselines_table,
    models_table,
    names_table,
    redundant_terms_table,
    rows_tables,
    sets_table,
)
from glmflow.results.file_names import CORE_TABLES
from glmflow.results.objections import objections_table
from glmflow.results.privacy import without_paths
from glmflow.results.rankings import ranking_table, selection_table
from glmflow.selection.stack import CASE, Cells, Stack
from glmflow.spec.grids import ModelSpec

PUBLISHED = (*CORE_TABLES, "averaged", "importance", "variables", "steps")
MAY_BE_EMPTY = {"ranking": ("set", "rank", "n", "sample_size"), "selection": ("set",)}  # whole numbers


def core_tables(studies: Sequence[Study]) -> Tables:
    """Each row's case is its study's place among `studies`."""
    pieces: dict[str, list[pa.Table]] = defaultdict(list)
    for twins in twin_runs([study.comparison for study in studies]):
        for name, cells in _of_twins(studies[twins.start : twins.stop]).items():
            pieces[name].append(pa.table(cells | {CASE: np.asarray(cells[CASE]) + twins.start}))
    frames = {name: _frame(own, MAY_BE_EMPTY.get(name, ())) for name, own in pieces.items()}
    return Tables({name: frames.pop(name) for name in PUBLISHED if name in frames}, frames)


def _of_twins(studies: Sequence[Study]) -> dict[str, Cells]:
    stack = Stack([study.ranking for study in studies])
    first = studies[0]
    ranking = ranking_table(stack, studies)
    numbers = stack.numbered(study.tabled for study in studies)
    pairs = stack.numbered(np.array(study.pairs, dtype=np.intp).reshape(-1, 2) for study in studies)
    return {
        "ranking": ranking,
        "selection": selection_table(stack, ranking, numbers),
        "tests": nested_tests_table(stack, studies, pairs),
        "coefficients": coefficients_table(stack, numbers, first.spec.confidence),
        "fit": fit_table(stack, numbers),
        "sets": sets_table(stack),
        "models": models_table(stack, studies, numbers),
        "names": names_table(stack),
        "objections": objections_table(studies),
        "redundant_terms": redundant_terms_table(stack),
        "baselines": baselines_table(studies),
        **rows_tables(stack.comparison.sample, len(studies), first.spec),
        **averaging_tables(stack, studies),
        **_search_tables(first),
    }


def _search_tables(study: Study) -> dict[str, Cells]:
    if study.comparison.searched is None:
        return {}
    from glmflow.results.searches import search_tables

    return search_tables(study, study.comparison.searched)


def _frame(pieces: Sequence[pa.Table], whole_numbers: Sequence[str]) -> pd.DataFrame:
    table = pa.concat_tables(pieces, promote_options="permissive")
    # Only a column of text is ever without a value, and so without a type.
    schema = pa.schema(
        field.with_type(pa.large_string()) if pa.types.is_null(field.type) else field
        for field in table.schema
    )
    frame: pd.DataFrame = table.cast(schema).to_pandas(use_threads=False)
    for name in whole_numbers:
        frame[name] = frame[name].astype("Int64")
    return frame


def refused_tables(refused: Sequence[tuple[ModelSpec, GlmflowError]]) -> Tables:
    """Rows of the ranking, in no set, for the models that one case's rows rule out."""
    rows = [
        (
            model.name,
            model.formula,
            model.family,
            "failed",
            " ".join(without_paths(fault.brief()) for fault in error.faults[:2]),
        )
        for model, error in refused
    ]
    return Tables(
        {"ranking": pd.DataFrame(rows, columns=["model", "formula", "family", "status", "note"], dtype="str")}
        if rows
        else {}
    )
