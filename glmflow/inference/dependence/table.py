"""The `dependence` table: the parameters of each model's series, places and trees."""

from glmflow.inference.frames import Rows, stacked
from glmflow.model.study import Study, Tables


def dependence_tables(study: Study) -> Tables:
    comparison = study.comparison
    labels = [call.label for block in comparison.blocks for call in block.candidate.structures]
    if not labels:
        return Tables()
    from glmflow.inference.dependence.effects import effect_rows
    from glmflow.inference.dependence.residuals import residual_rows

    numbers = study.tabled[study.ranking.usable[study.tabled]]
    parts: list[Rows] = []
    for index, members, positions in comparison.by_block(numbers):
        own = (*effect_rows(study, index, members), *residual_rows(study, index, members))
        parts += [{"model": positions, **rows} for rows in own]
    # Brownian motion has no parameter, and the report still has to name it.
    used = {"structures": stacked([{"term": labels}])}
    if not parts:
        return Tables(details=used)
    table = stacked(parts).sort_values("model", kind="stable", ignore_index=True)
    table["model"] = comparison.names(numbers).take(table["model"].to_numpy())
    return Tables({"dependence": table}, used)
