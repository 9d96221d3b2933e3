"""The Python interface: `analyse`, and the `Result` that it returns."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from glmflow import stages
from glmflow.inference.export import statsmodels_fit
from glmflow.report.render import render_report, write_results
from glmflow.results.provenance import provenance
from glmflow.results.summary import Summary
from glmflow.running import run_stages
from glmflow.spec.load import load_spec


class Result:
    """The tables of one analysis, each a DataFrame and an attribute: `result.ranking`, `result.tests`, ..."""

    def __init__(self, plan: stages.Plan, summary: Summary) -> None:
        self._plan = plan
        self.summary = summary

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that applies, by name."""
        return self.summary.tables

    @property
    def provenance(self) -> dict[str, Any]:
        return provenance(self._plan.spec, self.summary)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name == "summary" or name not in self.tables:
            raise AttributeError(
                name if name == "summary" else f"no table `{name}`: there are {', '.join(self.tables)}"
            )
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def save(self, folder: str | Path) -> None:
        """Write the tables and the report, as `glmflow run` does."""
        write_results(self._plan.spec, self.summary, Path(folder))

    def to_statsmodels(self, name: str) -> Any:
        """The candidate `name` as fitted statsmodels results, on the same rows and columns."""
        comparison = self._plan.cases[0].comparison
        index, member = comparison.locate(comparison.require(name))
        return statsmodels_fit(comparison.blocks[index], member)

    def __repr__(self) -> str:
        shown = self.ranking.drop(
            columns=["formula", "family", "link", "n", "AIC", "BIC", "cum_weight", "note"]
        )
        return str(shown.to_string(index=False, na_rep="", max_rows=20, float_format="{:.3f}".format))

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        page = escape(render_report(self._plan.spec, self.summary).html)
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 720px; border: 0"></iframe>'


def analyse(
    spec: str | Path | Mapping[Any, Any], data: pd.DataFrame | None = None, *, jobs: int | None = None
) -> Result:
    """Fit and rank the candidates of `spec`, a path or a dict. `data` takes the place of its data file.

    A large analysis runs in `jobs` processes, by default one for each core. Raises `GlmflowError` for a
    fault of the spec or the data. Writes no file: see `Result.save`.
    """
    loaded = load_spec(spec)
    plan = stages.plan(loaded, stages.read_inputs(loaded, data))
    return Result(plan, run_stages(plan, jobs))
