"""How much the groups of each mixed model differ, and which of them stand out."""

from collections.abc import Iterator

import pandas as pd

from glmflow.report import numbers
from glmflow.report.figures import Axis, Chart, colours
from glmflow.report.formulas import INTERCEPT
from glmflow.report.sets import Row, records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table
from glmflow.report.text import Name, Reference, Text, listed, say

FEW_GROUPS = 20  # with fewer, a likelihood ratio is not yet close to chi-square
MOST_NAMED = 30  # groups that a panel can label
MOST_PANELS = 6
MOST_MODELS = 12
LAPLACE = Reference(
    "Skaug & Fournier 2006",
    "Skaug, H. J. & Fournier, D. A. (2006). Automatic approximation of the marginal likelihood in "
    "non-Gaussian hierarchical models. Computational Statistics & Data Analysis, 51, 699–709.",
)
SATTERTHWAITE = Reference(
    "Satterthwaite 1946",
    "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance components. "
    "Biometrics Bulletin, 2, 110–114.",
)
NAKAGAWA = Reference(
    "Nakagawa et al. 2017",
    "Nakagawa, S., Johnson, P. C. D. & Schielzeth, H. (2017). The coefficient of determination R² and "
    "intra-class correlation coefficient from generalized linear mixed-effects models revisited and "
    "expanded. Journal of the Royal Society Interface, 14, 20170213.",
)


def prepare(source: Source) -> Content | None:
    spreads = source.summary.tables.get("random")
    if spreads is None or spreads.empty:
        return None
    ranked = spreads["model"].unique().tolist()
    names = ([name for name in ranked if source.models[name]["detail"]] or ranked[:1])[:MOST_MODELS]
    fits = {row["model"]: row for row in source.rows("fit", names)}
    models = [
        {
            "name": name,
            "table": _table(source, source.rows("random", [name]), fits[name]),
            "share": _share(fits[name]),
            "figure": _caterpillars(source, name),
        }
        for name in names
    ]
    return {"models": models, "more": len(ranked) > len(names)}


def _table(source: Source, rows: list[Row], fit: Row) -> Table:
    model = source.models[fit["model"]]
    sds = [row for row in rows if row["kind"] == "sd"]
    residual = [fit["sigma"]] if _is_normal(model) and fit.get("sigma") is not None else []
    blank = [""] * len(residual)
    columns = [
        Column(
            "Grouped by",
            [source.label(row["group_factor"]) for row in sds] + ["Residual"] * len(blank),
            "name",
        ),
        Column("Groups", [numbers.count(row["n_groups"]) for row in sds] + blank),
        Column("What varies", [_effect(source, row["term"]) for row in sds] + blank, "name"),
        Column("Standard deviation", numbers.aligned([row["estimate"] for row in sds] + residual)),
    ]
    if len(sds) < len(rows):
        columns.append(
            Column("Correlation", [_correlations(source, row, rows) for row in sds] + blank, "text")
        )
    how = "posterior means" if model["method"] == "bayes" else "REML estimates" if model["reml"] else None
    link = "log" if model["family"] == "lognormal" else model["link"]
    scale = (
        say("in the units of {y}", y=source.label(model["left"]))
        if link == "identity"
        else f"on the {link} scale"
    )
    notes = [say("These are {how}, {scale}.", how=how or "maximum-likelihood estimates", scale=scale)]
    if any(row["term"] != INTERCEPT for row in sds):
        notes.append(say("A slope's is for one unit of its predictor."))
    return Table(f"Random effects of {fit['model']}", columns, notes)


def _effect(source: Source, term: str) -> object:
    return "intercept" if term == INTERCEPT else source.label(term)


def _correlations(source: Source, sd: Row, rows: list[Row]) -> Text:
    """Those of one effect with the effects before it."""
    alike = {row["term"]: row["estimate"] for row in rows if row["group_factor"] == sd["group_factor"]}
    found = [
        say("{value} with {other}", value=numbers.fixed(alike[pair]), other=_effect(source, other))
        for other in alike
        if alike.get(pair := f"{other},{sd['term']}") is not None
    ]
    return listed(found)


def _share(fit: Row) -> str:
    if fit.get("icc") is None:
        return ""
    return (
        f"The intraclass correlation (ICC) is {numbers.fixed(fit['icc'])}: this share of the variance left "
        "by the fixed effects lies between groups."
    )


