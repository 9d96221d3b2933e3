"""What the ranking says, in plain sentences."""

from contextlib import suppress
from typing import Any

import pandas as pd

from glmflow.report.numbers import count, counted, fixed, percent
from glmflow.report.sets import RankedSet, Row, records
from glmflow.report.text import MOST_LISTED, Name, Text, from_note, listed, say
from glmflow.results.privacy import file_name
from glmflow.results.summary import Summary

CLOSE = 2  # Burnham & Anderson (2002), Model Selection and Multimodel Inference, section 2.6
CLOSE_LOO = 8  # 4 in elpd: Sivula et al. (2020), arXiv:2008.10296
LONGEST_LIST = 60  # characters
TIED = 1e-4  # what the solver's tolerance can leave between two spellings of one model

# For each status: what happened to one model, and to several.
TROUBLES = {
    "failed": ("could not be fitted, and is not ranked", "could not be fitted, and are not ranked"),
    "not_converged": ("did not converge, and is not ranked", "did not converge, and are not ranked"),
    "too_few_rows": (
        "has too many parameters for so few rows, and is not ranked",
        "have too many parameters for so few rows, and are not ranked",
    ),
    "separated": (
        "is separated: it predicts some rows perfectly, so some of its estimates are infinite",
        "are separated: they predict some rows perfectly, so some of their estimates are infinite",
    ),
    "singular": (
        "is singular: an estimate lies at the edge of its range",
        "are singular: each has an estimate at the edge of its range",
    ),
}
DROPPED_FOR = {"missing": "missing values", "no weight": "a weight of zero", "no trials": "having no trials"}
MEASURES = (
    "The best model's R² is {r2_marginal}, or {r2_conditional} counting its random effects.",
    "The best model's R² is {r2}.",
    "The best model's R² is {r2_tjur} (Tjur's).",
    "The best model's R² is {r2_deviance} (the share of the deviance that it accounts for).",
    "The best model's R² is {r2_lr} (Cox and Snell's).",
)
EXPLAINED_BY_STATUS = {"separated", "too_few_rows"}  # their notes would say the same again


def headline(group: RankedSet) -> Text:
    if group.ranked.empty:
        return say("No candidate could be ranked.")
    best = records(group.ranked.head(1))[0]
    name = Name(best["model"])
    if len(group.ranked) == 1:
        return say("{name} is the only {kind}, so nothing competes with it.", name=name, kind=_kind(group))
    return say(
        "{name} {verb} of {many} {kind}s by {criterion}, with {share} of the {weight}.",
        weight="stacking weight" if group.criterion == "LOO" else "weight",
        name=name,
        verb="ties for best" if group.ranked["delta"].iloc[1] < TIED else "is the best",
        many=count(len(group.ranked)),
        kind=_kind(group),
        criterion=group.criterion,
        share=percent(best["weight"]),
    )


def _kind(group: RankedSet) -> str:
    return "candidate" if len(group.ranked) == len(group.candidates) else "ranked candidate"


def one_line(sets: list[RankedSet]) -> str:
    """The answer as the index of reports gives it."""
    opening = f"The candidates form {len(sets)} separate sets. In the first: " if len(sets) > 1 else ""
    troubled = sum(int((group.candidates["status"] != "ok").sum()) for group in sets)
    warning = f" {counted(troubled, 'fit')} {'needs' if troubled == 1 else 'need'} attention."
    return f"{opening}{headline(sets[0])}{warning if troubled else ''}"


def comparison(group: RankedSet) -> list[Text]:
    """How the other candidates of a set stand beside its best."""
    if len(group.ranked) < 2:
        return []
    others = group.ranked.iloc[1:]
    if group.criterion == "LOO":
        return [sentence for sentence in (_loo_rivals(others), _null(group)) if sentence]
    close = others.iloc[: int((others["delta"] <= CLOSE).sum())]
    plain = close["extends"].isna()
    tied = close["delta"] < TIED
    sentences = [
        _ties(group, close[plain & tied]),
        _rivals(group, close[plain & ~tied]),
        _passengers(close[~plain], group, alone=not plain.any()),
        _clear_lead(group, others) if close.empty else None,
        _null(group),
        _c_hat(group),
    ]
    return [sentence for sentence in sentences if sentence]


