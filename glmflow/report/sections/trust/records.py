"""The rows of the refits' tables. docs/reference/validation.md says what the published columns mean."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from glmflow.model.record import Record
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source

RefitKind = Literal["subsamples", "cross_validation", "influence", "bootstrap", "p_bootstrap", "power"]

NoteKind = Literal["unscored", "separated", "past_edge", "not_refitted"]


@dataclass(frozen=True)
class RefitRun(Record, frame="refits"):
    """The counts of one kind of refit. A draw is a subsample, a resample, a fold or a simulation."""

    kind: RefitKind
    draws: int
    fits: int
    failed: int
    separated: int
    lacking: int  # draws that lacked a level
    unit: str | None = None  # the column whose groups are drawn whole, in place of rows
    unit_kind: Literal["groups", "blocks"] | None = (
        None  # blocks are of neighbours under the structure `unit`
    )
    units: int | None = None
    simulated: bool | None = None  # in place of being resampled
    repeated: bool | None = None  # whether a simulation may draw a unit twice
    crossed: str | None = None  # the other grouping factors, whose levels vary between draws too
    rows: int | None = None  # that were held out in all
    size: int | None = None  # the units in a subsample
    undecided: int | None = None  # draws with no winner
    too_large: int | None = None  # models with too many parameters for a draw


@dataclass(frozen=True)
class RefitTrouble(Record, frame="refit_troubles"):
    """How often the model `name` failed, or a draw lacked a level of the factor `name`."""

    kind: RefitKind
    trouble: Literal["failed", "lacking"]
    name: str
    level: str
    count: int


@dataclass(frozen=True)
class RefitNote(Record, frame="refit_notes"):
    note: str


@dataclass(frozen=True)
class ValidationNote(Record, frame="validation_notes"):
    """What the `note` of a `ValidationRow` is about."""

    model: str
    kind: NoteKind


@dataclass(frozen=True)
class ValidationRow(Record, frame="validation"):
    set: int
    model: str
    elpd: float | None
    elpd_se: float | None
    elpd_diff: float | None
    elpd_diff_se: float | None
    rmse: float | None
    auc: float | None
    rows_scored: int | None
    selected: float | None
    agreement: float | None
    note: str | None


@dataclass(frozen=True)
class CrampedSet(Record, frame="cramped_subsamples"):
    """A set whose subsamples hold too few rows to be fair to its best model."""

    set: int


@dataclass(frozen=True)
class SelectedTerm(Record, frame="selected_terms"):
    set: int
    term: str
    selected: float
    in_best: bool


@dataclass(frozen=True)
class InfluenceRow(Record, frame="influence"):
    set: int
    row: int
    best_model: str | None
    delta: float | None
    changes_winner: bool
    signs_flipped: int
    id: str | None = None
    name: str = ""  # as in "spreadsheet row 35", for those that are shown


@dataclass(frozen=True)
class InfluenceEffect(Record, frame="influence_effects"):
    set: int
    row: int
    model: str
    part: str
    term: str
    estimate: float | None
    estimate_without: float | None
    flips: bool


@dataclass(frozen=True)
class BootstrapRow(Record, frame="bootstrap"):
    set: int
    term: str
    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None
    resamples: int
    candidates: int


@dataclass(frozen=True)
class PowerRow(Record, frame="power"):
    n: int
    term: str
    power: float
    mc_error: float
    model: str
    n_groups: int | None
    mean_rows: float
    simulations: int
    untested: int


OfSet = TypeVar("OfSet", ValidationRow, CrampedSet, SelectedTerm, InfluenceRow, InfluenceEffect, BootstrapRow)


def rows_of_set(source: Source, record: type[OfSet], group: SetRanking) -> list[OfSet]:
    frame = source.frame(record)
    return [] if frame is None else record.from_frame(frame[frame["set"] == group.number])


def run_of(source: Source, kind: RefitKind) -> RefitRun | None:
    """None if no refit of this kind was made."""
    return next((run for run in source.read(RefitRun) if run.kind == kind), None)


def noted_models(source: Source, kind: NoteKind) -> list[str]:
    return [note.model for note in source.read(ValidationNote) if note.kind == kind]
