"""Bayesian fits: how the sampling went, priors beside posteriors, and predictive checks."""

from collections.abc import Iterator

import pandas as pd

from glmflow.estimators.bayes.diagnostics import RANKABLE, SOUND, Mixing
from glmflow.report import numbers
from glmflow.report.figures.posterior import density_chart, predictive_chart, trace_chart
from glmflow.report.sets import Row, records
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table, first_of
from glmflow.report.text import MOST_LISTED, Name, Reference, Text, listed, say

MOST_ROWS = 50
MOST_PRIORS_NAMED = 12
EXTREME = 0.01  # of the simulations, on either side

NUTS = Reference(
    "Hoffman & Gelman 2014",
    "Hoffman, M. D. & Gelman, A. (2014). The No-U-Turn sampler: adaptively setting path lengths in "
    "Hamiltonian Monte Carlo. Journal of Machine Learning Research, 15, 1593–1623.",
)
RHAT = Reference(
    "Vehtari et al. 2021",
    "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. & Bürkner, P.-C. (2021). Rank-normalization, "
    "folding, and localization: an improved R-hat for assessing convergence of MCMC. "
    "Bayesian Analysis, 16, 667–718.",
)
PSIS = Reference(
    "Vehtari et al. 2017",
    "Vehtari, A., Gelman, A. & Gabry, J. (2017). Practical Bayesian model evaluation using leave-one-out "
    "cross-validation and WAIC. Statistics and Computing, 27, 1413–1432.",
)
STACKING = Reference(
    "Yao et al. 2018",
    "Yao, Y., Vehtari, A., Simpson, D. & Gelman, A. (2018). Using stacking to average Bayesian predictive "
    "distributions. Bayesian Analysis, 13, 917–1007.",
)


def prepare(source: Source) -> Content | None:
    if not (sampling := source.rows("sampling")):
        return None
    traces = source.summary.details.get("posterior_traces")
    drawn = set() if traces is None else set(traces["model"].unique())
    models = [_model(source, row) for row in sampling if row["model"] in drawn]
    return {"table": _sampling_table(sampling), "models": models, "sound": SOUND, "rankable": RANKABLE}


def warnings(source: Source) -> Iterator[Text]:
    mixed = [row for row in source.rows("sampling") if row["mixed"]]
    if rough := [Name(row["model"]) for row in mixed if _verdict(row) == "rough"]:
        pattern = (
            "The posterior sample of {models} is rough, so its limits may be off. See the ranking's notes."
        )
        yield say(pattern, models=listed(rough))
    if len(mixed) > 1 and (swayed := [Name(row["model"]) for row in mixed if row["high_pareto_k"]]):
        pattern = "Single rows sway {models} so much (high Pareto k) that LOO may be too favourable there."
        yield say(pattern, models=listed(swayed))


def methods(source: Source) -> Iterator[Text]:
    if not (sampling := source.rows("sampling")):
        return
    runs = dict.fromkeys(
        f"{numbers.counted(row['chains'], 'chain')} of {numbers.count(row['draws'])} draws after "
        f"{numbers.count(row['warmup'])} of warm-up"
        for row in sampling
    )
    yield say(
        "We sampled posteriors with the No-U-Turn sampler ({nuts}) in nutpie, with {runs}, and report "
        "posterior means with {level} equal-tailed credible intervals.",
        nuts=NUTS,
        runs=listed(list(runs), last="or"),
        level=source.level,
    )
    yield from _prior_sentences(source, sampling[0]["model"], len(sampling) > 1)
    if mixed := [row for row in sampling if row["mixed"]]:
        yield say(
            "In the models reported, R-hat ({rhat}) was at most {most}, bulk and tail effective sample sizes "
            "were at least {least}, and {divergent} diverged.",
            rhat=RHAT,
            most=numbers.fixed(max(row["max_rhat"] for row in mixed), 3),
            least=numbers.count(min(row["min_ess"] for row in mixed)),
            divergent=numbers.counted(total, "draw")
            if (total := sum(r["divergent"] for r in mixed))
            else "no draw",
        )
    if len(mixed) > 1:
        pattern = (
            "Leave-one-out densities came from Pareto-smoothed importance sampling ({psis}), and model "
            "weights from stacking ({stacking})."
        )
        yield say(pattern, psis=PSIS, stacking=STACKING)


