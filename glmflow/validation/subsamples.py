"""How often each candidate, and each term, wins on a part of the data.

De Bin, Janitza, Sauerbrei & Boulesteix (2016), Biometrics 72, 272-280, show why rows are not repeated.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.scope import PartTerm
from glmflow.candidates.shards import Arrays
from glmflow.engine.multistart import FEW_ROWS, multimodal_parts
from glmflow.model.study import Study, Tables
from glmflow.selection.ranking import RankedSet
from glmflow.validation import agreement
from glmflow.validation.choosing import choosing_seconds, contest_of
from glmflow.validation.costs import CALL_SECONDS, contest_seconds
from glmflow.validation.ledger import ledger_tables
from glmflow.validation.pieces import Outcomes, Refit, contest_width, contested, cut, joined, of_kind
from glmflow.validation.refitter import Refitter
from glmflow.validation.units import SUBSAMPLE_SHARE, units_of

KIND = "subsamples"
USUAL_DRAWS = 200
UNASKED_SECONDS = 0.4
LEAST_ROWS_EACH = 3  # in a subsample, for each parameter of the best model
UNASKED_LEAST_UNITS = 5  # fewer give too few distinct subsamples to be worth a sentence


def plan(study: Study, cases: int) -> Iterator[Refit]:
    asked = study.spec.validation
    comparison = study.comparison
    assert asked is not None
    if "validation" not in study.spec.model_fields_set:
        draws = USUAL_DRAWS if _come_cheap(study, cases) else 0
    else:
        draws = (asked.subsamples or 0) if asked.model_fields_set else USUAL_DRAWS
    if draws and contested(study):
        each = choosing_seconds(comparison)
        yield from cut(KIND, draws, each, contest_width(comparison))


def _come_cheap(study: Study, cases: int) -> bool:
    blocks = study.comparison.blocks
    spare = UNASKED_SECONDS / cases - CALL_SECONDS * len(blocks)
    return (
        spare > 0
        and study.comparison.searched is None
        and USUAL_DRAWS * contest_seconds(blocks) < spare
        and not any(_is_loosely_held(block) for block in blocks)
        and any(len(one.ranked) > 1 for one in contested(study))
        and not any(_is_cramped(study, one) for one in contested(study))
        and units_of(blocks).count >= UNASKED_LEAST_UNITS
    )


def _is_loosely_held(block: Block) -> bool:
    """Whether refits would need many starts, and often find no maximum, which no guess at a cost foresees."""
    problem = block.problem
    is_few = SUBSAMPLE_SHARE * len(problem.y) < FEW_ROWS * problem.size
    return is_few and bool(multimodal_parts(problem))


def _is_cramped(study: Study, ranked: RankedSet) -> bool:
    """Whether the criterion's penalty for so few rows, more than the data, would decide against the best."""
    n = min(study.comparison.n, ranked.sample_size.total)
    return bool(SUBSAMPLE_SHARE * n < LEAST_ROWS_EACH * study.ranking.df[ranked.ranked[0]])


def run(study: Study, piece: Refit) -> Arrays:
    units = units_of(study.comparison.blocks)
    counts = [units.subsample(study.rng(KIND, i)) for i in piece.draws]
    refitter = Refitter(study, np.array(counts), units)
    arrays = Arrays()
    winners = []
    for one in contested(study):
        contest = contest_of(refitter, one)
        winners.append(contest.decide()[0])
        arrays[f"terms{one.about.number}"] = np.array(
            [t.label for t in contest.unlisted_terms(winners[-1])], str
        )
        arrays[f"sizes{one.about.number}"] = contest.sample_sizes
        if one.about.search == "all":  # a search's list lacks most of the rivals
            early = np.flatnonzero(np.array(piece.draws) < agreement.MOST_DRAWS)
            arrays[f"rivals{one.about.number}"] = contest.logliks(early, agreement.rivals_of(study, one))
    return arrays | {"winners": np.transpose(winners)} | refitter.ledger.arrays()


