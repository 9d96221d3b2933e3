"""Each smooth's flexibility, test and shape, for the models in detail."""

from collections.abc import Iterator

from glmflow.report import numbers
from glmflow.report.figures.smooths import curves_chart, maps_chart
from glmflow.report.sets import Row
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table
from glmflow.report.text import Name, Reference, Term, Text, listed, say

STRAIGHT = 0.05  # edf above those of the unpenalised part
BASES = {
    "tp": "thin-plate regression splines",
    "cr": "cubic regression splines",
    "cc": "cyclic cubic regression splines",
}
BOOK = Reference(
    "Wood 2017",
    "Wood, S. N. (2017). Generalized Additive Models: An Introduction with R, 2nd ed. Chapman & Hall/CRC.",
)
REML = Reference(
    "Wood 2011",
    "Wood, S. N. (2011). Fast stable restricted maximum likelihood and marginal likelihood estimation of "
    "semiparametric generalized linear models. Journal of the Royal Statistical Society B, 73, 3–36.",
)
CORRECTED_DF = Reference(
    "Wood et al. 2016",
    "Wood, S. N., Pya, N. & Säfken, B. (2016). Smoothing parameter and model selection for general smooth "
    "models. Journal of the American Statistical Association, 111, 1548–1563.",
)
TEST = Reference(
    "Wood 2013",
    "Wood, S. N. (2013). On p-values for smooth components of an extended generalized additive model. "
    "Biometrika, 100, 221–228.",
)


def prepare(source: Source) -> Content | None:
    panels = source.rows("smooth_panels")
    models = [
        _model(source, name, source.rows("smooths", [name]), [p for p in panels if p["model"] == name])
        for name in dict.fromkeys(panel["model"] for panel in panels)
    ]
    return {"models": models} if models else None


def _model(source: Source, name: str, rows: list[Row], panels: list[Row]) -> Content:
    columns = [
        Column("Smooth", [Term(row["term"]) for row in rows], "name"),
        Column("Effective df", [numbers.fixed(row["edf"]) for row in rows]),
        Column("Most possible", [numbers.count(row["max_edf"]) for row in rows]),
    ]
    if any(row["p_value"] is not None for row in rows):
        columns.append(Column("p-value", [numbers.proportion(row["p_value"]) for row in rows]))
    curves, maps = ([panel for panel in panels if bool(panel["y"]) == kind] for kind in (False, True))
    plain = {panel["term"] for panel in curves if panel["level"] or not panel["by"]}
    straight = [
        Term(row["term"])
        for row in rows
        if row["term"] in plain and row["basis"] != "cc" and abs(row["edf"] - 1) < STRAIGHT
    ]
    notes = [say("The data support no more than a straight line for {s}.", s=listed(straight))] * bool(
        straight
    )
    points = source.summary.details["smooth_points"]
    pooled = (points.loc[points["panel"].isin([panel["panel"] for panel in curves]), "rows"] > 1).any()
    curves_caption = say(
        "The smooths of {model} on the link scale, with {limits}. Points are partial residuals{pooled}; "
        "they should scatter evenly about the curve.",
        model=Name(name),
        limits=source.limits_name,
        pooled=", averaged over neighbouring rows" if pooled else "",
    )
    maps_caption = say(
        "The smooth of {model}, on the model's own scale: blue above its mean, orange below. Dots show where "
        "the data lie, and places far from them are grey.",
        model=Name(name),
    )
    return {
        "name": Name(name),
        "table": Table(f"Smooths of {name}", columns, notes),
        "curves": source.figure(f"smooths-{name}", curves_chart(source, curves), curves_caption),
        "maps": source.figure(f"surface-{name}", maps_chart(source, maps), maps_caption),
    }


def methods(source: Source) -> Iterator[Text]:
    table = source.summary.tables.get("smooths")
    if table is None or table.empty:
        return
    kinds = [
        f"{words} (basis dimension {listed(sorted(set(sizes)), last='or')})"
        for kind, words in BASES.items()
        if len(sizes := table.loc[table["basis"] == kind, "k"])
    ]
    yield say("Smooth terms were {kinds} ({source}).", kinds=listed(kinds), source=BOOK)
    chosen = source.summary.details["smooth_method"]["chosen"].tolist()
    if "reml" in chosen:
        yield say(
            "Their smoothness was chosen by restricted maximum likelihood ({reml}), and models were compared "
            "by their conditional likelihood, with effective degrees of freedom corrected for that "
            "choice ({df}).",
            reml=REML,
            df=CORRECTED_DF,
        )
    if "marginal" in chosen:
        yield say(
            "Their penalised parts were treated as random effects and integrated out of the likelihood, so "
            "that each smoothness counted as one parameter."
        )
    if table["p_value"].notna().any():
        yield say("Each smooth was given an approximate test against zero ({source}).", source=TEST)