def _prior_sentences(source: Source, model: str, others: bool) -> Iterator[Text]:
    rows = source.rows("priors", [model])
    sharing: dict[str, list[Text]] = {}
    for row in rows:
        sharing.setdefault(_prior(row), []).append(_title(source, row))
    named = [say("{prior} for {names}", prior=prior, names=listed(names)) for prior, names in sharing.items()]
    clauses = [part for clause in named[:MOST_PRIORS_NAMED] for part in ("; ", clause)][1:]
    yield say("The priors of {model} were: {priors}.", model=Name(model), priors=Text(tuple(clauses)))
    if others or len(named) > MOST_PRIORS_NAMED or max(map(len, sharing.values())) > MOST_LISTED:
        yield say("Every prior is listed in priors.csv.")
    if any(row["default"] for row in rows):
        which = "The priors" if all(row["default"] for row in rows) else "Priors that we did not choose"
        yield say("{which} were weakly informative defaults, scaled to the data.", which=which)


def _of(frame: pd.DataFrame, model: str) -> pd.DataFrame:
    return frame[frame["model"] == model]


def _verdict(row: Row) -> str:
    if not row["mixed"]:
        return "not mixed"
    mixing = Mixing(row["max_rhat"], row["min_ess"], row["divergent"], row["chains"] * row["draws"])
    return "mixed" if all(mixing.passes(SOUND)) else "rough"


def _sampling_table(sampling: list[Row]) -> Table:
    rows = sampling[:MOST_ROWS]
    columns = [
        Column("Model", [Name(row["model"]) for row in rows], "name"),
        Column("Chains", [_verdict(row) for row in rows], "text"),
        Column("Draws", [f"{row['chains']} × {numbers.count(row['draws'])}" for row in rows]),
        Column("Largest R-hat", [numbers.fixed(row["max_rhat"], 3) for row in rows]),
        Column("Smallest ESS", [numbers.count(row["min_ess"]) for row in rows]),
        Column("Divergent", [numbers.count(row["divergent"]) for row in rows]),
        Column("Rows with high k", [numbers.count(row["high_pareto_k"]) for row in rows]),
    ]
    styles = ["" if _verdict(row) == "mixed" else "attention" for row in rows]
    return Table("How the sampling went", columns, first_of(MOST_ROWS, len(sampling), "sampling.csv"), styles)


def _title(source: Source, row: Row, centred: bool = True) -> Text:
    """With `centred`, an intercept is named as its prior sees it."""
    patterns = {
        "zero": "{term} (zero part)",
        "dispersion": "{term} (dispersion)",
        "sd": "SD of {term} by {group}",
        "cor": "correlation of {term} by {group}",
        "smooth": "SD of {term}" if row["lower"] == 0 else "straight part {term}",
    }
    pattern = "centred " * (centred and row["centred"]) + patterns.get(row["part"], "{term}")
    return say(pattern, term=source.label(row["term"]), group=source.label(row["group_factor"] or ""))


def _prior(row: Row) -> str:
    prior = str(row["prior"]).replace("-", numbers.MINUS)
    if row["lower"] is None or prior.startswith("lkj"):
        return prior
    if row["upper"] is not None:
        return f"{prior} from {row['lower']:g} to {row['upper']:g}"
    return prior if prior.startswith(("gamma", "exponential")) else f"{prior} above {row['lower']:g}"


