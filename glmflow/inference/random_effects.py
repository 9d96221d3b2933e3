"""The `random` and `group_effects` tables."""

from glmflow.inference.study import Study, Tables


def random_tables(study: Study) -> Tables:
    return Tables()
