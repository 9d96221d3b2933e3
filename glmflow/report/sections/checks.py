"""Whether each model in detail is sound: its findings, their mends, and the figures of its residuals."""

from collections.abc import Iterator

from markupsafe import Markup

from glmflow.report import numbers
from glmflow.report.figures.layers import read_figures
from glmflow.report.figures.residuals import residual_figures
from glmflow.report.findings import best_named
from glmflow.report.sets import Row
from glmflow.report.source import Content, Source
from glmflow.report.tables import Column, Table
from glmflow.report.text import Name, Reference, Text, from_note, listed, say

# Each check's name, and what its statistic is.
CHECKS = {
    "uniformity": ("distribution", "D"),
    "dispersion": ("dispersion", "ratio"),
    "zero_inflation": ("zeros", "ratio"),
    "outliers": ("outliers", "rows"),
    "residual_pattern": ("residual pattern", "R²"),
    "breusch_pagan": ("constant variance", "BP"),
    "shapiro_wilk": ("normality", "W"),
    "moran": ("spatial independence", "I"),
    "autocorrelation": ("temporal independence", "d"),
    "separation": ("separation", ""),
    "sample_size": ("sample size", ""),
    "vif": ("collinearity", "GVIF"),
}
# Causes before their symptoms: wrong scatter or a missed curve also upsets the shape and the tails.
URGENCY = ("separation", "dispersion", "zero_inflation", "residual_pattern", "breusch_pagan", "shapiro_wilk")
MOST_DRAWN = 6
MOST_WARNED = 3
MOST_TERMS = 8
LARGE_GVIF = 3  # the least that a reader may take for a fault

DUNN = Reference(
    "Dunn & Smyth 1996",
    "Dunn, P. K. & Smyth, G. K. (1996). Randomized quantile residuals. "
    "Journal of Computational and Graphical Statistics, 5, 236–244.",
)
FOX = Reference(
    "Fox & Monette 1992",
    "Fox, J. & Monette, G. (1992). Generalized collinearity diagnostics. "
    "Journal of the American Statistical Association, 87, 178–183.",
)
WAAGEPETERSEN = Reference(
    "Waagepetersen 2006",
    "Waagepetersen, R. (2006). A simulation-based goodness-of-fit test for random effects in generalized "
    "linear mixed models. Scandinavian Journal of Statistics, 33, 721–731.",
)
TESTS = {
    "uniformity": "their distribution (Kolmogorov-Smirnov test)",
    "outliers": "outliers",
    "residual_pattern": "patterns against fitted values and predictors",
    "dispersion": "over- and underdispersion",
    "zero_inflation": "the number of zeros",
    "breusch_pagan": "constant variance (Breusch-Pagan test)",
    "shapiro_wilk": "normality (Shapiro-Wilk test)",
    "moran": "spatial autocorrelation (Moran's I)",
    "autocorrelation": "temporal autocorrelation (Durbin-Watson test)",
}


def prepare(source: Source) -> Content | None:
    models = _by_model(source)
    if not models:
        return None
    figures, leaders = read_figures(source), _leaders(source, models)
    drawn = list(dict.fromkeys([*leaders, *models]))[:MOST_DRAWN]
    return {
        "models": [
            {
                "name": name,
                "open": name == leaders[0] or (name in leaders and bool(_with(rows, "fail"))),
                "standing": "best" if name in leaders and source.sets[0].ranked.size else "",
                "flag": _tally(rows),
                "table": _table(source, name, rows),
                "figures": list(filter(None, residual_figures(source, figures, name)))
                if name in drawn
                else [],
            }
            for name, rows in models.items()
        ],
        "undrawn": len(models) > len(drawn),
    }


def opening(source: Source) -> Iterator[Text]:
    models = _by_model(source)
    for name in _leaders(source, models)[:MOST_WARNED]:
        rows = models[name]
        is_sole_best = len(source.sets) == 1 and name in source.bests
        model = best_named(name) if is_sole_best else Name(name)
        if doubts := _with(rows, "warn"):
            pattern = "The checks of {m} warn about {w}"
            pattern += ", besides what fails below." if _with(rows, "fail") else "."
            yield say(pattern, m=model, w=_names(doubts))
        elif not _with(rows, "fail") and any(row["p_value"] is not None for row in rows):
            yield say("The checks find no fault in {m}.", m=model)


def warnings(source: Source) -> Iterator[Text]:
    models = _by_model(source)
    leaders = _leaders(source, models)
    failing = [name for name in dict.fromkeys([*leaders, *models]) if _with(models[name], "fail")]
    for name in failing[:MOST_WARNED]:
        failed = _with(models[name], "fail")
        several = len({row["check"] for row in failed}) > 1
        pattern = "{m} fails the check" + "s" * several + " of {w}."
        if name in leaders or name == failing[0]:
            pattern += " {meaning}" + (" Try {mend}." if failed[0]["mend"] else "")
        elif _names(failed) == _names(_with(models[failing[0]], "fail")):
            pattern = "{m} fails the same check" + "s" * several + "."
        meaning, mend = from_note(failed[0]["meaning"]), Name(failed[0]["mend"] or "")
        yield say(pattern, m=Name(name), w=_names(failed), meaning=meaning, mend=mend)
    if others := failing[MOST_WARNED:]:
        yield say("Checks also fail for {m}.", m=listed([Name(name) for name in others]))


