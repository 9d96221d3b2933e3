"""The study's own questions, `anova` and `means`. A spec that asks none loads nothing for them."""

from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.selection.case import Case
from glmflow.spec.schema import Spec


def check_means(spec: Spec, case: Case) -> None:
    """Refuse, before any fit, a request under `means` that cannot be met."""
    if spec.means:
        from glmflow.inference.means.requests import mean_requests
        from glmflow.inference.means.variables import Variables

        mean_requests(spec, case, Variables(spec, case.comparison.sample))


def means_tables(study: Study) -> Tables:
    if not (study.spec.means and study.detailed):
        return Tables()
    from glmflow.inference.means.tables import tables_of

    return tables_of(study)


def anova_tables(study: Study, model: FittedModel) -> Tables:
    from glmflow.inference.anova import tables_of

    return tables_of(study, model)
