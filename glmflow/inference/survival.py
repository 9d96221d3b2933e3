"""The tables of censored responses, whose makers are loaded only if there is one."""

from glmflow.model.study import Study, Tables


def survival_tables(study: Study) -> Tables:
    blocks = [block for block in study.comparison.blocks if block.outcome.y.limits is not None]
    if not blocks:
        return Tables()
    from glmflow.inference import survival_curves

    return survival_curves.tables(study, blocks)