def is_close(model: Row) -> bool:
    """Whether the data fail to tell a row of the ranking from the best of its set."""
    if model.get("LOO") is None:
        return bool(model["delta"] <= CLOSE)
    return bool(model["delta"] < max(CLOSE_LOO, 2 * (model["delta_se"] or 0)))


def closeness(criterion: str) -> str:
    return f"{CLOSE_LOO} LOO or two standard errors" if criterion == "LOO" else f"{CLOSE} {criterion}"


def _loo_rivals(others: pd.DataFrame) -> Text:
    rivals, rule = others[[is_close(row) for row in records(others)]], closeness("LOO")
    if rivals.empty:
        return say("No other candidate is within {rule} of it.", rule=rule)
    pattern = "{names} {verb} within {rule} of the best: the data do not clearly choose between them."
    return say(pattern, names=_names(rivals), verb="is" if len(rivals) == 1 else "are", rule=rule)


def explained(fit: Row) -> str | None:
    """The R² that suits a model, from its row of the fit table. A ranking alone cannot say if any is good."""
    known = {name: fixed(value) for name, value in fit.items() if name.startswith("r2") and value is not None}
    for pattern in MEASURES:
        with suppress(KeyError):
            return pattern.format(**known)
    return None


def _names(models: pd.DataFrame) -> Text:
    first = models.head(MOST_LISTED)
    return named_or_ranked(first["model"].tolist(), first["rank"].tolist(), len(models))


def named_or_ranked(names: list[str], ranks: list[Any], total: int, most: int = MOST_LISTED) -> Text:
    """Several long names, as a dredge has, are easier to find by their ranks."""
    if _are_long(names) and not any(map(pd.isna, ranks)):
        return say("The models ranked {ranks}", ranks=listed(list(map(count, ranks)), total, most))
    return listed([Name(name) for name in names], total, most)


def best_named(name: str) -> object:
    """For a model that the headline has named already. A dredge's names are too long to repeat."""
    return "the best model" if " + " in name else Name(name)


def _are_long(names: list[str]) -> bool:
    return len(names) > 1 and sum(map(len, names)) > LONGEST_LIST and any(" + " in name for name in names)


def _ties(group: RankedSet, tied: pd.DataFrame) -> Text | None:
    if tied.empty:
        return None
    verb = "has" if len(tied) == 1 else "have"
    return say(
        "{names} {verb} the same {criterion}.", names=_names(tied), verb=verb, criterion=group.criterion
    )


def _rivals(group: RankedSet, rivals: pd.DataFrame) -> Text | None:
    if rivals.empty:
        return None
    each = [
        say(
            "{name} ({delta} {gap})", name=Name(row["model"]), delta=group.delta_name, gap=fixed(row["delta"])
        )
        for row in records(rivals.head(MOST_LISTED))
    ]
    return say(
        "{names} {verb} within {close} of the best: the data do not clearly choose between them.",
        names=_names(rivals)
        if _are_long(rivals["model"].head(MOST_LISTED).tolist())
        else listed(each, len(rivals)),
        verb="is a rival," if len(rivals) == 1 else "are rivals,",
        close=CLOSE,
    )


def _passengers(passengers: pd.DataFrame, group: RankedSet, alone: bool) -> Text | None:
    if passengers.empty:
        return None
    if len(passengers) == 1:
        pattern = "{names} is {also}within {close} {criterion} of the best, but is no rival: it only adds to "
        pattern += "{simpler}, which ranks higher."
    else:
        pattern = "{names} are {also}within {close} {criterion} of the best, but are no rivals: each only "
        pattern += "adds to a simpler model that ranks higher."
    return say(
        pattern,
        names=_names(passengers),
        also="" if alone else "also ",
        close=CLOSE,
        criterion=group.criterion,
        simpler=Name(passengers["extends"].iloc[0]),
    )


