"""What every section is prepared from."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from glmflow.language.deparse import deparse
from glmflow.report.figures import Chart
from glmflow.report.figures.colours import DARK_GREY, MODELS
from glmflow.report.figures.svg import Figure
from glmflow.report.formulas import term_columns, terms_of
from glmflow.report.labels import BACKTICKED, Labels, split_outside, unquoted
from glmflow.report.sets import RankedSet, ranked_sets, records
from glmflow.report.text import Name, Term, Text, say
from glmflow.results.provenance import provenance
from glmflow.results.summary import Summary
from glmflow.spec.schema import Spec

Content = dict[str, Any]
LONGEST_NAME = 60
PARTS = {"zero_inflation": "zero inflation", "hurdle": "hurdle", "dispersion": "dispersion"}
METHODS = {"firth": "Firth's method", "robust": "robust", "bayes": "Bayesian"}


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

    @cached_property
    def labels(self) -> Labels:
        terms = term_columns(self.summary)
        variables = {piece for term in terms for piece in split_outside(term, ":")}
        variables |= {unquoted(name) for name in variables}
        for formula in {model[key] for model in self.models.values() for key in PARTS if model[key]}:
            variables.update(map(deparse, terms_of(formula).variables))
        coefficients = set(self.summary.tables["coefficients"]["term"].unique())
        kinds = self.summary.tables["selection"].dtypes
        numeric = {term for term in terms if kinds[term] == "float64"}
        written = {
            text for model in self.models.values() for text in (model["formula"], model["weights"]) if text
        }
        columns = {unquoted(name) for text in (*written, *variables) for name in re.findall(BACKTICKED, text)}
        columns.update(filter(None, (self.spec.by, self.spec.data.time, *(self.spec.data.coordinates or ()))))
        return Labels(self.spec.report.labels, variables, coefficients, numeric, columns)

    def label(self, name: str) -> str | Term:
        """A column, term or coefficient in the words of `report.labels`, or else its name."""
        return self.labels.of(name) if self.spec.report.labels or "`" in name else Term(name)

    @property
    def limits_name(self) -> str:
        return f"{self.spec.confidence * 100:g}% limits"

    def averaging(self, group: RankedSet) -> dict[str, Any] | None:
        """The set's row of the details `averaging`, if it has a ranked candidate."""
        return self._averaging.get(group.number)

    @cached_property
    def _averaging(self) -> dict[int, dict[str, Any]]:
        counts = self.summary.details.get("averaging")
        return {} if counts is None else {row["set"]: row for row in records(counts)}

    def specification(self, ranked: dict[str, Any]) -> str:
        """The formula of a row of the ranking, then those of its other parts."""
        model = self.models.get(ranked["model"], {})
        parts = [f"{words} {model[key]}" for key, words in PARTS.items() if model.get(key)]
        return "; ".join([ranked["formula"], *parts])

    def family_of(self, ranked: dict[str, Any]) -> str:
        """The family and link of a row of the ranking, and its method unless that is maximum likelihood."""
        model = self.models.get(ranked["model"], {})
        words = [ranked["family"], f"{ranked['link']} link", METHODS.get(model.get("method", ""))]
        words.append(
            f"{link} link for zeros" if (link := model.get("zero_link")) not in (None, "logit") else None
        )
        return ", ".join(filter(None, words))

    def kind_of(self, ranked: dict[str, Any]) -> Text:
        """What a row of the ranking models, beside its formula: family, other parts, weights and success."""
        model = self.models.get(ranked["model"], {})
        patterns = {key: f", {words} {{{key}}}" for key, words in PARTS.items()}
        patterns |= {"weights": ", weighted by {weights}", "success": ", for the probability of {success}"}
        names = {key: Name(model[key]) for key in patterns if model.get(key)}
        return say(
            "{family}" + "".join(patterns[key] for key in names), family=self.family_of(ranked), **names
        )
