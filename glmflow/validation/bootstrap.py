"""Limits for the effects that allow for the choice of model: choose again in every resample.

Buckland, Burnham & Augustin (1997), Biometrics 53, 603-618.
"""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.shards import Arrays
from glmflow.inference.averaged_coefficients import replaces
from glmflow.language.terms import Term
from glmflow.model.study import Study, Tables
from glmflow.selection.averaging import choose_averaged
from glmflow.selection.ranking import RankedSet
from glmflow.spec.schema import Average
from glmflow.validation.choosing import choosing_seconds, contest_of
from glmflow.validation.estimable import estimates, limiting
from glmflow.validation.ledger import ledger_tables
from glmflow.validation.pieces import Outcomes, Refit, contest_width, contested, cut, joined, of_kind
from glmflow.validation.refitter import Refitter
from glmflow.validation.simulation import can_simulate
from glmflow.validation.units import Units, structures_of, units_of

KIND = "bootstrap"
COPIES_FACTOR = 3  # rows that a batch holds, against the data's, when groups are repeated


class SharedCoefficients:
    """The candidates of a set whose coefficients mean what the best one's mean, and those coefficients."""

    def __init__(self, study: Study, ranked: RankedSet) -> None:
        everyone = choose_averaged(study.ranking, ranked, ranked.ranked, Average())
        self.numbers = everyone.numbers[everyone.alike]
        self.numbers = self.numbers[study.comparison.listed[self.numbers]]
        self.names: list[str] = []
        self._terms: dict[int, Term] = {}
        self._places: dict[Hashable, int] = {}
        places = self._places
        for index, members, _ in study.comparison.by_block(self.numbers):
            block = study.comparison.blocks[index]
            used = study.ranking.fits[index].masks[members].sum(axis=0)
            if study.comparison.searched and not block.members.named:  # a search may end at any of its terms
                used = np.where(np.isin(np.arange(len(used)), block.absorbed), 0, 1)
            own = {}
            for key, j, name in _of_mean(block):
                if used[j] and block.parametric_columns[j]:
                    own[key] = j
                    self.names += [] if key in places else [name]
                    places.setdefault(key, len(places))
            terms = {j: coded.term for coded in block.members.coded if coded.term for j in coded.columns}
            self._terms |= {places[key]: terms[j] for key, j in own.items() if j in terms}

    def gathered(self, block: Block, members: Index, coefficients: Array) -> Array:
        """Their coefficients in the order of `names`: 0 if lacking, but NaN if another shape stands in."""
        cells = {self._places[key]: j for key, j, _ in _of_mean(block) if key in self._places}
        values = np.zeros((len(coefficients), len(self.names)))
        values[:, list(cells)] = coefficients[:, list(cells.values())]
        own = block.members
        for other, holds in zip(own.terms, own.present[members].T, strict=True):
            for place in (place for place, term in self._terms.items() if replaces(other, term)):
                values[holds & (values[:, place] == 0), place] = np.nan
        return values


def _of_mean(block: Block) -> Iterator[tuple[Hashable, int, str]]:
    """Each coefficient's key, slot and name. A nonlinear mean's have their parameter before them."""
    for part in block.candidate.mean_parts:
        named = block.predictors[part]
        assert named.design is not None
        for (key, j), name in zip(named.design.keys.items(), named.design.names, strict=True):
            yield (part, key), named.slots.start + j, name if part == "mean" else f"{part}: {name}"


def plan(study: Study, cases: int) -> Iterator[Refit]:
    asked = study.spec.validation
    comparison = study.comparison
    if asked and asked.bootstrap and contested(study):
        copies = COPIES_FACTOR if units_of(comparison.blocks).name else 1
        each = copies * choosing_seconds(comparison)
        yield from cut(KIND, asked.bootstrap, each, contest_width(comparison))


