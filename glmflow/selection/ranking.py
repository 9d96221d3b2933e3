"""Each candidate's criterion, rank and weight within its set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.comparison import Comparison
from glmflow.candidates.dredge import subsets_of
from glmflow.candidates.shards import Arrays
from glmflow.engine.fits import Ending, Fits
from glmflow.selection.c_hat import estimate_c_hat
from glmflow.selection.nesting import Nesting
from glmflow.selection.sample_size import SampleSize, asked_sample_size, natural_sample_size
from glmflow.selection.sets import ModelSet
from glmflow.spec.schema import Spec

TIE_DECIMALS = 6  # criteria that agree this far differ by the solver's tolerance alone
DECIDED = ("df", "too_few_rows", "value", "delta", "weight")
DECIDED_OF_SETS = ("ranked", "unranked", "sampled", "c_hat", "c_hat_source", "largest", "null")


@dataclass(frozen=True, eq=False)
class RankedSet:
    """`ranked` holds candidates' numbers from the best down, and `unranked` the others.

    After `search: best`, the `sampled` stand for all the subsets that are not listed, and carry their weight.
    """

    about: ModelSet
    ranked: Index
    unranked: Index
    sampled: Index
    sample_size: SampleSize
    c_hat: float | None
    c_hat_source: int | None  # the candidate whose dispersion it is
    largest: int | None
    null: int | None

    @property
    def best(self) -> int | None:
        return int(self.ranked[0]) if len(self.ranked) else None


@dataclass(frozen=True, eq=False)
class Ranking:
    """Every array has an entry for each candidate, by its number.

    `loglik` is on the scale of the data's column. For a quasi family it is the Poisson's or the binomial's.
    """

    comparison: Comparison
    fits: Sequence[Fits]
    sets: list[RankedSet]
    variance_factor: float  # a given c_hat, or 1
    endings: Index
    loglik: Array
    parameters: Array  # those of the likelihood
    df: Array  # with c_hat, where that counts
    too_few_rows: Mask
    value: Array  # of its set's criterion
    delta: Array
    weight: Array

    @cached_property
    def order(self) -> Index:
        return np.concatenate([numbers for s in self.sets for numbers in (s.ranked, s.unranked)])

    @property
    def usable(self) -> Mask:
        return self.endings <= Ending.SEPARATED

    @cached_property
    def loglik_error(self) -> Array:
        """A rough estimate of the true integral over random effects less `loglik`; 0 if negligible."""
        return np.concatenate([fits.loglik_error for fits in self.fits])

    def set_of(self, number: int) -> RankedSet:
        block = self.comparison.locate(number)[0]
        return next(ranked for ranked in self.sets if block in ranked.about.blocks)


def rank(
    comparison: Comparison, sets: Sequence[ModelSet], nesting: Nesting, fits: Sequence[Fits], spec: Spec
) -> Ranking:
    ranking = _unranked(comparison, fits, spec)
    ranking.sets.extend(_rank_set(ranking, about, nesting, spec) for about in sets)
    return ranking


def ranking_arrays(ranking: Ranking) -> Arrays:
    """What `rank` decided, for `restored_ranking` in another job."""
    arrays = {name: getattr(ranking, name) for name in DECIDED}
    for position, one in enumerate(ranking.sets):
        present = {name: value for name in DECIDED_OF_SETS if (value := getattr(one, name)) is not None}
        arrays |= {f"{position}.{name}": np.asarray(value) for name, value in present.items()}
    return arrays


def restored_ranking(
    comparison: Comparison, sets: Sequence[ModelSet], fits: Sequence[Fits], spec: Spec, saved: Arrays
) -> Ranking:
    ranking = replace(_unranked(comparison, fits, spec), **{name: saved[name] for name in DECIDED})  # type: ignore[arg-type]
    for position, about in enumerate(sets):
        ranked, unranked, sampled, *single = (saved.get(f"{position}.{name}") for name in DECIDED_OF_SETS)
        assert ranked is not None and unranked is not None and sampled is not None
        c_hat, source, largest, null = (None if value is None else value.item() for value in single)
        size = _sample_size(ranking, about, spec)[0]
        ranking.sets.append(
            RankedSet(about, ranked, unranked, sampled, size, c_hat, source, largest=largest, null=null)
        )
    return ranking


def _unranked(comparison: Comparison, fits: Sequence[Fits], spec: Spec) -> Ranking:
    pairs = zip(comparison.blocks, fits, strict=True)
    parameters = np.concatenate([found.df for found in fits])
    count = len(comparison)
    return Ranking(
        comparison=comparison,
        fits=fits,
        sets=[],
        variance_factor=spec.rank.c_hat or 1.0,
        endings=np.concatenate([found.endings for found in fits]),
        loglik=np.concatenate([own.ranked_loglik + block.outcome.total_log_jacobian for block, own in pairs]),
        parameters=parameters,
        df=parameters.copy(),
        too_few_rows=np.zeros(count, bool),
        value=np.full(count, np.nan),
        delta=np.full(count, np.nan),
        weight=np.full(count, np.nan),
    )


def _rank_set(ranking: Ranking, about: ModelSet, nesting: Nesting, spec: Spec) -> RankedSet:
    comparison = ranking.comparison
    uses_c_hat = about.criterion.startswith("Q")
    for index in about.blocks:
        if uses_c_hat or not comparison.blocks[index].family.has_likelihood:
            ranking.df[_numbers(comparison, [index])] += 1
    everyone = _numbers(comparison, about.blocks)
    rivals = _numbers(comparison, about.rivals)
    size, ranking.too_few_rows[rivals] = _sample_size(ranking, about, spec)
    rivals = rivals[ranking.usable[rivals] & ~ranking.too_few_rows[rivals]]
    fitted = rivals if len(rivals) else everyone[ranking.usable[everyone]]
    fitted = fitted[comparison.listed[fitted]]
    largest = _largest(ranking, fitted if about.search == "all" else _written_down(comparison, fitted))
    c_hat = source = None
    if uses_c_hat and len(fitted):
        c_hat, source = (
            (spec.rank.c_hat, None) if spec.rank.c_hat else estimate_c_hat(ranking, nesting, fitted)
        )
    value = about.scoring.values(ranking, rivals, size.total, c_hat or 1)
    ranked = rivals[np.lexsort((ranking.df[rivals], value.round(TIE_DECIMALS)))]
    ranking.value[rivals] = value
    if len(ranked):
        ranking.delta[ranked] = np.maximum(ranking.value[ranked] - ranking.value[ranked[0]], 0)
        ranking.weight[ranked] = about.scoring.weights(ranking, ranked, ranking.delta[ranked])
    sampled = ranked[:0]
    if comparison.searched is not None and len(ranked):
        ranking.weight[ranked] *= comparison.searched.stands_for[ranked]
        ranking.weight[ranked] /= ranking.weight[ranked].sum()
        ranked, sampled = ranked[comparison.listed[ranked]], ranked[~comparison.listed[ranked]]
    unranked = everyone[np.isnan(ranking.weight[everyone]) & comparison.listed[everyone]]
    null = _null(comparison, about, ranking)
    return RankedSet(about, ranked, unranked, sampled, size, c_hat, source, largest=largest, null=null)


def _sample_size(ranking: Ranking, about: ModelSet, spec: Spec) -> tuple[SampleSize, Mask]:
    """The set's, and which of its rivals have too few rows for the small-sample correction.

    A candidate whose rows cannot be split, such as a beta-binomial, has only the rows. If those are too few
    it is out of the ranking, and so has no say in what is counted for the others.
    """
    comparison = ranking.comparison
    rivals = _numbers(comparison, about.rivals)
    needed = ranking.df[rivals] + 1 if about.criterion.endswith("c") else np.zeros(len(rivals))
    if spec.sample_size or about.criterion.startswith("Q"):
        size = planned_sample_size(comparison, about, spec)
        return size, size.total <= needed
    blocks = comparison.block_of(rivals)
    splits = np.array([block.family.splits_rows for block in comparison.blocks])[blocks]
    is_out = ~splits & (comparison.n <= needed)
    voters = np.flatnonzero(np.bincount(blocks[~is_out])).tolist() or about.blocks
    size = natural_sample_size([comparison.blocks[index] for index in voters])
    return size, is_out | (size.total <= needed)


def planned_sample_size(comparison: Comparison, about: ModelSet, spec: Spec) -> SampleSize:
    """The set's, as it is known before any fit: when each of its blocks has a model with rows to spare."""
    if size := asked_sample_size(spec, comparison.sample):
        return size
    if about.criterion.startswith("Q"):  # extra scatter lies between rows, so only they are independent
        return SampleSize("rows", comparison.n)
    return natural_sample_size([comparison.blocks[index] for index in about.rivals or about.blocks])