def _caterpillars(source: Source, name: str) -> object:
    drawn = source.summary.details.get("caterpillars")
    if drawn is None:
        return None
    own = drawn[drawn["model"] == name].groupby(["group_factor", "term"], sort=False)
    panels = [rows for _, rows in own if rows["std_error"].any()][:MOST_PANELS]
    chart = Chart(columns=min(len(panels), 2) or 1)
    for rows in panels:
        _add_panel(source, chart, rows, source.colour(name))
    thinned = any(rows["rank"].iloc[-1] > len(rows) for rows in panels)
    caption = say(
        "Each group's departure from the average in {model}, with {limits}.{thinned} "
        "In a sound model they form a smooth S, with no group far from the rest.",
        model=Name(name),
        limits=source.limits_name,
        thinned=" Where there are many, the extremes and an even sample of the rest are drawn." * thinned,
    )
    return source.figure(f"groups-{name}", chart, caption)


def _add_panel(source: Source, chart: Chart, rows: pd.DataFrame, colour: str) -> None:
    group, term = source.label(rows["group_factor"].iloc[0]), rows["term"].iloc[0]
    named = len(rows) <= MOST_NAMED
    ranks = rows["rank"].to_numpy()
    up = Axis(levels=rows["level"].tolist()) if named else Axis(f"{ranks[-1]:,} groups, in order", ticks={})
    across = (
        f"Difference in {'the intercept' if term == INTERCEPT else f'the effect of {source.label(term)}'}"
    )
    panel = chart.panel(across, up, title=group)
    panel.rule(x=0)
    low, high, centre = (rows[column].to_numpy() for column in ("conf_low", "conf_high", "estimate"))
    if named:
        panel.intervals(ranks - 1, low, high, centre, colour, horizontal=True)
    else:
        panel.intervals(-ranks, low, high, colour=colours.GREY, width=1, horizontal=True)
        panel.points(centre, -ranks, colour, size=3.5, opacity=1)


def _is_normal(model: Row) -> bool:
    return (
        model["family"] in ("gaussian", "lognormal") and model["link"] == "identity" and not model["hurdle"]
    )


def warnings(source: Source) -> Iterator[Text]:
    tables = source.summary.tables
    if "random" not in tables or "tests" not in tables:
        return
    tests, few = tables["tests"], tables["random"][tables["random"]["n_groups"] < FEW_GROUPS]
    # A test of a variance errs the other way, if at all.
    eager = tests["full"].isin(few["model"]) & (tests["test"] == "chi-square")
    if "p_bootstrap" in tests:
        eager &= tests["p_bootstrap"].isna()
    if eager.any():
        fewest = few[few["model"].isin(tests["full"][eager])].sort_values("n_groups").iloc[0]
        yield say(
            "{group} has only {count} groups. With under {few}, the p-values of χ² tests "
            "can be too small. Add {key} to the spec, and quote {column} instead.",
            group=source.label(fewest["group_factor"]),
            count=fewest["n_groups"],
            few=FEW_GROUPS,
            key=Name("validate: {bootstrap: 1000}"),
            column=Name("p_bootstrap"),
        )


def _structure(source: Source) -> Iterator[Text]:
    """What varies between which groups."""
    if (spreads := source.summary.tables.get("random")) is None or spreads.empty:
        return
    sds = spreads[spreads["kind"] == "sd"]
    varied = [
        say(
            "{what} for {group} ({count} levels)",
            what="an intercept"
            if row["term"] == INTERCEPT
            else say("a slope of {x}", x=source.label(row["term"])),
            group=source.label(row["group_factor"]),
            count=numbers.count(row["n_groups"]),
        )
        for row in records(sds.drop_duplicates(["group_factor", "term"]))
    ]
    everywhere = len(sds) == len(varied) * sds["model"].nunique() and all(
        m["random"] for m in source.models.values()
    )
    pattern = "The random effects were {varied}" + ("." if everywhere else ", though not in every model.")
    yield say(pattern, varied=listed(varied, most=len(varied)))


def methods(source: Source) -> Iterator[Text | str]:
    mixed = [model for model in source.models.values() if model["random"]]
    fitted = [model for model in mixed if model["method"] == "ml"]
    yield from _structure(source)
    if fitted:
        exact = all(map(_is_normal, fitted))
        how = "" if exact else ", integrating out the random effects by Laplace's approximation ({source})"
        yield say(f"Mixed models were fitted and compared by maximum likelihood{how}.", source=LAPLACE)
    if restricted := [Name(model["model"]) for model in fitted if model["reml"]]:
        which = "" if len(restricted) == len(fitted) else say(" of {names}", names=listed(restricted))
        yield say(
            "The reported estimates{which} are those of restricted maximum likelihood (REML).", which=which
        )
    if any(map(_is_normal, fitted)):
        pattern = "Linear mixed models' coefficients were tested by t, with approximate df ({r})."
        yield say(pattern, r=SATTERTHWAITE)
    if mixed and "icc" in source.summary.tables["fit"]:
        yield say(
            "We computed marginal and conditional R², and the intraclass correlation ({r}).", r=NAKAGAWA
        )
