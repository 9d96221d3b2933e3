"""The `smooths` table."""

from glmflow.inference.study import Study, Tables


def smooth_tables(study: Study) -> Tables:
    return Tables()
