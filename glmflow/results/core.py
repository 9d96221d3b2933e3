"""The tables that every analysis has, made at once for a stack of twin studies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmflow.errors import GlmflowError
from glmflow.inference.estimates import coefficients_table, fit_table
from glmflow.inference.study import Study, Tables
from glmflow.results.averages import averaging_tables
from glmflow.results.descriptions import baselines_table, models_table, rows_tables, sets_table
from glmflow.results.privacy import without_paths
from glmflow.results.rankings import ranking_table, selection_table
from glmflow.selection.ratio_tests import tests_table
from glmflow.selection.stack import Stack
from glmflow.spec.grids import ModelSpec


def core_tables(studies: Sequence[Study]) -> Tables:
    stack, first = Stack([study.ranking for study in studies]), studies[0]
    ranking, numbers = ranking_table(stack, studies), stack.numbered(study.tabled for study in studies)
    pairs = stack.numbered(np.array(study.pairs, dtype=np.intp).reshape(-1, 2) for study in studies)
    tables = {
        "ranking": ranking,
        "selection": selection_table(stack, ranking, numbers),
        "tests": tests_table(stack, first.case.nesting, pairs),
        "coefficients": coefficients_table(stack, numbers, first.spec.confidence),
        "fit": fit_table(stack, numbers),
    }
    details = {
        "sets": sets_table(stack),
        "models": models_table(stack, studies, numbers),
        "baselines": baselines_table(studies),
        **rows_tables(stack.comparison.sample, len(studies), first.spec.by),
    }
    averages = averaging_tables(stack, studies)
    return Tables(tables | averages.tables, details | averages.details)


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
