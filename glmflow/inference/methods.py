"""What Firth and robust fits add to the tables."""

from glmflow.inference.study import Study, Tables


def method_tables(study: Study) -> Tables:
    return Tables()
