"""The rows that all candidates of a response are fitted to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Index, Mask
from glmflow.data.dataset import Dataset
from glmflow.data.table import Table
from glmflow.errors import Faults, GlmflowError, Place, refusal
from glmflow.language.deparse import deparse
from glmflow.language.evaluator import Evaluator
from glmflow.language.interpreter import row_names
from glmflow.language.outcomes import FlawedFrame
from glmflow.language.syntax import Expression, Name, names_in
from glmflow.language.values import Frame

MISSING = "missing"
CAUSES_SHOWN = 6

Causes = dict[tuple[str, str], Mask]


@dataclass(frozen=True, eq=False)
class Dropped:
    """The file's rows that one column or expression cost. A row may stand under several."""

    reason: str
    column: str
    rows: Index


@dataclass(frozen=True, eq=False)
class Sample:
    """`eligible` counts the rows that passed the filter, before any was dropped."""

    evaluator: Evaluator
    dropped: list[Dropped]
    eligible: int
    dataset: Dataset
    grouping: tuple[str, ...]

    @property
    def frame(self) -> Frame:
        return self.evaluator.frame

    def on(self, source: Table | Frame, names: Iterable[str]) -> Evaluator:
        """An evaluator for new rows, with all that `derive` and the formulas learnt from these."""
        wanted = list(names)
        grouping = [name for name in wanted if name in self.grouping]
        return self.evaluator.on(self.dataset.new_rows(source, wanted, grouping, len(self.frame)))

    def with_response(self, old: str, new: str) -> "Sample | None":
        """The same rows for the response `new`, unless it or `old` would cost rows of its own."""
        if new in self.frame.columns or any(dropped.column == old for dropped in self.dropped):
            return None
        whole = self.dataset.frame([new], (), len(self.frame))
        missing = whole.rows[Evaluator(whole).missing(Name(new))]
        if len(missing):
            eligible = np.concatenate([self.frame.rows, *(one.rows for one in self.dropped)])
            if np.isin(missing, eligible).any():
                return None
        same_rows = len(whole) == len(self.frame)
        fitted = np.arange(len(whole)) if same_rows else np.searchsorted(whole.rows, self.frame.rows)
        self.dataset.codes.check_column(new, fitted)
        own = whole if same_rows else whole.take(fitted)
        assert isinstance(own, FlawedFrame) and isinstance(self.frame, FlawedFrame)
        columns = {**self.frame.columns, **own.columns}
        flaws = {**self.frame.flaws, **own.flaws}
        frame = replace(self.frame, columns=columns, flaws=flaws)
        return replace(self, evaluator=Evaluator(frame, sds=self.evaluator.sds))

    def standardised(self, sds: int) -> "Sample":
        return replace(self, evaluator=Evaluator(self.frame, sds=sds))


def common_rows(
    dataset: Dataset,
    needed: Sequence[Expression],
    positive: Mapping[Expression, str],
    as_factor: Iterable[str] = (),
    carried: Iterable[str] = (),
    within: Mask | None = None,
) -> Sample:
    """Keep the rows where nothing `needed` is missing, and nothing `positive` is missing or zero.

    `positive` gives each expression's reason, such as "no weight". `carried` columns drop no rows,
    and `within` picks among the rows that pass the filter.
    """
    expressions = list(dict.fromkeys((*needed, *positive)))
    used = [name for expression in expressions for name in names_in(expression)]
    dataset.require(used)
    names = [*(name.name for name in used), *carried]
    grouping = tuple(as_factor)

    def evaluator_on(rows: Index) -> Evaluator:
        frame = dataset.frame(names, grouping, len(rows))
        return Evaluator(frame if len(rows) == len(frame) else frame.take(rows))

    eligible = np.arange(len(dataset.rows)) if within is None else np.flatnonzero(within)
    evaluator = evaluator_on(eligible)
    causes = causes_of_loss(evaluator, expressions, positive)
    dropped = [
        Dropped(reason, column, evaluator.frame.rows[rows]) for (reason, column), rows in causes.items()
    ]
    kept = eligible[~np.logical_or.reduce(list(causes.values()))] if causes else eligible
    if not len(kept):
        raise no_rows(dropped, len(eligible), dataset.table.file)
    if causes:
        evaluator = evaluator_on(kept)
        check_settled(evaluator, expressions)
    dataset.codes.check(evaluator, expressions, kept)
    return Sample(evaluator, dropped, len(eligible), dataset, grouping)


def label(expression: Expression) -> str:
    return expression.name if isinstance(expression, Name) else deparse(expression)


def causes_of_loss(
    evaluator: Evaluator, expressions: Sequence[Expression], positive: Mapping[Expression, str]
) -> Causes:
    causes: Causes = {}

    def blame(reason: str, culprit: Expression, rows: Mask) -> None:
        if rows.any():
            key = (reason, label(culprit))
            causes[key] = causes[key] | rows if key in causes else rows

    faults = Faults()
    for expression in expressions:
        with faults.gathering():
            unexplained = missing = evaluator.missing(expression)
            if missing.any():
                for name in row_names(expression):
                    blame(MISSING, name, missing & evaluator.missing(name))
                    unexplained = unexplained & ~evaluator.missing(name)
                blame(MISSING, expression, unexplained)
            if expression in positive:
                blame(positive[expression], expression, evaluator.zero(expression))
    faults.raise_any()
    return causes


def check_settled(evaluator: Evaluator, expressions: Sequence[Expression]) -> None:
    """Refuse what loses more rows each time some are dropped, as `cut(x, c(min(x), 5, 10))` does."""
    for expression in expressions:
        if not isinstance(expression, Name) and evaluator.missing(expression).any():
            raise refusal(
                f"which rows have a value of `{deparse(expression)}` depends on which rows are fitted.",
                "Work it out under data.derive, which comes before rows are dropped.",
                excerpt=expression.excerpt,
            )


def no_rows(dropped: Sequence[Dropped], eligible: int, file: str) -> GlmflowError:
    worst = sorted(dropped, key=lambda entry: -len(entry.rows))[:CAUSES_SHOWN]
    counts = "; ".join(f"`{entry.column}`: {entry.reason} in {len(entry.rows):,}" for entry in worst)
    return refusal(
        f"none of the {eligible:,} rows can be used by every model{f' ({counts})' if counts else ''}.",
        "Leave the emptiest columns out of the models, or fill them in.",
        Place(file),
    )
