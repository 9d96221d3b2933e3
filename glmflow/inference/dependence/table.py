"""The `dependence` table: the parameters of each model's series, places and trees."""

from glmflow.inference.frames import Rows, stacked
from glmflow.model.study import Study, Tables


def dependence_tables(study: Study) -> Tables:
    comparison = study.comparison
    labels = [block.correlation.call.label for block in comparison.blocks if block.correlation]
    if not labels:
        return Tables()
    from glmflow.inference.dependence.residuals import residual_rows

    numbers = study.tabled[study.ranking.usable[study.tabled]]
    parts: list[Rows] = []
    for index, members, positions in comparison.by_block(numbers):
        parts += [{"model": positions, **rows} for rows in residual_rows(study, index, members)]
    # Brownian motion has no parameter, and the report still has to name it.
    used = {"structures": stacked([{"term": labels}])}
    if not parts:
        return Tables(details=used)
    table = stacked(parts).sort_values("model", kind="stable", ignore_index=True)
    table["model"] = comparison.names(numbers).take(table["model"].to_numpy())
    return Tables({"dependence": table}, used)