def _clear_lead(group: RankedSet, others: pd.DataFrame) -> Text:
    second = records(others.head(1))[0]
    pattern = "No other {kind} is within {close} {criterion} of it"
    pattern += "." if second["model"] == group.null else ": the next, {name}, trails by {gap}."
    return say(
        pattern,
        kind=_kind(group),
        close=CLOSE,
        criterion=group.criterion,
        name=Name(second["model"]),
        gap=fixed(second["delta"]),
    )


def _null(group: RankedSet) -> Text | None:
    if group.null is None:
        return say(
            "This ranking has no model without predictors ({formula}) to show what they add.",
            formula=Name("~ 1"),
        )
    found = records(group.ranked[group.ranked["model"] == group.null])
    if not found:
        return None
    if found[0]["rank"] == 1:
        if "offset(" in found[0]["formula"]:
            return say("The best has only an offset: no candidate with other predictors ranks above it.")
        return say("The best is the null model: no candidate with predictors ranks above it.")
    gap, close = found[0]["delta"], is_close(found[0])
    ending = "by only {gap}, so the best is not clearly better than no predictors." if close else "by {gap}."
    opening = "The null model trails " if group.null in ("null", "1") else "The null model, {name}, trails "
    return say(opening + ending, name=Name(group.null), gap=fixed(gap))


def _c_hat(group: RankedSet) -> Text | None:
    if group.c_hat is None or not group.criterion.startswith("Q"):
        return None
    pattern = "{criterion} allows for a dispersion (ĉ) of {c_hat}."
    return say(pattern, criterion=group.criterion, c_hat=fixed(group.c_hat))


def troubles(summary: Summary) -> list[Text]:
    """A sentence for every status that is not `ok`, and for sound fits that could not be ranked."""
    ranking = summary.tables["ranking"]
    troubled = ranking.loc[
        (ranking["status"] != "ok") | ranking["rank"].isna(), ["model", "rank", "status", "note"]
    ]
    sentences = []
    for status, (one, several) in (TROUBLES | {"ok": ("is not ranked", "are not ranked")}).items():
        models = troubled[troubled["status"] == status]
        if models.empty:
            continue
        shared = status not in EXPLAINED_BY_STATUS and models["note"].nunique(dropna=False) == 1
        # The ranking gives every note, so that of an also-ran need not stand above it too.
        matters = bool((models["rank"].fillna(1) == 1).any())
        note = from_note(models["note"].iloc[0]) if shared and matters else None
        sentences.append(
            say(
                "{names} {what}. {note}" if note else "{names} {what}.",
                names=_names(models),
                what=one if len(models) == 1 else several,
                note=note,
            )
        )
    return sentences


def why_dropped(summary: Summary) -> str:
    reasons = dict.fromkeys(summary.details["dropped"]["reason"])
    return " or ".join(DROPPED_FOR.get(reason, reason) for reason in reasons)


def rows_used(summary: Summary) -> Text:
    rows = records(summary.details["rows"])[0]
    source: object = Name(file_name(rows["file"])) if rows["sha256"] and rows["file"] else "the data"
    if others := rows.get("other_groups"):
        # The filter's count is of the whole file, so it says nothing of one group.
        passing = " that pass the filter" if rows["filtered_out"] else ""
        source = say("this group in {file}{passing}", file=source, passing=passing)
        rows |= {"read": rows["read"] - rows["filtered_out"] - others, "filtered_out": 0}
    if rows["fitted"] == rows["read"]:
        return say(
            "The analysis uses all {rows} of {source}.", rows=counted(rows["read"], "row"), source=source
        )
    why = why_dropped(summary)
    losses = {"left out by the filter": rows["filtered_out"], f"dropped for {why}": rows["dropped"]}
    return say(
        "Every candidate uses the same {fitted} of the {read} rows of {source}: {lost}.",
        fitted=count(rows["fitted"]),
        read=count(rows["read"]),
        source=source,
        lost=listed([f"{count(n)} {'was' if n == 1 else 'were'} {how}" for how, n in losses.items() if n]),
    )
