"""The rows of the tables that many sections read. docs/reference/results.md says what each column means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from glmflow.estimators.bayes.diagnostics import SOUND, Mixing
from glmflow.model.record import Record


@dataclass(frozen=True)
class RankingRow(Record, frame="ranking"):
    """A candidate that one group's rows rule out is in no set, and has no link."""

    set: int | None
    rank: int | None
    model: str
    formula: str
    family: str
    link: str | None
    n: int | None
    df: float | None
    loglik: float | None
    delta: float | None
    weight: float | None
    cum_weight: float | None
    extends: str | None
    status: str
    note: str | None
    others: Mapping[str, float | None]  # each criterion, by its name
    elpd_loo: float | None = None
    delta_se: float | None = None


@dataclass(frozen=True)
class CoefficientRow(Record, frame="coefficients"):
    model: str
    part: str
    term: str
    estimate: float | None
    std_error: float | None
    statistic: float | None
    p_value: float | None
    conf_low: float | None
    conf_high: float | None
    df: float | None
    note: str | None
    profile_low: float | None = None
    profile_high: float | None = None


@dataclass(frozen=True)
class FitRow(Record, frame="fit"):
    model: str
    deviance: float | None
    null_deviance: float | None
    df_residual: float | None
    dispersion: float | None
    others: Mapping[str, float | None]  # the family's own parameters, by their names
    r2: float | None = None
    r2_adjusted: float | None = None
    r2_deviance: float | None = None
    r2_lr: float | None = None
    r2_tjur: float | None = None
    r2_pseudo: float | None = None
    r2_marginal: float | None = None
    r2_conditional: float | None = None
    auc: float | None = None
    icc: float | None = None


@dataclass(frozen=True)
class SetRow(Record, frame="sets"):
    set: int
    response: str
    kind: str
    criterion: str
    n: int
    sample_size: int
    counted: str  # a `selection.sample_size.Counted`
    c_hat: float | None
    candidates: int
    ranked: int
    reason: str | None
    best: str | None
    global_: str | None
    null: str | None
    search: str = "all"


@dataclass(frozen=True)
class RedundantTerm(Record, frame="redundant_terms"):
    """It added nothing to some subsets of a dredge, which were left out."""

    term: str
    is_constant: bool


@dataclass(frozen=True)
class NestedTestRow(Record, frame="tests"):
    reduced: str
    full: str
    df: float | None
    df_denominator: float | None
    chisq: float | None
    f: float | None
    boundary: bool
    p_value: float | None
    test: str | None
    p_bootstrap: float | None = None
    note: str | None = None


@dataclass(frozen=True)
class RowCounts(Record, frame="rows"):
    """`filtered_out` counts the whole file, and `grouped` the rows in any group of `by`."""

    file: str | None
    sha256: str | None
    read: int
    filtered_out: int
    grouped: int
    other_groups: int
    dropped: int
    fitted: int
    frequencies: str | None = None  # the column by which rows were repeated, before any was counted


@dataclass(frozen=True)
class DroppedRows(Record, frame="dropped"):
    reason: str
    column: str | None
    count: int
    rows: str  # the first of their numbers


@dataclass(frozen=True)
class AveragingCounts(Record, frame="averaging"):
    """Of a set's `averaged` candidates, `alike` have coefficients that mean the same as the best one's."""

    set: int
    averaged: int
    alike: int
    weight: float
    alike_weight: float
    confidence_set: int
    dredged: int
    sampled: int = 0  # further subsets, which stand for all that a search did not list


@dataclass(frozen=True)
class AveragedRow(Record, frame="averaged"):
    set: int
    kind: str
    part: str
    term: str
    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None
    note: str | None


@dataclass(frozen=True)
class SamplingRow(Record, frame="sampling"):
    model: str
    chains: int
    draws: int
    warmup: int
    divergent: int
    max_rhat: float
    min_ess: float
    high_pareto_k: int
    mixed: bool
    left_out: str | None = None  # the factor whose groups LOO left out, in place of rows

    @property
    def verdict(self) -> Literal["mixed", "rough", "not mixed"]:
        if not self.mixed:
            return "not mixed"
        mixing = Mixing(self.max_rhat, self.min_ess, self.divergent, self.chains * self.draws)
        return "mixed" if all(mixing.passes(SOUND)) else "rough"

    @property
    def style(self) -> str:
        return "" if self.verdict == "mixed" else "attention"
