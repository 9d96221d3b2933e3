"""The `checks` and `observations` tables, and the data's own description."""

from glmflow.inference.study import Study, Tables


def check_tables(study: Study) -> Tables:
    return Tables()
