"""The `ranking` and `selection` tables, and what the report needs to know of sets and rows."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glmflow.arrays import Array, Index
from glmflow.data.sample import Sample
from glmflow.inference.estimates import coefficients_table, fit_table
from glmflow.inference.study import Study, Tables
from glmflow.language.deparse import deparse
from glmflow.selection.criteria import criterion_values
from glmflow.selection.notes import notes, statuses
from glmflow.selection.ranking import Ranking
from glmflow.selection.ratio_tests import tests_table

ROWS_LISTED = 10
SELECTION_COLUMNS = ("model", "set", "group", "response", "df", "loglik", "delta", "weight")


def ranking_tables(study: Study) -> Tables:
    ranking, numbers, confidence = study.ranking, study.tabled, study.spec.confidence
    table = ranking_table(ranking, study.extends)
    tables = {
        "ranking": table,
        "selection": selection_table(ranking, table, numbers),
        "tests": tests_table(ranking, study.case.nesting, study.pairs),
        "coefficients": coefficients_table(ranking, numbers, confidence),
        "fit": fit_table(ranking, numbers),
    }
    details = {
        "sets": sets_table(ranking),
        "models": models_table(
            ranking, numbers, np.array([model.number for model in study.detailed], dtype=np.intp)
        ),
        **rows_tables(study.comparison.sample),
    }
    return Tables(tables, details)


def ranking_table(ranking: Ranking, extends: Index) -> pd.DataFrame:
    comparison, order = ranking.comparison, ranking.order
    blocks, names = comparison.block_of(order), comparison.names(order)
    sizes = [len(one.ranked) + len(one.unranked) for one in ranking.sets]
    place = np.concatenate([np.arange(1, size + 1) for size in sizes])
    weight, loglik, df = ranking.weight[order], reported_loglik(ranking)[order], ranking.df[order]
    row_of = np.empty(len(order) + 1, np.intp)
    row_of[np.r_[order, -1]] = np.r_[np.arange(len(order)), -1]
    columns: dict[str, Any] = {
        "set": pd.array(np.repeat([one.about.number for one in ranking.sets], sizes), dtype="Int64"),
        "rank": pd.arrays.IntegerArray(place, np.isnan(weight)),
        "model": names,
        "formula": comparison.formulas(order),
        "family": pd.array([block.candidate.family.name for block in comparison.blocks], dtype="str").take(
            blocks
        ),
        "link": pd.array(
            [block.candidate.likelihood.link.name for block in comparison.blocks], dtype="str"
        ).take(blocks),
        "n": pd.array(np.full(len(order), comparison.n), dtype="Int64"),
        "df": df,
        "loglik": loglik,
    }
    for name in ("AIC", "AICc", "BIC"):
        columns[name] = criterion_values(name, loglik, ranking.parameters[order], comparison.n)
    if any(one.about.criterion.startswith("Q") for one in ranking.sets):
        c_hat = np.repeat([one.c_hat or np.nan for one in ranking.sets], sizes)
        ranked_loglik = np.where(np.isnan(weight), np.nan, ranking.loglik[order])
        columns |= {
            name: criterion_values(name, ranked_loglik, df, comparison.n, c_hat) for name in ("QAIC", "QAICc")
        }
        columns["c_hat"] = c_hat
    columns |= {
        "delta": ranking.delta[order],
        "weight": weight,
        "cum_weight": np.concatenate(
            [np.minimum(part.cumsum(), 1) for part in np.split(weight, np.cumsum(sizes)[:-1])]
        ),
        "extends": names.take(row_of[extends[order]], allow_fill=True),
        "status": _texts(statuses(ranking).take(order)),
        "note": _texts(notes(ranking).take(order)),
    }
    return pd.DataFrame(columns, copy=False)


def reported_loglik(ranking: Ranking) -> Array:
    """Empty for a quasi family, which has none, and for a fit that did not reach a maximum."""
    blocks = ranking.comparison.blocks
    quasi = np.repeat([block.candidate.family.quasi for block in blocks], [len(block) for block in blocks])
    return np.where(quasi | ~ranking.usable, np.nan, ranking.loglik)


def selection_table(ranking: Ranking, table: pd.DataFrame, numbers: Index) -> pd.DataFrame:
    """MuMIn's wide table for the candidates `numbers`, which are in the order of the ranking `table`."""
    criteria = list(dict.fromkeys(one.about.criterion for one in ranking.sets))
    rows = table[np.isin(ranking.order, numbers)].reset_index(drop=True)
    terms = {
        f"`{label}`" if label in (*SELECTION_COLUMNS, *criteria) else label: cells
        for label, cells in _term_cells(ranking, numbers).items()
    }
    own = {name: rows[name] for name in ("df", "loglik", *criteria, "delta", "weight")}
    return pd.DataFrame({"model": rows["model"], "set": rows["set"], **terms, **own})