def agreements(study: Study, outcomes: Outcomes) -> Array:
    """For each set's best candidate: how often a new study would rank it first. NaN for the others."""
    shares = np.full(len(study.comparison), np.nan)
    if parts := of_kind(outcomes, KIND):
        for one in contested(study):
            if one.about.search == "all" and not _is_cramped(study, one):
                shares[one.ranked[0]] = agreement.agreement(
                    study, one, joined(parts, f"rivals{one.about.number}")
                )
    return shares


def selected_shares(study: Study, outcomes: Outcomes) -> Array | None:
    """For each candidate: its share of the subsamples that have a winner. NaN if it could not take part."""
    if not (parts := of_kind(outcomes, KIND)):
        return None
    shares = np.full(len(study.comparison), np.nan)
    ranking = study.ranking
    for one, winners in zip(contested(study), joined(parts, "winners").T, strict=True):
        if len(winners := winners[winners >= 0]):
            wins = np.bincount(winners, minlength=len(shares))[one.ranked]
            too_large = _too_large(study, one, _sample_sizes(parts, one).max()) & (wins == 0)
            shares[one.ranked] = np.where(too_large, np.nan, wins / len(winners))
    return np.where(ranking.usable, shares, np.nan)


def _sample_sizes(parts: list[Arrays], ranked: RankedSet) -> Array:
    return joined(parts, f"sizes{ranked.about.number}")


def _too_large(study: Study, ranked: RankedSet, n: float) -> Mask:
    """Which of a set's candidates have no small-sample criterion at this sample size."""
    return np.asarray((study.ranking.df[ranked.ranked] + 1 >= n) & ranked.about.criterion.endswith("c"))


def tables(study: Study, outcomes: Outcomes) -> Iterator[Tables]:
    if not (parts := of_kind(outcomes, KIND)):
        return
    winners = joined(parts, "winners")
    units = units_of(study.comparison.blocks)
    yield ledger_tables(
        study,
        KIND,
        parts,
        len(winners),
        **units.facts,
        size=units.subsample_size,
        crossed=", ".join(str(other.name) for other in units.crossed),
        undecided=int((winners < 0).any(axis=1).sum()),
        too_large=sum(
            int(_too_large(study, one, _sample_sizes(parts, one).min()).sum()) for one in contested(study)
        ),
    )
    if cramped := [one.about.number for one in contested(study) if _is_cramped(study, one)]:
        yield Tables(details={"cramped_subsamples": pd.DataFrame({"set": cramped})})
    terms = [
        (one.about.number, *row)
        for one, own in zip(contested(study), winners.T, strict=True)
        for row in _term_shares(study, one, own[own >= 0], joined(parts, f"terms{one.about.number}"))
    ]
    if terms:
        yield Tables({"selected_terms": pd.DataFrame(terms, columns=["set", "term", "selected", "in_best"])})


def _term_shares(
    study: Study, ranked: RankedSet, winners: Index, unlisted: np.ndarray
) -> list[tuple[str, float, bool]]:
    """`unlisted` holds the labels of the terms of each winner that is not among the candidates."""
    comparison = study.comparison
    found = dict[object, tuple[str, float, bool]]()
    wins = np.bincount(winners, minlength=len(comparison))
    for index, members, at in comparison.by_block(ranked.ranked) if len(winners) else ():
        block = comparison.blocks[index]
        terms = [PartTerm("mean", term) for term in block.members.terms]
        terms += [] if block.members.named else subsets_of(block).other_terms
        present = block.members.present[members]
        present = np.pad(present, ((0, 0), (0, len(terms) - present.shape[1])), constant_values=True)
        for term, held in zip(terms, present.T, strict=True):
            if held.any():
                label, count, in_best = found.get(term.key, (term.label, 0, False))
                found[term.key] = label, count + wins[ranked.ranked[at[held]]].sum(), in_best or 0 in at[held]
    counts = Counter({label: count for label, count, _ in found.values()})
    counts.update(unlisted.tolist())
    in_the_best = {label for label, _, in_best in found.values() if in_best}
    return [(label, count / len(winners), label in in_the_best) for label, count in counts.most_common()]
