"""Each model's estimates, in the order of the ranking. Only the models in detail start unfolded."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from glmflow.families import FAMILIES
from glmflow.report import numbers
from glmflow.report.sets import Row, status_words
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, first_of

MOST_FOLDED = 30
MOST_ROWS = 200
NOTES = {
    "aliased": "Aliased: the columns before this one already determine it, so it has no estimate.",
    "infinite": "Infinite: the likelihood keeps rising as this coefficient moves away from zero.",
}


def prepare(source: Source) -> Content | None:
    folded = [name for name, model in source.models.items() if model["named"] and not model["detail"]]
    wanted = source.detailed + folded[:MOST_FOLDED]
    models = [_model(source, *fitted) for fitted in _fitted(source, wanted)]
    return {"models": models, "more": len(source.models) > len(wanted)} if models else None


def methods(source: Source) -> Iterator[str]:
    table = source.summary.tables["coefficients"]
    used = {source.models[name]["method"] for name in table["model"].unique()}
    profiled = table.loc[table["profile_low"].notna(), "model"].nunique() if "profile_low" in table else 0
    if used - {"bayes"}:
        also = (
            f", and profile-likelihood limits for {'one model' if profiled == 1 else f'{profiled:,} models'}"
        )
        yield f"We computed {source.level} Wald limits for coefficients{also if profiled else ''}."


def detailed_tables(source: Source) -> list[Table]:
    fitted = _fitted(source, source.detailed)
    tables = ((ranked, _table(source, ranked, rows, fit)) for ranked, rows, fit in fitted)
    return [replace(table, notes=[*_context(source, ranked), *table.notes]) for ranked, table in tables]


def _context(source: Source, ranked: Row) -> Iterator[str]:
    """What a table in a paper must say for itself, and the report says elsewhere."""
    left = source.label(source.models[ranked["model"]]["left"])
    yield f"Response: {left}. Family: {source.family_of(ranked)}. n = {numbers.count(ranked['n'])}."
    each = [
        f"{source.label(row['term'])} by {source.label(row['group_factor'])}, "
        + numbers.significant(row["estimate"])
        for row in source.rows("random", [ranked["model"]])
        if row["kind"] == "sd"
    ]
    if each:
        yield f"Standard deviations of the random effects: {'; '.join(each)}."


def _fitted(source: Source, wanted: list[str]) -> list[tuple[Row, list[Row], Row]]:
    """Each model's rows of the ranking, the coefficients and the fit."""
    estimates = defaultdict(list)
    for row in source.rows("coefficients", wanted):
        estimates[row["model"]].append(row)
    fits = {row["model"]: row for row in source.rows("fit", wanted)}
    ranked = [row for row in source.rows("ranking", wanted) if row["model"] in estimates]
    return [(row, estimates[row["model"]], fits.get(row["model"], {})) for row in ranked]


def _model(source: Source, ranked: Row, estimates: list[Row], fit: Row) -> Content:
    return {
        "name": ranked["model"],
        "formula": ranked["formula"],
        "kind": source.kind_of(ranked),
        "standing": source.standing(ranked),
        "status": "" if ranked["status"] == "ok" else status_words(ranked["status"]),
        "open": bool(source.models[ranked["model"]]["detail"])
        and (ranked["rank"] in (1, None) or bool(source.spec.report.detail)),
        "table": _table(source, ranked, estimates, fit),
    }


def _table(source: Source, ranked: Row, estimates: list[Row], fit: Row) -> Table:
    rows, model = estimates[:MOST_ROWS], source.models[ranked["model"]]
    bayesian, parts = model["method"] == "bayes", list(dict.fromkeys(row["part"] for row in rows))
    estimate = [row["note"] or numbers.estimate(row) for row in rows]
    limits, profiled = ([numbers.limits(row, kind) for row in rows] for kind in ("conf", "profile"))
    optional = [
        Column(source.limits_name, limits),
        *([Column("Profile limits", profiled)] if profiled != limits else []),
        Column("SD" if bayesian else "Std. error", [numbers.estimate(row, "std_error") for row in rows]),
        Column(_statistic_name(rows), [numbers.fixed(row["statistic"]) for row in rows]),
        Column("df", numbers.degrees(None if row["df"] == math.inf else row["df"] for row in rows)),
        Column("p-value", [numbers.proportion(row["p_value"]) for row in rows]),
    ]
    columns = [
        *([Column("Part", [row["part"] for row in rows], "text")] if parts != ["mean"] else []),
        Column("Term", [source.label(row["term"]) for row in rows], "name"),
        Column("Estimate", estimate),
        *(column for column in optional if set(column.cells) != {numbers.DASH}),
    ]
    spread = "the latent score's spread" if ranked["family"] == "ordinal" else "the family's own parameter"
    remarks = {text: any(row["note"] == note for row in rows) for note, text in NOTES.items()} | {
        "Estimates are on the scale of the response's logarithm.": ranked["family"] == "lognormal",
        "Estimates are posterior means, and the limits a credible interval.": bayesian,
        "Profile limits use the penalised likelihood, and are the ones to report.": model["method"] == "firth"
        and set(profiled) != {numbers.DASH},
        "Estimates are by REML; the ranking used maximum likelihood.": model["reml"],
        f"The zero part is the {model['zero_link']} of the probability of "
        f"{'a zero' if model['hurdle'] else 'an extra zero'}.": "zero" in parts,
        f"The dispersion part is the log of {spread}.": "dispersion" in parts,
        "Thresholds and slopes are in units of that spread where the dispersion part is zero, so they give "
        "no odds ratio for other rows.": "dispersion" in parts and ranked["family"] == "ordinal",
        _parameters(ranked, fit): True,
    }
    notes = [remark for remark, applies in remarks.items() if remark and applies]
    cut_short = first_of(MOST_ROWS, len(estimates), "coefficients.csv")
    return Table(f"Coefficients of {ranked['model']}", columns, [*notes, *cut_short])


def _statistic_name(rows: list[Row]) -> str:
    kinds = {"z" if math.isinf(row["df"]) else "t" for row in rows if row["df"] is not None}
    return " or ".join(sorted(kinds)) or "Statistic"


def _parameters(ranked: Row, fit: Row) -> str:
    family = FAMILIES[ranked["family"]]
    names = (*family.parameters, "dispersion") if family.quasi else family.parameters
    values = [f"{name} = {numbers.significant(fit[name])}" for name in names if fit.get(name) is not None]
    return f"Also estimated: {', '.join(values)}." if values else ""