def _term_cells(ranking: Ranking, numbers: Index) -> dict[str, Any]:
    """For each term, its coefficient in each model, or a plus where one number cannot stand for it."""
    labels: dict[object, str] = {}
    orders: dict[str, int] = {}
    cells: dict[str, Array] = {}
    marks: dict[str, list[int]] = {}
    for index, members, positions in ranking.comparison.by_block(numbers):
        block, fits = ranking.comparison.blocks[index], ranking.fits[index].take(members)
        values = np.where(
            fits.masks & ~np.isinf(fits.variances) & fits.usable[:, None], fits.coefficients, np.nan
        )
        for term in block.members.terms:
            orders.setdefault(labels.setdefault(term.key, term.label), len(term.variables))
        for member, position, own in zip(members, positions, values, strict=True):
            for coded in block.layout(int(member)):
                label = coded.label if coded.term is None else labels[coded.term.key]
                if coded.has_factor or coded.smooths or len(coded.columns) > 1:
                    marks.setdefault(label, []).append(position)
                    continue
                if label not in cells:
                    cells[label] = np.full(len(numbers), np.nan)
                cells[label][position] = own[coded.columns[0]]
        for offset in block.design.offsets:
            label = f"offset({deparse(offset)})"
            orders[label] = len(numbers) + len(orders)
            marks.setdefault(label, []).extend(positions)
    plus = pd.array([None, "+"], dtype="str")
    columns = cells | {
        label: plus.take(np.isin(np.arange(len(numbers)), at).astype(int)) for label, at in marks.items()
    }
    place = {label: (order, i) for i, (label, order) in enumerate(orders.items())}
    return {label: columns[label] for label in sorted(columns, key=lambda label: place.get(label, (0, 0)))}


def sets_table(ranking: Ranking) -> pd.DataFrame:
    def name(number: int | None) -> str | None:
        return None if number is None else ranking.comparison.name_of(number)

    rows = [
        {
            "set": one.about.number,
            "response": one.about.response,
            "kind": one.about.kind,
            "criterion": one.about.criterion,
            "n": ranking.comparison.n,
            "c_hat": one.c_hat or np.nan,
            "candidates": len(one.ranked) + len(one.unranked),
            "ranked": len(one.ranked),
            "best": name(one.best),
            "global": name(one.largest),
            "null": name(one.null),
            "reason": one.about.reason,
        }
        for one in ranking.sets
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(("best", "global", "null", "reason"), "str"))


def models_table(ranking: Ranking, numbers: Index, detailed: Index) -> pd.DataFrame:
    comparison = ranking.comparison
    set_of = {index: one.about.number for one in ranking.sets for index in one.about.blocks}
    blocks = pd.DataFrame(
        {
            "set": set_of[index],
            "named": block.members.named,
            "weights": block.candidate.spec.weights,
            "left": deparse(block.candidate.left),
            "family": block.candidate.family.name,
            "link": block.candidate.likelihood.link.name,
            "method": block.method,
            "zero_inflation": block.candidate.spec.zero_inflation,
            "hurdle": block.candidate.spec.hurdle,
            "zero_link": block.candidate.zero_kind and block.candidate.spec.zero_link,
            "dispersion": block.candidate.spec.dispersion,
            "random": bool(block.random),
            "reml": block.problem.reml,
            "success": block.outcome.levels[-1] if len(block.outcome.levels) == 2 else None,
        }
        for index, block in enumerate(comparison.blocks)
    ).astype(
        dict.fromkeys(("weights", "success", "zero_inflation", "hurdle", "zero_link", "dispersion"), "str")
    )
    own = {
        "model": comparison.names(numbers),
        "formula": comparison.formulas(numbers),
        "detail": np.isin(numbers, detailed),
    }
    return pd.concat(
        [pd.DataFrame(own), blocks.take(comparison.block_of(numbers)).reset_index(drop=True)], axis=1
    )


def rows_tables(sample: Sample) -> dict[str, pd.DataFrame]:
    table, fitted = sample.dataset.table, len(sample.frame)
    counts = {
        "read": len(table),
        "filtered_out": sample.dataset.filtered_out,
        "dropped": sample.eligible - fitted,
        "fitted": fitted,
    }
    dropped = [(one.reason, one.column, len(one.rows), _first_rows(one.rows)) for one in sample.dropped]
    kinds = {"reason": "str", "column": "str", "count": "int64", "rows": "str"}
    return {
        "rows": pd.DataFrame([{"file": table.file, "sha256": table.sha256, **counts}]),
        "dropped": pd.DataFrame(dropped, columns=list(kinds)).astype(kinds),
    }


def _first_rows(rows: Index) -> str:
    return ", ".join(map(str, rows[:ROWS_LISTED])) + (", …" if len(rows) > ROWS_LISTED else "")


def _texts(array: pa.Array) -> Any:
    return pd.array(array, dtype="str")
