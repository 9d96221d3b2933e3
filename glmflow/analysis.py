"""The Python interface: `analyse`, and the `Result` that it returns."""

import pickle
from collections.abc import Mapping
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from glmflow import stages
from glmflow.errors import refusal
from glmflow.model.export import statsmodels_fit
from glmflow.report.render import RenderedReport, render_report, write_results
from glmflow.results.provenance import provenance
from glmflow.results.summary import Summary
from glmflow.running import run_stages
from glmflow.running.settings import own_settings
from glmflow.spec.load import load_spec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from glmflow.model.study import Study


class Result:
    """The tables of one analysis, each a DataFrame and an attribute: `result.ranking`, `result.tests`, ..."""

    def __init__(self, ranked: stages.Ranked, summary: Summary) -> None:
        self._spec, self._ranked = ranked.plan.spec, ranked
        self.summary = summary

    def __getstate__(self) -> dict[str, Any]:
        """The models hold functions, which need cloudpickle. Kept apart, they are opened only if used."""
        import cloudpickle

        models = vars(self).get("_models") or cloudpickle.dumps(self._ranked)
        return {"_spec": self._spec, "summary": self.summary, "_models": models}

    @cached_property
    def _ranked(self) -> stages.Ranked:
        return cast(stages.Ranked, pickle.loads(vars(self)["_models"]))

    @property
    def _plan(self) -> stages.Plan:
        return self._ranked.plan

    @property
    def _studies(self) -> list["Study"]:
        return self._ranked.studies

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that applies, by name."""
        return self.summary.tables

    @property
    def provenance(self) -> dict[str, Any]:
        return provenance(self._spec, self.summary)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if "summary" not in vars(self):  # a copy that is still being made
            raise AttributeError(name)
        if name not in self.tables:
            raise AttributeError(f"no table `{name}`: there are {', '.join(self.tables)}")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def save(self, folder: str | Path) -> None:
        """Write the tables and the report, as `glmflow run` does."""
        with own_settings():
            write_results(self._spec, self.summary, Path(folder))

    @cached_property
    def _report(self) -> RenderedReport:
        with own_settings():
            return render_report(self._spec, self.summary)

    @property
    def figures(self) -> Mapping[str, "Figure"]:
        """The report's figures by name, each a matplotlib Figure to restyle and save."""
        return self._report.figures

    def to_statsmodels(self, name: str, **case: object) -> Any:
        """The candidate `name` as fitted statsmodels results, on the same rows and columns.

        With `by` or several responses, say which: `group="North"`, `response="Height"`.
        """
        comparison = self._studies[self._position(case)].comparison
        index, member = comparison.locate(comparison.require(name))
        return statsmodels_fit(comparison.blocks[index], member, self._spec.rank.c_hat)

    def to_arviz(self, name: str, **case: object) -> Any:
        """The draws of the Bayesian candidate `name`, in the form that ArviZ takes."""
        from glmflow.inference.bayes.arviz_form import to_arviz

        study = self._studies[self._position(case)]
        return to_arviz(study.model(study.comparison.require(name)))

    def _position(self, wanted: Mapping[str, object]) -> int:
        cases, labels = self._plan.cases, {key: str(value) for key, value in wanted.items()}
        for position, case in enumerate(cases):
            if case.labels == labels:
                return position
        example = ", ".join(f"{key}={value!r}" for key, value in cases[0].labels.items())
        raise refusal(
            "no analysis that could be fitted matches.",
            f"Add `{example}`, or the like." if example else "Give only the name.",
        )

    def __repr__(self) -> str:
        shown = self.ranking.drop(
            columns=["formula", "family", "link", "n", "AIC", "BIC", "cum_weight", "note"]
        )
        return str(shown.to_string(index=False, na_rep="", max_rows=20, float_format="{:.3f}".format))

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        page = escape(self._report.html)
        rights = 'sandbox="allow-scripts allow-downloads" allow="clipboard-write *"'
        return f'<iframe {rights} srcdoc="{page}" style="width: 100%; height: 720px; border: 0"></iframe>'


def analyse(
    spec: str | Path | Mapping[Any, Any], data: pd.DataFrame | None = None, *, jobs: int | None = None
) -> Result:
    """Fit and rank the candidates of `spec`, a path or a dict. `data` takes the place of its data file.

    A large analysis runs in `jobs` processes, by default one for each core. Raises `GlmflowError` for a
    fault of the spec or the data. Writes no file: see `Result.save`.
    """
    loaded = load_spec(spec)
    with own_settings():
        plan = stages.plan(loaded, stages.read_inputs(loaded, data))
        return Result(*run_stages(plan, jobs))
