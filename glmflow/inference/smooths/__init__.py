"""What is said of a model's smooths: their tests, and their figures' data."""

from glmflow.model.study import Study, Tables


def smooth_tables(study: Study) -> Tables:
    if not any(coded.smooths for block in study.comparison.blocks for coded in block.members.coded):
        return Tables()
    from glmflow.inference.smooths.tables import tables_of

    return tables_of(study)
