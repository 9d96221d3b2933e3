"""The wide selection table of each set, and what each candidate is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from glmflow.model.info import ModelInfo
from glmflow.model.record import cells_by_row
from glmflow.model.study import DREDGED_IN_TABLES
from glmflow.report import numbers
from glmflow.report.findings import ModelList, StatusGroup
from glmflow.report.records import RankingRow, SamplingRow
from glmflow.report.selection_table import term_cells
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.tables import Column
from glmflow.report.text import Phrase

TOP_ROWS = 15  # in a table for the paper
MOST_CELLS = 20_000  # of a ranking that the page shows in full: about 0.7 MB, or the subsets of ten terms
TOP_ON_PAGE = 128  # of a larger ranking, or of one case among many
MOST_NAMED = 100
SEVERAL_COLUMNS = "+"
UNTABLED = "…"


@dataclass(frozen=True)
class ShownModel:
    """`model` is None far down a long ranking. `role` is a dredged model's: "null" or "global"."""

    row: RankingRow
    model: ModelInfo | None
    role: str | None


@dataclass(frozen=True)
class ShownSet:
    number: int
    response: object
    sample_size: Phrase | None  # if the criterion uses it
    candidates: int
    kept: int | None
    has_weights: bool
    lacks_null: bool
    c_hat: float | None  # if the criterion allows for it
    shown: list[ShownModel]
    named: list[ShownModel]  # a dredged model's name is already its formula
    needs_names: bool  # where all are dredged, the columns of terms say all that the names would
    row_styles: list[str]
    scores: list[Column]
    terms: list[Column]
    has_pluses: bool
    has_untabled: bool
    remarks: list[StatusGroup]


@dataclass(frozen=True)
class RankingContent:
    sets: list[ShownSet]
    by_likelihood: bool
    by_reml: bool
    left_out: list[str]  # the factors whose whole groups LOO left out
    leaves_out_rows: bool


def prepare(source: Source) -> RankingContent:
    sets = [_shown_set(source, group) for group in source.sets]
    units = dict.fromkeys(row.left_out for row in source.read(SamplingRow) if row.mixed)
    return RankingContent(
        sets,
        by_likelihood=all(group.scoring.by_likelihood for group in source.sets),
        by_reml=source.spec.rank.likelihood == "reml",
        left_out=list(filter(None, units)),
        leaves_out_rows=None in units,
    )


def shown_rows(source: Source, group: SetRanking, most: int = TOP_ROWS) -> list[RankingRow]:
    """The top of the set, then its named, null and global models wherever they rank."""
    top = RankingRow.from_frame(group.candidates.iloc[:most])
    rest = group.candidates.iloc[most:]
    if rest.empty:
        return top
    named = [name for name, model in source.info.items() if model.named and model.set == group.number]
    wanted = [name for name in (*named[:MOST_NAMED], group.null, group.largest) if name is not None]
    return top + RankingRow.from_frame(rest[rest["model"].isin(wanted)])


def score_columns(source: Source, group: SetRanking, rows: Sequence[RankingRow]) -> dict[str, Column]:
    """The columns that have a number in any row."""
    cells = {
        "delta": [numbers.fixed(row.delta) for row in rows],
        "delta_se": [numbers.fixed(row.delta_se) for row in rows],
        "weight": [numbers.proportion(row.weight) for row in rows],
        "criterion": [numbers.fixed(row.others.get(group.criterion)) for row in rows],
        "elpd": [numbers.fixed(row.elpd_loo) for row in rows],
        "df": numbers.degrees(row.df for row in rows),
        "loglik": [numbers.fixed(row.loglik) for row in rows],
    }
    columns = {}
    for name, own in cells.items():
        if set(own) == {numbers.DASH}:
            continue
        header = source.wording("ranking").header(name, group.criterion)
        if name == "weight":
            columns[name] = Column(header, own, "number weight", [row.weight or 0 for row in rows])
        else:
            columns[name] = Column(header, own)
    return columns


def _shown_set(source: Source, group: SetRanking) -> ShownSet:
    cells = len(group.candidates) * source.summary.tables["selection"].shape[1]
    has_room = cells <= MOST_CELLS and source.whole is None
    rows = shown_rows(source, group, DREDGED_IN_TABLES if has_room else TOP_ON_PAGE)
    shown = [_shown_model(source, group, row) for row in rows]
    named = [one for one in shown if one.model and one.model.named]
    terms = list(_term_columns(source, [row.model for row in rows]))
    return ShownSet(
        number=group.number,
        response=source.label(group.response),
        sample_size=source.wording("sample_size").stated(group, source.spec.sample_size)
        if group.uses_sample_size
        else None,
        candidates=len(group.candidates),
        kept=group.kept,
        has_weights=group.search != "stepwise",
        lacks_null=group.null is None and group.search == "all" and len(group.ranked) > 1,
        c_hat=group.c_hat if group.criterion.startswith("Q") else None,
        shown=shown,
        named=named,
        needs_names=bool(named or source.spec.grid_keys(None))
        or not all(one.model and one.row.rank for one in shown),
        row_styles=list(_row_styles(rows)),
        scores=list(score_columns(source, group, rows).values()),
        terms=terms,
        has_pluses=any(SEVERAL_COLUMNS in term.cells for term in terms),
        has_untabled=any(UNTABLED in term.cells for term in terms),
        remarks=_remarks(rows, {row.model for row in shown_rows(source, group)}),
    )


def _shown_model(source: Source, group: SetRanking, row: RankingRow) -> ShownModel:
    model = source.info.get(row.model)
    roles = {group.largest: "global", group.null: "null"}
    return ShownModel(row, model, None if model and model.named else roles.get(row.model))


def _row_styles(rows: Sequence[RankingRow]) -> Iterator[str]:
    previous = 0
    for row in rows:
        if row.rank is None:
            yield "unranked"
        elif row.rank == 1:
            yield "best"
        else:
            yield "after-gap" if row.rank > previous + 1 else ""
        previous = row.rank or 0


def _term_columns(source: Source, models: list[str]) -> Iterator[Column]:
    cells = term_cells(source.summary, models)
    tabled = dict(zip(cells.index, cells_by_row(cells), strict=True))
    style = "number term first-term"
    for term in map(str, cells.columns):
        values = [tabled[model][term] if model in tabled else UNTABLED for model in models]
        if any(value not in (None, UNTABLED) for value in values):
            yield Column(source.label(term), _formatted(values), style)
            style = "number term"


def _formatted(values: Sequence[float | str | None]) -> list[str]:
    """The numbers at one precision, the signs and words as they are, and a blank for an absent term."""
    texts = numbers.aligned(None if isinstance(value, str) else value for value in values)
    for position, value in enumerate(values):
        if value is None or isinstance(value, str):
            texts[position] = value or ""
    return texts


def _remarks(rows: Sequence[RankingRow], leading: set[str]) -> list[StatusGroup]:
    """Each status and note once, with the models that have it. Only `leading` models' notes are quoted."""
    models = defaultdict(list)
    for row in rows:
        note = row.note if row.model in leading else None
        if note or row.status != "ok":
            models[row.status, note].append(row)
    return [StatusGroup(status, ModelList(own, len(own)), note) for (status, note), own in models.items()]
