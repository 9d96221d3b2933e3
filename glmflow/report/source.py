"""What every section is prepared from."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from glmflow.report.figures import Chart
from glmflow.report.figures.colours import DARK_GREY, MODELS
from glmflow.report.figures.svg import Figure
from glmflow.report.sets import RankedSet, ranked_sets, records
from glmflow.report.text import Name, Term, Text, say
from glmflow.results.provenance import provenance
from glmflow.results.summary import Summary
from glmflow.spec.schema import Spec

Content = dict[str, Any]
LONGEST_NAME = 60


@dataclass(frozen=True)
class Source:
    """A section adds to `files`, by relative path, whatever it wants published beside the report."""

    spec: Spec
    summary: Summary
    files: dict[str, bytes] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)

    def figure(self, name: str, chart: Chart, caption: object) -> Figure | None:
        """A chart to show and to save, under a unique file name like `name`. None if it has no panels."""
        if not chart.panels:
            return None
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = "-".join(re.findall("[a-z0-9_]+", plain))[:LONGEST_NAME] or "figure"
        unique, copies = stem, 1
        while unique in self.figures:
            copies += 1
            unique = f"{stem}-{copies}"
        self.figures[unique] = Figure(unique, chart, caption)
        return self.figures[unique]

    def colour(self, model: str) -> str:
        """A model's colour in every figure: blue for the best of a set, grey for one not in detail."""
        return self._colours.get(model, DARK_GREY)

    @cached_property
    def _colours(self) -> dict[str, str]:
        colours: dict[str, str] = {}
        for group in self.sets:
            best = group.ranked["model"].head(1).tolist()
            detail = [name for name, m in self.models.items() if m["detail"] and m["set"] == group.number]
            colours |= zip(dict.fromkeys(best + detail), MODELS, strict=False)
        unranked = [name for name, model in self.models.items() if model["detail"]]
        return colours or dict(zip(unranked, MODELS, strict=False))

    @cached_property
    def sets(self) -> list[RankedSet]:
        return ranked_sets(self.summary)

    @cached_property
    def models(self) -> dict[str, dict[str, Any]]:
        return {model["model"]: model for model in records(self.summary.details["models"])}

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return provenance(self.spec, self.summary)

    def kind_of(self, ranked: dict[str, Any]) -> Text:
        """What a row of the ranking models, beside its formula: family, link, weights and success."""
        model = self.models.get(ranked["model"], {})
        pattern = "{family}, {link} link"
        pattern += ", weighted by {weights}" if model.get("weights") else ""
        pattern += ", for the probability of {success}" if model.get("success") else ""
        names = {key: Name(model.get(key) or "") for key in ("weights", "success")}
        return say(pattern, family=ranked["family"], link=ranked["link"], **names)

    def label(self, name: str) -> str | Term:
        """A column's label under `report.labels`, or else its name."""
        labels = self.spec.report.labels
        return labels.get(name) or labels.get(name.removeprefix("`").removesuffix("`")) or Term(name)
