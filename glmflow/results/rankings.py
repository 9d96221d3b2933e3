"""The `ranking` table, and MuMIn's wide `selection` table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.scope import PartTerm
from glmflow.language.deparse import deparse
from glmflow.model.study import Study
from glmflow.selection.criteria import criterion_values
from glmflow.selection.notes import notes, statuses
from glmflow.selection.ranking import Ranking, scoring_columns
from glmflow.selection.stack import CASE, Cells, Stack

LAST_IN_SELECTION = ("df", "loglik", "AIC", "AICc", "BIC", "QAIC", "QAICc", "LOO", "delta", "weight")
OWN_COLUMNS = ("model", "set", *LAST_IN_SELECTION)
OTHER_PARTS = 1e6  # where their terms stand in `selection`: after any interaction of the mean


def ranking_table(stack: Stack, studies: Sequence[Study]) -> Cells:
    comparison = stack.comparison
    order = stack.numbered(ranking.order for ranking in stack.rankings)
    sets = [one for ranking in stack.rankings for one in ranking.sets]
    sizes = np.array([len(one.ranked) + len(one.unranked) for one in sets])
    blocks = stack.blocks(order)
    names = stack.names(order)
    weight = stack.gathered(lambda ranking: ranking.weight)[order]
    extends = np.concatenate([study.extends for study in studies])[order]
    row_of = np.empty(len(stack.usable), np.intp)
    row_of[order] = np.arange(len(order))
    first_of_case = order - stack.local(order)
    extended_rows = np.where(extends < 0, -1, row_of[first_of_case + extends])
    set_starts = sizes.cumsum() - sizes
    ranks = np.arange(len(order)) + 1 - np.repeat(set_starts, sizes)
    is_unranked = np.isnan(weight)
    weight[np.repeat([not one.about.has_weights for one in sets], sizes)] = np.nan
    weights_by_set = np.split(weight, set_starts[1:])
    sample_size = np.repeat([one.sample_size.total for one in sets], sizes)
    return {
        CASE: stack.cases(order),
        "set": pd.array(np.repeat([one.about.number for one in sets], sizes), dtype="Int64"),
        "rank": pd.arrays.IntegerArray(ranks, is_unranked),
        "model": names,
        "formula": formulas(stack, order),
        "family": _texts([block.family.name for block in comparison.blocks]).take(blocks),
        "link": _texts([block.candidate.likelihood.link.name for block in comparison.blocks]).take(blocks),
        "n": pd.array(np.full(len(order), comparison.n), dtype="Int64"),
        "sample_size": pd.array(sample_size, dtype="Int64"),
        **_criteria(stack, order, sample_size, np.repeat([one.c_hat or np.nan for one in sets], sizes)),
        "delta": stack.gathered(lambda ranking: ranking.delta)[order],
        "weight": weight,
        "cum_weight": np.concatenate([np.minimum(own.cumsum(), 1) for own in weights_by_set]),
        "extends": names.take(extended_rows, allow_fill=True),
        "status": _texts(pa.concat_arrays([statuses(ranking) for ranking in stack.rankings]).take(order)),
        "note": _texts(pa.concat_arrays([_notes(study) for study in studies]).take(order)),
    }


def _notes(study: Study) -> pa.Array:
    found = notes(study.ranking)
    for variable, (used, usual) in study.case.baselines.items():
        members = [block.members for block in study.comparison.blocks]
        holds = np.concatenate(
            [own.present[:, [variable in term.key for term in own.terms]].any(axis=1) for own in members]
        )
        sentence = f"The baseline of `{deparse(variable)}` is `{used}` here, and mostly `{usual}` elsewhere."
        text, space = (pa.scalar(words, pa.large_string()) for words in (sentence, " "))
        found = pc.if_else(
            holds, pc.binary_join_element_wise(found, text, space, null_handling="skip"), found
        )
    return found


def formulas(stack: Stack, numbers: Index) -> Any:
    lefts = [
        deparse(block.candidate.left) for ranking in stack.rankings for block in ranking.comparison.blocks
    ]
    left = pa.array(lefts, pa.large_string()).take(
        stack.cases(numbers) * len(stack.comparison.blocks) + stack.blocks(numbers)
    )
    right = pa.array(stack.comparison.right_sides(stack.local(numbers)), pa.large_string())
    return _texts(pc.binary_join_element_wise(left, right, pa.scalar(" ~ ", pa.large_string())))


def _criteria(stack: Stack, order: Index, n: Array, c_hat: Array) -> dict[str, Array]:
    used = {one.about.criterion for one in stack.rankings[0].sets}
    df = stack.gathered(lambda ranking: ranking.df)[order]
    loglik = stack.gathered(reported_loglik)[order]
    parameters = stack.gathered(lambda ranking: ranking.parameters)[order]
    columns = {"df": df, "loglik": loglik}
    columns |= {name: criterion_values(name, loglik, parameters, n) for name in ("AIC", "AICc", "BIC")}
    # A candidate may have too few rows though its set counts trials. Under QAICc, c_hat may be what it lacks.
    columns["AICc"][stack.gathered(lambda ranking: ranking.too_few_rows)[order] & np.isnan(c_hat)] = np.nan
    if used & {"QAIC", "QAICc"}:
        ranked = stack.gathered(_loglik_of_ranked)[order]
        columns |= {name: criterion_values(name, ranked, df, n, c_hat) for name in ("QAIC", "QAICc")}
        columns["c_hat"] = c_hat
    if any(fits.integration is not None for fits in stack.rankings[0].fits):
        errors = stack.gathered(lambda ranking: ranking.loglik_error)[order]
        columns["loglik_error"] = np.where(np.isnan(loglik), np.nan, errors)
        columns["nodes"] = stack.gathered(_nodes)[order]
    added = [scoring_columns(ranking) for ranking in stack.rankings]
    columns |= {name: np.concatenate([own[name] for own in added])[order] for name in added[0]}
    return columns


def _nodes(ranking: Ranking) -> Array:
    """Of quadrature. Empty for a candidate that has no integral to find."""
    return np.concatenate(
        [
            np.full(len(own), np.nan) if own.integration is None else own.integration.nodes
            for own in ranking.fits
        ]
    )


def _loglik_of_ranked(ranking: Ranking) -> Array:
    return np.where(np.isnan(ranking.weight), np.nan, ranking.loglik)


def reported_loglik(ranking: Ranking) -> Array:
    """Empty for a quasi family, which has none, and for a fit that is not the likelihood's maximum."""
    blocks = ranking.comparison.blocks
    has = [block.family.has_likelihood and block.estimator.maximises_likelihood for block in blocks]
    return np.where(np.repeat(has, list(map(len, blocks))) & ranking.usable, ranking.loglik, np.nan)


