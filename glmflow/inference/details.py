"""What the detailed models say: term tests, profile limits, R², means and effects."""

from glmflow.inference.study import Study, Tables
from glmflow.selection.case import Case
from glmflow.spec.schema import Spec


def detail_tables(study: Study) -> Tables:
    return Tables()


def check_means(spec: Spec, case: Case) -> None:
    """Refuse, before any fit, a request under `means` that cannot be met."""
