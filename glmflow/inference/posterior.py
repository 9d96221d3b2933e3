"""What a posterior adds to the tables."""

from glmflow.inference.study import Study, Tables


def posterior_tables(study: Study) -> Tables:
    return Tables()