def _model(source: Source, sampling: Row) -> Content:
    name, details = sampling["model"], source.summary.details
    priors, colour = source.rows("priors", [name]), source.colour(name)
    titles, densities = [_title(source, row) for row in priors], _of(details["posterior_densities"], name)
    drawn = densities["parameter"].nunique()
    some = f" Of {len(priors)} parameters, the first and the slowest to mix are drawn." * (
        drawn < len(priors)
    )
    caption = "Posteriors, with their priors. A prior that is low and level here left the answer to the data."
    content: Content = {
        "name": name,
        "verdict": _verdict(sampling),
        "table": _parameter_table(source, name, priors),
        "densities": sampling["mixed"]
        and source.figure(f"posterior-{name}", density_chart(densities, titles, colour), caption + some),
        "traces": source.figure(
            f"traces-{name}",
            trace_chart(_of(details["posterior_traces"], name), titles),
            "Traces, thinned. Sound chains overlap in one level band, and none drifts or sticks.",
        ),
    }
    return content | (_predictive(source, name) if sampling["mixed"] else {})


def _parameter_table(source: Source, name: str, priors: list[Row]) -> Table:
    rows, shown = source.rows("posterior", [name])[:MOST_ROWS], priors[:MOST_ROWS]
    columns = [
        Column("Parameter", [_title(source, row, centred=False) for row in shown], "name"),
        Column(
            "Prior", [_prior(row) + " †" * row["centred"] + " *" * row["default"] for row in shown], "text"
        ),
        Column("Mean", [numbers.estimate(row) for row in rows]),
        Column(source.limits_name, [numbers.limits(row) for row in rows]),
        Column("R-hat", [numbers.fixed(row["rhat"], 3) for row in rows]),
        Column("ESS", [numbers.count(min(row["ess_bulk"] or 0, row["ess_tail"] or 0)) for row in rows]),
    ]
    marks = {
        "default": "* A default, scaled to the data.",
        "centred": "† The prior holds with predictors at their means, the estimate with them at zero.",
    }
    notes = [note for mark, note in marks.items() if any(row[mark] for row in shown)]
    filled = [column for column in columns if set(map(str, column.cells)) != {numbers.DASH}]
    return Table(
        f"Parameters of {name}", filled, [*notes, *first_of(MOST_ROWS, len(priors), "posterior.csv")]
    )


def _predictive(source: Source, name: str) -> Content:
    details = source.summary.details
    frames = {
        kind: own
        for kind in ("shares", "statistics", "values", "groups")
        if f"predictive_{kind}" in details and len(own := _of(details[f"predictive_{kind}"], name))
    }
    pattern = (
        "The data beside data simulated from the prior and from the posterior, whose {limits} the boxes "
        "span. The end bins hold all that lies beyond. A sound prior allows the data, and a sound "
        "posterior matches them."
    )
    column, tried = frames["groups"].iloc[0][["column", "columns"]] if "groups" in frames else ("", 0)
    if tried:
        pattern += " {column} is not in the model" + (
            ", and fits worst of {tried} such columns." if tried > 1 else "."
        )
    caption = say(pattern, limits=source.limits_name, column=source.label(column), tried=tried)
    chart = predictive_chart(frames, source.label, source.colour(name))
    return {
        "predictive": source.figure(f"predictive-{name}", chart, caption),
        "statistics": _statistics_table(name, frames["statistics"], source.limits_name),
    }


def _statistics_table(name: str, statistics: pd.DataFrame, limits_name: str) -> Table:
    prior, posterior = (records(statistics[statistics["source"] == one]) for one in ("prior", "posterior"))

    def spans(rows: list[Row]) -> list[str]:
        return [numbers.between(*(numbers.significant(row[end]) for end in ("low", "high"))) for row in rows]

    verdicts = [
        "model too low"
        if row["above"] < EXTREME
        else "model too high"
        if row["above"] > 1 - EXTREME
        else "ok"
        for row in posterior
    ]
    columns = [
        Column("Statistic", [row["statistic"] for row in posterior], "text"),
        Column("Data", [numbers.significant(row["observed"]) for row in posterior]),
        Column("Prior", spans(prior)),
        Column("Posterior", spans(posterior)),
        Column("Verdict", verdicts, "text"),
    ]
    note = f"{limits_name} of the simulated values. A misfit is named when {1 - EXTREME:.0%} lie to one side."
    styles = ["" if verdict == "ok" else "attention" for verdict in verdicts]
    return Table(f"Predictive checks of {name}", columns, [note], styles)
