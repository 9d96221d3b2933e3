"""The refits that a study needs, in pieces that any shard can make, and the tables that come of them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from glmflow.candidates.shards import Arrays
from glmflow.model.study import Study, Tables
from glmflow.validation import bootstrap, cross_validation, influence, power, ratio_bootstrap, subsamples
from glmflow.validation.pieces import Outcomes, Refit, can_refit
from glmflow.validation.refusals import check_validation
from glmflow.validation.scores import SCORES, held_out_scores

__all__ = ["Refit", "check_validation", "plan_refits", "run_refit", "validation_tables"]

# Each has `plan`, `run` and `tables`.
KINDS = {
    one.KIND: one for one in (subsamples, cross_validation, influence, bootstrap, ratio_bootstrap, power)
}


def plan_refits(study: Study, cases: int) -> list[Refit]:
    if study.spec.validation is None:
        return []
    return [piece for kind in KINDS.values() for piece in kind.plan(study, cases)]


def run_refit(study: Study, refit: Refit) -> Arrays:
    return Arrays(KINDS[refit.kind].run(study, refit))


def validation_tables(study: Study, outcomes: Outcomes) -> Tables:
    parts = [part for kind in KINDS.values() for part in kind.tables(study, outcomes)]
    parts += _by_candidate(study, outcomes)
    whole = Tables()
    for part in parts:
        whole.columns.update(part.columns)
        for frames, own in ((whole.tables, part.tables), (whole.details, part.details)):
            for name, frame in own.items():
                frames[name] = (
                    pd.concat([frames[name], frame], ignore_index=True) if name in frames else frame
                )
    return whole


def _by_candidate(study: Study, outcomes: Outcomes) -> Iterator[Tables]:
    """`validation`: the candidates of the longer tables, and any other that wins a subsample."""
    shares = subsamples.selected_shares(study, outcomes)
    scores = held_out_scores(study, outcomes)
    if shares is None and scores is None:
        return
    comparison = study.comparison
    order = study.ranking.order
    shares = np.full(len(comparison), np.nan) if shares is None else shares
    numbers = order[np.isin(order, study.tabled) | (shares[order] > 0)]
    blocks = comparison.block_of(numbers)
    sets = {index: one.about.number for one in study.ranking.sets for index in one.about.blocks}
    table = {"set": [sets[index] for index in blocks.tolist()], "model": comparison.names(numbers)}
    if scores is None:
        scores = pd.DataFrame(columns=[*SCORES, "rows_scored", "note", "kind"], dtype=float)
    held = scores.reindex(numbers)
    table |= {name: held[name].to_numpy() for name in (*SCORES, "rows_scored")}
    notes = held["note"].to_numpy(object, copy=True)
    kinds = held["kind"].to_numpy(object, copy=True, na_value="")
    unfitted = ~study.ranking.usable[numbers]
    notes[unfitted] = "Not refitted: it could not be fitted to all the rows."
    kinds[unfitted] = ""
    for index, block in enumerate(comparison.blocks):
        if not can_refit(block):
            kinds[blocks == index] = "not_refitted"
            notes[blocks == index] = f"Not refitted: it has `method: {block.method}`."
    table |= {"selected": shares[numbers], "note": pd.array(notes, dtype="str")}
    table["agreement"] = subsamples.agreements(study, outcomes)[numbers]
    validation = pd.DataFrame(table)
    noted = validation[["model"]].assign(kind=pd.array(kinds, dtype="str"))[kinds != ""]
    details = {"validation_notes": noted.reset_index(drop=True)} if len(noted) else {}
    yield Tables({"validation": validation}, details)