def methods(source: Source) -> Iterator[Text]:
    models = _by_model(source)
    rows = [row for own in models.values() for row in own]
    tested = {row["check"] for row in rows if row["p_value"] is not None}
    if tests := [words for check, words in TESTS.items() if check in tested]:
        counts = [
            own[""]["counts"]
            for (name, kind), own in read_figures(source).items()
            if name and kind == "about"
        ]
        pattern = "We computed randomised quantile residuals ({dunn}) for {models}"
        pattern += ", given one draw of any random effects ({draw})" * any(one.high[0] for one in counts)
        pattern += ", and tested the residuals for {tests}"
        pattern += ", in a random sample of the rows." if any(one.y[0] < one.x[0] for one in counts) else "."
        which = say(
            "the model{s} {names}", s="s" * (len(models) > 1), names=listed([Name(name) for name in models])
        )
        yield say(pattern, dunn=DUNN, models=which, draw=WAAGEPETERSEN, tests=listed(tests, most=len(tests)))
    if any(sum(row["check"] == "vif" for row in own) > 1 for own in models.values()):
        yield say("Collinearity was measured by generalised variance inflation factors ({r}).", r=FOX)


def _by_model(source: Source) -> dict[str, list[Row]]:
    models: dict[str, list[Row]] = {}
    for row in source.rows("checks"):
        models.setdefault(row["model"], []).append(row)
    for rows in models.values():
        rows.sort(key=lambda row: row["check"] not in CHECKS)
    order = {name: place for place, name in enumerate(source.summary.tables["ranking"]["model"].head(2000))}
    return dict(sorted(models.items(), key=lambda item: order.get(item[0], len(order))))


def _leaders(source: Source, models: dict[str, list[Row]]) -> list[str]:
    """The best of each set, or else the first model that was checked."""
    best = [name for name in source.bests if name in models]
    return best or list(models)[:1]


def _with(rows: list[Row], verdict: str) -> list[Row]:
    found = [row for row in rows if row["verdict"] == verdict]
    return sorted(found, key=lambda row: (*URGENCY, row["check"]).index(row["check"]))


def check_name(row: Row) -> str:
    return CHECKS[row["check"]][0] if row["check"] in CHECKS else str(row["check"]).replace("_", " ")


def _names(rows: list[Row]) -> Text:
    return listed(list(dict.fromkeys(map(check_name, rows))))


def _tally(rows: list[Row]) -> str:
    failed, doubted = (len({row["check"] for row in _with(rows, verdict)}) for verdict in ("fail", "warn"))
    words = [
        f"{numbers.counted(failed, 'check')} failed" if failed else "",
        numbers.counted(doubted, "warning") if doubted else "",
    ]
    return ", ".join(filter(None, words))


def _table(source: Source, model: str, rows: list[Row]) -> Table:
    inflations = sorted(
        (row for row in rows if row["check"] == "vif"), key=lambda row: -(row["statistic"] or 0)
    )
    flagged = [row for row in inflations if row["verdict"] != "ok"][:MOST_TERMS]
    shown = [row for row in rows if row["check"] != "vif"] + (flagged or inflations[:1])
    shown = _with(shown, "fail") + _with(shown, "warn") + [row for row in shown if row["verdict"] == "ok"]
    columns = [
        Column("Check", [_title(source, row) for row in shown], "text"),
        Column("Verdict", [_verdict(row) for row in shown], "text"),
        Column("Statistic", [_statistic(row) for row in shown]),
        Column("p-value", [numbers.proportion(row["p_value"]) for row in shown]),
        Column("What it means", [_meaning(row) for row in shown], "prose"),
    ]
    hidden = len(inflations) > max(len(flagged), 1)
    notes = [say("Every term's GVIF is in {file}.", file=Name("checks.csv"))] if hidden else []
    if any(row["verdict"] == "ok" and (row["statistic"] or 0) >= LARGE_GVIF for row in inflations[:1]):
        notes.append(
            say("A large GVIF can be harmless: it grows with a term's columns, and in interactions.")
        )
    return Table(f"Checks of {model}", columns, notes)


def _title(source: Source, row: Row) -> object:
    title = check_name(row)[:1].upper() + check_name(row)[1:]
    if not row["term"]:
        return title
    return say("{title}{gap}{term}", title=title, gap=Markup("<br>"), term=source.label(row["term"]))


def _verdict(row: Row) -> object:
    if row["verdict"] != "ok":
        return Markup('<span class="flag">{}</span>').format(row["verdict"])
    return numbers.DASH if str(row["meaning"]).startswith("Not tested") else "ok"


def _statistic(row: Row) -> str:
    value, symbol = row["statistic"], CHECKS.get(row["check"], ("", ""))[1]
    if value is None:
        return numbers.DASH
    is_whole = row["check"] in ("outliers", "separation") or 100 <= abs(value) < numbers.LARGEST_PLAIN
    number = numbers.count(round(value)) if is_whole else numbers.fixed(value, 3 if abs(value) < 1 else 2)
    return f"{symbol} {number}".strip() if symbol != "rows" else numbers.counted(value, "row")


def _meaning(row: Row) -> object:
    meaning = from_note(row["meaning"]) or ""
    return say("{meaning} Try {mend}.", meaning=meaning, mend=Name(row["mend"])) if row["mend"] else meaning