def selection_table(stack: Stack, table: Cells, numbers: Index) -> Cells:
    """For the candidates `numbers`, which are in the order of the ranking `table`."""
    criteria = dict.fromkeys(one.about.criterion for one in stack.rankings[0].sets)
    rows = np.flatnonzero(np.isin(stack.numbered(ranking.order for ranking in stack.rankings), numbers))
    terms = {
        f"`{label}`" if label in OWN_COLUMNS else label: cells
        for label, cells in _term_cells(stack, numbers).items()
    }
    first, last = (CASE, "model", "set"), ("df", "loglik", *criteria, "delta", "weight")
    return (
        {name: table[name].take(rows) for name in first}
        | terms
        | {name: table[name].take(rows) for name in last}
    )


def _term_cells(stack: Stack, numbers: Index) -> dict[str, Any]:
    """For each term, its coefficient in each model, or a plus where one number cannot stand for it."""
    labels: dict[object, str] = {}
    orders: dict[str, float] = {}
    cells: dict[str, Array] = {}
    marked = set()
    for block, members, fits, positions in stack.runs(numbers):
        values = np.where(
            fits.masks & ~np.isinf(fits.variances) & fits.usable[:, None], fits.coefficients, np.nan
        )
        for coded, uses in zip(block.members.coded, block.members.uses(members).T, strict=True):
            if not uses.any() or not block.estimates(coded):
                continue
            label = coded.label if coded.term is None else labels.setdefault(coded.term.key, coded.label)
            orders[label] = 0 if coded.term is None else len(coded.term.variables)
            if not coded.is_one_number:
                marked.add(label)
            column = cells.setdefault(label, np.full(len(numbers), np.nan))
            column[positions[uses]] = 1 if label in marked else values[uses, coded.columns[0]]
        for label, slot, is_one_number in _varied_in_other_parts(block):
            orders[label] = OTHER_PARTS
            if not is_one_number:
                marked.add(label)
            own = 1 if label in marked else values[:, slot]
            cells.setdefault(label, np.full(len(numbers), np.nan))[positions] = own
        for label in (f"offset({deparse(offset)})" for offset in block.design.offsets):
            orders[label] = np.inf
            marked.add(label)
            cells.setdefault(label, np.full(len(numbers), np.nan))[positions] = 1
    plus = _texts([None, "+"])
    return {
        label: plus.take((cells[label] == 1).astype(int)) if label in marked else cells[label]
        for label in sorted(cells, key=orders.__getitem__)
    }


def _varied_in_other_parts(block: Block) -> Iterator[tuple[str, int, bool]]:
    """Each such term: its label, its first coefficient, and whether that says all.

    They are those that a dredge varies, and those of a nonlinear mean's parameters.
    """
    parts = block.candidate.parts
    terms = [
        PartTerm(name, term) for name in block.candidate.parameter_formulas for term in parts[name].terms
    ]
    for one in terms if block.members.named else subsets_of(block).other_terms:
        named = block.predictors[one.part]
        coded = next(coded for coded in named.layout if coded.term == one.term)
        yield one.label, named.slots.start + int(coded.columns[0]), coded.is_one_number


def _texts(values: Any) -> Any:
    return pd.array(values, dtype="str")