def scoring_columns(ranking: Ranking) -> dict[str, Array]:
    """By candidate: what the sets' ways of scoring add to the ranking table."""
    columns: dict[str, Array] = {}
    for one in ranking.sets:
        for name, values in one.about.scoring.columns(ranking, one.ranked).items():
            columns.setdefault(name, np.full(len(ranking.comparison), np.nan))[one.ranked] = values
    return columns


def _numbers(comparison: Comparison, blocks: Sequence[int]) -> Index:
    starts = comparison.starts
    return np.concatenate([np.arange(starts[b], starts[b + 1]) for b in blocks] or [np.zeros(0, np.intp)])


def _written_down(comparison: Comparison, numbers: Index) -> Index:
    """The named and the global models. Any other is large only because a search went that way."""
    is_written = np.ones(len(numbers), bool)
    for index, members, at in comparison.by_block(numbers):
        if not comparison.blocks[index].members.named:
            subsets = subsets_of(comparison.blocks[index])
            is_written[at] = subsets.listing[subsets.rows[members]].all(axis=1)
    return numbers[is_written]


def _largest(ranking: Ranking, numbers: Index) -> int | None:
    """The candidate with most parameters, then the highest likelihood."""
    if not len(numbers):
        return None
    most = numbers[ranking.df[numbers] == ranking.df[numbers].max()]
    return int(most[np.argmax(ranking.loglik[most].round(TIE_DECIMALS))])


def _null(comparison: Comparison, about: ModelSet, ranking: Ranking) -> int | None:
    """The best ranked candidate with no terms, in its mean or in any other part."""
    empty = np.concatenate([comparison.blocks[b].without_terms for b in about.blocks])
    numbers = _numbers(comparison, about.blocks)[empty]
    numbers = numbers[~np.isnan(ranking.weight[numbers]) & comparison.listed[numbers]]
    return int(numbers[np.argmin(ranking.value[numbers])]) if len(numbers) else None
