"""What every section is prepared from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from glmflow.report.sets import RankedSet, ranked_sets, records
from glmflow.report.text import Name, Term, Text, say
from glmflow.results.provenance import provenance
from glmflow.results.summary import Summary
from glmflow.spec.schema import Spec

Content = dict[str, Any]


@dataclass(frozen=True)
class Source:
    """A section adds to `files`, by relative path, whatever it wants published beside the report."""

    spec: Spec
    summary: Summary
    files: dict[str, bytes] = field(default_factory=dict)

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
