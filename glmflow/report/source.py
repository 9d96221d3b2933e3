"""What every section is prepared from."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import pandas as pd
from markupsafe import Markup

from glmflow.model.info import ModelInfo
from glmflow.model.omissions import Omissions
from glmflow.model.record import Record
from glmflow.report.figures import Chart
from glmflow.report.figures.colours import DARK_GREY, MODELS
from glmflow.report.figures.layout import lay_out
from glmflow.report.figures.named_rows import RowNames
from glmflow.report.figures.svg import Figure
from glmflow.report.labels import Labels
from glmflow.report.records import AveragingCounts, RankingRow, RowCounts
from glmflow.report.sets import SetRanking, ranked_sets
from glmflow.report.templating import Templates, Wording, templates_for
from glmflow.report.text import Phrase, TermCode
from glmflow.results.names import NameInfo
from glmflow.results.privacy import without_paths
from glmflow.results.provenance import provenance
from glmflow.results.summary import Summary
from glmflow.spec.schema import Spec

AnyRecord = TypeVar("AnyRecord", bound=Record)
Fact = TypeVar("Fact")
LONGEST_NAME = 60


@dataclass(frozen=True)
class Source:
    """A section adds to `files`, by relative path, whatever it wants published beside the report."""

    spec: Spec
    summary: Summary
    files: dict[str, bytes] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    omissions: Omissions = field(default_factory=Omissions)  # of the page itself
    whole: "Source | None" = None  # of all the cases, if this is one of several
    _remembered: dict[object, Any] = field(default_factory=dict)

    def of_case(self, summary: Summary) -> "Source":
        return Source(self.spec, summary, whole=self)

    @cached_property
    def templates(self) -> Templates:
        return self.whole.templates if self.whole else templates_for(self.spec)

    def remembered(self, work_out: "Callable[[Source], Fact]") -> Fact:
        """What several parts of the report need, worked out once."""
        if work_out not in self._remembered:
            self._remembered[work_out] = work_out(self)
        return cast(Fact, self._remembered[work_out])

    def wording(self, name: str) -> Wording:
        return self.templates.wording(name)

    def frame(self, record: type[Record]) -> pd.DataFrame | None:
        """The table or detail of a kind of record, if this analysis has it."""
        return self.summary.tables.get(record.frame, self.summary.details.get(record.frame))

    def read(
        self, record: type[AnyRecord], models: Collection[str] | None = None, most: int | None = None
    ) -> list[AnyRecord]:
        """All its rows, or those of some models, up to `most`. An absent frame has none."""
        frame = self.frame(record)
        if frame is None:
            return []
        if models is not None:
            frame = frame[frame["model"].isin(models)]
        return record.from_frame(frame if most is None else frame.head(most))

    def count(self, record: type[Record]) -> int:
        frame = self.frame(record)
        return 0 if frame is None else len(frame)

    @cached_property
    def info(self) -> dict[str, ModelInfo]:
        """The models that have coefficients in the tables, in the order of the ranking."""
        return {model.model: model for model in self.read(ModelInfo)}

    @cached_property
    def row_counts(self) -> RowCounts:
        return self.read(RowCounts, most=1)[0]

    def averaging_counts(self, group: SetRanking) -> AveragingCounts | None:
        """None if the set has no ranked candidate."""
        return self._averaging.get(group.number)

    @cached_property
    def _averaging(self) -> dict[int, AveragingCounts]:
        return {counts.set: counts for counts in self.read(AveragingCounts)}

    def standing_of(self, ranked: RankingRow) -> Phrase:
        return self.wording("models").standing(ranked, len(self.sets) > 1)

    def kind(self, ranked: RankingRow) -> Phrase:
        """What a candidate models, beside its formula: family, other parts, weights and success."""
        return self.wording("models").kind(ranked, self.info.get(ranked.model))

    def figure(self, name: str, chart: Chart, caption: object) -> Figure | None:
        """A chart to show and to save, under a unique file name like `name`. None if it cannot be drawn."""
        if not chart.panels:
            return None
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = "-".join(re.findall("[a-z0-9_]+", plain))[:LONGEST_NAME] or "figure"
        unique = stem
        copies = 1
        while unique in self.figures:
            copies += 1
            unique = f"{stem}-{copies}"
        with self.omissions.guard("figure", unique):
            figure = self._finished(unique, chart, caption)
            if figure.panels:  # laid out now, while a fault can cost this figure alone
                self.figures[unique] = figure
        return self.figures.get(unique)

    def _finished(self, name: str, chart: Chart, caption: object) -> Figure:
        """With a word on whatever lies off the scale, and a list of the extreme rows."""
        page = lay_out(chart, self.row_names.label)
        has_far_points = any(placed.has_far_points for placed in page.panels)
        has_cut_intervals = any(placed.has_cut_intervals for placed in page.panels)
        if has_far_points or has_cut_intervals:
            caption = self.wording("figures").with_edges(caption, has_far_points, has_cut_intervals)
        if not (chart.lists_rows and page.extreme_rows):
            return Figure(name, page, caption, self.row_names)
        rows = self.row_names.extremes(page.extreme_rows, chart.variables)
        context = {"name": name, "rows": rows, "labels": list(map(self.label, rows.values))}
        return Figure(
            name, page, caption, self.row_names, Markup(self.templates.render("extreme_rows.html", context))
        )

    @cached_property
    def row_names(self) -> RowNames:
        return RowNames(self.summary, self.spec.data.id)

    def colour(self, model: str) -> str:
        """A model's colour in every figure: blue for the best of a set, grey for one not in detail."""
        return self._colours.get(model, DARK_GREY)

    @cached_property
    def _colours(self) -> dict[str, str]:
        colours: dict[str, str] = {}
        for group in self.sets:
            detail = [name for name in self.detailed if self.info[name].set == group.number]
            colours |= zip(dict.fromkeys(filter(None, [group.best, *detail])), MODELS, strict=False)
        return colours or dict(zip(self.detailed, MODELS, strict=False))

    @cached_property
    def sets(self) -> list[SetRanking]:
        return ranked_sets(self.summary)

    @cached_property
    def bests(self) -> list[str]:
        """The best model of each set that has one."""
        return [group.best for group in self.sets if group.best is not None]

    @cached_property
    def detailed(self) -> list[str]:
        return [name for name, model in self.info.items() if model.detail]

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return provenance(self.spec, self.summary)

    @cached_property
    def labels(self) -> Labels:
        data = self.spec.data
        columns = filter(None, (self.spec.by, data.time, *(data.coordinates or ())))
        return Labels(self.spec.report.labels, self.read(NameInfo), columns)

    def label(self, name: str) -> str | TermCode:
        """A column, term or coefficient in the words of `report.labels`, or else its name."""
        return self.labels.of(name) if self.spec.report.labels or "`" in name else TermCode(name)

    @cached_property
    def title(self) -> str:
        """Of an analysis of one case."""
        responses = dict.fromkeys(str(self.label(group.response)) for group in self.sets)
        return without_paths(self.spec.title or "") or str(self.wording("page").title(responses))

    @property
    def level(self) -> str:
        return f"{self.spec.confidence * 100:g}%"

    @cached_property
    def limits_name(self) -> str:
        return str(self.wording("tables").limits(self.level))
