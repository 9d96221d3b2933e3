"""The names in a folder of results, as far as they are known before anything is fitted."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glmflow.spec.schema import Spec

REPORT = "report.html"
INDEX = "index.html"
PROVENANCE = "provenance.json"
METHODS = "methods.md"
MANUSCRIPT = "paper/paper.docx"
CORE_TABLES = ("ranking", "selection", "tests", "coefficients", "fit")
ALWAYS_WRITTEN = (REPORT, PROVENANCE, *(f"{table}.csv" for table in CORE_TABLES))

USUAL_TABLES = ("averaged", "importance", "variables", "checks", "observations", "terms", "covariance")
OTHER_TABLES = (
    *USUAL_TABLES,
    *("means", "contrasts", "predictions", "random", "group_effects", "dependence", "smooths", "priors"),
    *("anova", "slopes", "solutions"),
    *("validation", "selected_terms", "influence", "influence_effects", "bootstrap", "power", "steps"),
    *("effects", "effect_sizes", "scaling"),
)


def likely_names(spec: "Spec") -> list[str]:
    """The files beyond `ALWAYS_WRITTEN` that a run of this spec can be expected to write."""
    asked = {"anova": spec.anova, "predictions": spec.predict}
    tables = [
        *USUAL_TABLES,
        *(table for table, keys in asked.items() if keys),
        *(one.table for one in spec.means.values()),
    ]
    prose = [METHODS, MANUSCRIPT] if spec.report.manuscript else [METHODS]
    return [*prose, *(f"{table}.csv" for table in dict.fromkeys(tables))]