def run(study: Study, piece: Refit) -> Arrays:
    units = units_of(study.comparison.blocks)
    blocks = study.comparison.blocks
    arrays = Arrays()
    counts = [units.draw(study.rng(KIND, i), units.count, repeats=True) for i in piece.draws]
    resampled = Refitter(study, np.array(counts), units)
    for one in contested(study):
        effects = SharedCoefficients(study, one)
        refitter = _simulated(study, piece, effects.numbers, resampled) if _simulates(units) else resampled
        contest = contest_of(refitter, one, effects.numbers)
        winners = contest.decide()[0]
        values = np.full((len(winners), len(effects.names)), np.nan)
        draws = np.flatnonzero((winners >= 0) & (winners < len(study.comparison)))
        for found in refitter.candidates(draws, winners[draws], as_reported=True):
            own = draws[found.at]
            values[own] = effects.gathered(
                blocks[found.block], found.members, estimates(refitter, own, found)
            )
        for draw, block, coefficients in contest.unlisted_estimates(winners):
            values[draw] = effects.gathered(block, np.array([0]), coefficients)[0]
        arrays |= {f"effects{one.about.number}": values, f"winners{one.about.number}": winners}
    return arrays | resampled.ledger.arrays()


def _simulates(units: Units) -> bool:
    """Blocks that were drawn twice would lie at the same times or places, and be perfectly correlated."""
    return bool(units.crossed) or units.linked


def _simulated(study: Study, piece: Refit, numbers: Index, resampled: Refitter) -> Refitter:
    """New responses and new groups' effects, from the largest of the candidates `numbers`.

    Resampling one crossed factor misses the variance among the others' levels, and resampling each triples
    that among rows (Owen 2007, Annals of Applied Statistics 1, 386-411).
    """
    comparison = study.comparison
    structures = np.array([set(structures_of([block])) for block in comparison.blocks])[
        comparison.block_of(numbers)
    ]
    numbers = numbers[structures >= structures[0]]  # none may be less dependent than the best
    model = study.model(int(numbers[np.argmax(study.ranking.parameters[numbers])]))
    if not can_simulate(model.block, study.ranking.set_of(model.number).about.criterion):
        return resampled
    responses = np.concatenate([model.simulate(study.rng(KIND, model.name, i), 1) for i in piece.draws])
    refitter = Refitter(study, np.ones_like(resampled.counts), resampled.units, responses)
    refitter.ledger = resampled.ledger
    return refitter


def tables(study: Study, outcomes: Outcomes) -> Iterator[Tables]:
    if not (parts := of_kind(outcomes, KIND)):
        return
    units = units_of(study.comparison.blocks)
    winners: Index = np.array([joined(parts, f"winners{one.about.number}") for one in contested(study)])
    undecided = int((winners < 0).any(axis=0).sum())
    yield ledger_tables(
        study,
        KIND,
        parts,
        winners.shape[1],
        **units.facts,
        simulated=_simulates(units),
        undecided=undecided,
        crossed=", ".join(str(other.name) for other in units.crossed),
    )
    for one in contested(study):
        effects = SharedCoefficients(study, one)
        index, member = study.comparison.locate(int(one.ranked[0]))
        members = np.array([member])
        best = effects.gathered(
            study.comparison.blocks[index], members, limiting(study.ranking.fits[index].take(members))
        )[0]
        values = joined(parts, f"effects{one.about.number}")
        spread = np.array([_spread(own[~np.isnan(own)], study.spec.confidence) for own in values.T])
        names = ("std_error", "conf_low", "conf_high", "included")
        columns = {"estimate": best} | dict(zip(names, spread.reshape(-1, 4).T, strict=True))
        table = {
            "set": one.about.number,
            "term": pd.array(effects.names, dtype="str"),
            **{name: np.where(np.isfinite(own), own, np.nan) for name, own in columns.items()},
            "resamples": np.count_nonzero(~np.isnan(values), axis=0),
            "candidates": len(effects.numbers),
        }
        yield Tables({"bootstrap": pd.DataFrame(table)})


def _spread(values: Array, confidence: float) -> tuple[float, ...]:
    """Limits are order statistics, so that an infinite estimate counts for what it is."""
    if len(values) < 2:
        return (np.nan,) * 4
    values = np.sort(values)
    tail = max(int((len(values) + 1) * (1 - confidence) / 2 + 1e-9), 1)
    std_error = values.std(ddof=1) if np.isfinite(values).all() else np.nan
    return std_error, values[tail - 1], values[-tail], float(np.mean(values != 0))
