"""The study's own questions, `anova`, `means` and plots. A spec that asks none loads nothing for them."""

from glmflow.errors import refusal
from glmflow.model.fitted import FittedModel
from glmflow.model.study import MOST_PAGES, Study, Tables
from glmflow.selection.case import Case
from glmflow.spec.schema import Spec


def check_means(spec: Spec, case: Case) -> None:
    """Refuse, before any fit, a request under `means` that cannot be met."""
    if spec.means:
        from glmflow.inference.means.requests import mean_requests
        from glmflow.inference.means.variables import Variables

        mean_requests(spec, case, Variables(spec, case.comparison.sample))


def check_plots(spec: Spec, case: Case) -> None:
    if spec.report.plots:
        from glmflow.inference.effects import plot_requests

        plot_requests.check_plots(spec, case)


def check_plotted_cases(spec: Spec, cases: int) -> None:
    if spec.report.plots and cases > MOST_PAGES:
        cause = f"there are {cases:,} groups or responses, and `report.plots` draws at most {MOST_PAGES}."
        mend = "Keep those to draw with `data.filter` or `response`, or ask for the values under `means`."
        raise refusal(cause, mend, spec.place("report", "plots"))


def means_tables(study: Study) -> Tables:
    if not (study.spec.means and study.detailed):
        return Tables()
    from glmflow.inference.means.tables import tables_of

    return tables_of(study)


def anova_tables(study: Study, model: FittedModel) -> Tables:
    from glmflow.inference.anova import tables_of

    return tables_of(study, model)
