"""What must hold of any result: numbers make sense, gaps have reasons, and advice works."""

import html
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from glmflow import GlmflowError
from glmflow.model.gaps import NOTES, Gap
from glmflow.spec.schema import Dredge, Model

Tables = Mapping[str, pd.DataFrame]
Spec = dict[str, Any]

ROUNDING = 1e-6
ABSURD = 1e20  # the square of a predictor in tiny units has a coefficient of 1e14
SHARES = re.compile(r"p_(?!loo).*|weight|cum_weight|sum_of_weights|selected|agreement|auc|resid_quantile")
POSITIVE = re.compile(
    r"std_error|adjusted_se|df|df_denominator|delta|chisq|f|rmse|leverage|cooks_distance|edf"
)
SIDED_LINKS = ("identity", "sqrt", "inverse", "inverse_squared")
ESTIMATES = ["estimate", "std_error", "conf_low", "conf_high"]
# The columns that a sound fit fills, unless the row has a note.
FILLED = {
    "ranking": ["df"],
    "coefficients": ESTIMATES,
    "averaged": ESTIMATES,
    "means": ESTIMATES,
    "slopes": ESTIMATES,
    "contrasts": [*ESTIMATES, "p_value"],
    "predictions": ESTIMATES,
    "tests": ["p_value"],
    "terms": ["p_value"],
    "anova": ["p_value"],
    "random": ["estimate"],
    "dependence": ["estimate"],
    "smooths": ["edf"],
    "observations": ["fitted", "resid_quantile"],
    "solutions": ESTIMATES,
    "effects": ["estimate", "conf_low", "conf_high"],
    "effect_sizes": ["estimate", "conf_low", "conf_high"],
}
EXPLAINED_BY_THE_RANKING = ("ranking", "random", "dependence", "smooths", "observations")
NOTES_ARE_OF_GAPS = set(FILLED) - {*EXPLAINED_BY_THE_RANKING, "coefficients"}
NONSENSE = re.compile(r"\b(nan|NaN|inf|None(?! of))\b|<NA>|[−-]0\.0+(?![\d.e])|\b\d{16,}\b|\d(,\d{3}){5,}")
SETTINGS = re.compile(r"(?:remove `\w+`|`\w+: [^`]+`)(?:,? (?:with|and) (?:remove `\w+`|`\w+: [^`]+`))*")


def table_faults(tables: Tables, spec: Spec, low: float, high: float) -> Iterator[str]:
    """`low` and `high` are the ends of the response's range."""
    ranking = tables["ranking"]
    noted = set(ranking["model"][(ranking["status"] != "ok") | ranking["note"].str.contains("aliased")])
    for name, table in tables.items():
        yield from (f"`{name}`: {fault}" for fault in (*_senseless(name, table), *_gaps(name, table, noted)))
    family = _model_of(spec, "full")["family"]
    is_bounded = _model_of(spec, "full").get("link") != "identity" and "parameters" not in str(spec)
    for name in ("means", "predictions") if is_bounded and family != "ordinal" else ():
        values = tables.get(name, pd.DataFrame()).filter(regex="^(estimate|pred_)").to_numpy(float)
        if ((values < low - ROUNDING) | (values > high + ROUNDING)).any():
            yield f"`{name}` leave the response's range"
    for name in {"predictions", "effects"} & set(tables):
        values = tables[name].reindex(columns=["pred_low", "estimate"])
        if (values["pred_low"] > 1 + 2 * values["estimate"].abs()).any():
            yield f"`{name}`: a prediction interval lies far above its estimate"
    yield from _ranking_faults(ranking, spec)
    yield from _false_reasons(tables, spec)


def _false_reasons(tables: Tables, spec: Spec) -> Iterator[str]:
    """A reason must agree with what the spec and the other tables say."""
    model = _model_of(spec, "full")
    is_curve = "parameters" in model
    is_sound = (tables["ranking"]["status"] == "ok").all()
    has_edge = model.get("link") in SIDED_LINKS or (model["family"], model.get("link")) == ("binomial", "log")
    for name in sorted(NOTES_ARE_OF_GAPS & set(tables) - {"averaged"}):
        table = tables[name]
        sizes = table.filter(["estimate"]).abs().to_numpy(float)
        is_moderate = ((sizes > 1 / ABSURD) & (sizes < ABSURD)).any(axis=1)
        impossible = {
            Gap.TOO_LARGE: is_moderate & (name not in ("contrasts", "slopes")),
            Gap.INFINITE: is_sound,
            Gap.UNDETERMINED: is_sound,
            Gap.OUT_OF_RANGE: not (has_edge or is_curve),
            Gap.NO_MEAN_OVER_GROUPS: not is_curve,
            Gap.MISSING: name != "predictions",
        }
        for gap, holds in impossible.items():
            if ((table["note"] == NOTES[gap]) & holds).any():
                yield f"`{name}` gives a false reason: {NOTES[gap]}"


def _senseless(name: str, table: pd.DataFrame) -> Iterator[str]:
    numbers = {str(key): own.to_numpy(float) for key, own in table.select_dtypes("number").items()}
    for key, values in numbers.items():
        if SHARES.fullmatch(key) and ((values < -ROUNDING) | (values > 1 + ROUNDING)).any():
            yield f"`{key}` is outside 0 to 1"
        if POSITIVE.fullmatch(key) and "model" in table and (values < -ROUNDING).any():
            yield f"`{key}` is negative"
        if key.startswith(("r2", "icc", "leverage")) and (values > 1 + ROUNDING).any():
            yield f"`{key}` is over 1"
        is_coefficient = name in ("coefficients", "averaged") and key == "estimate"
        if is_coefficient and ((np.abs(values) > ABSURD) & table["note"].isna()).any():
            yield "an estimate has run away"
        stem = key.removesuffix("_low")
        if stem != key and name != "bootstrap" and f"{stem}_high" in numbers:
            low, high = values, numbers[f"{stem}_high"]
            middle = numbers.get("estimate" if stem in ("conf", "profile") else stem, low)
            with np.errstate(invalid="ignore"):
                slack = ROUNDING * (1 + np.abs(middle))
                if ((low > high + slack) | (low > middle + slack) | (middle > high + slack)).any():
                    yield f"`{stem}` limits do not hold their estimate"


def _gaps(name: str, table: pd.DataFrame, noted: set[str]) -> Iterator[str]:
    """A row gives its own reason, unless it describes a fit that has a note in the ranking."""
    has_reason = table["note"].notna() if "note" in table else np.zeros(len(table), bool)
    if name in EXPLAINED_BY_THE_RANKING:
        has_reason = has_reason | table["model"].isin(noted)
    for key in FILLED.get(name, ()):
        if key in table and (table[key].isna() & ~has_reason).any():
            yield f"`{key}` is empty with no reason"
            return
    is_whole = table.filter(regex="^(estimate|std_error|conf_|p_value|pred_|difference$)").notna().all(axis=1)
    if name in NOTES_ARE_OF_GAPS and (has_reason & is_whole).any():
        yield "a full row has a note"


def _ranking_faults(ranking: pd.DataFrame, spec: Spec) -> Iterator[str]:
    if ((ranking["status"] != "ok") & (ranking["note"].fillna("") == "")).any():
        yield "a status has no note"
    for _, own in ranking.groupby([key for key in ("group", "set") if key in ranking]):
        is_whole = spec.get("dredge", {}).get("search", "all") == "all"
        if is_whole and own["weight"].notna().any() and abs(own["weight"].sum() - 1) > ROUNDING:
            yield "the weights do not sum to 1"
        loglik = own[own["rank"].notna()].set_index("model")["loglik"]
        is_nested = not re.search(r"parameters|\b(s|te)\(", str(spec))
        if is_nested and loglik.get("null", -np.inf) > loglik.get("full", np.inf) + 0.1:
            yield "a model fits worse than one that it holds"


def page_faults(folder: Path) -> Iterator[str]:
    for page in (*folder.rglob("report.html"), *folder.glob("methods.md")):
        text = re.sub(r"<(style|script|svg)\b.*?</\1>", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        text = " ".join(html.unescape(re.sub("<[^>]+>", " ", text)).split())
        if found := NONSENSE.search(text):
            yield f"{page.name} says `{found[0][:20]}`: {text[max(found.start() - 70, 0) : found.end() + 30]}"


def _model_of(spec: Spec, name: str) -> Spec:
    models = spec.get("models", {})
    return dict(models.get(name) or models.get("full") or spec["dredge"])


def _changes(text: str) -> Iterator[Spec]:
    """Each piece of advice in a message, as the keys to set. None removes a key."""
    for piece in SETTINGS.findall(text):
        yield dict(item for line in piece.split("`")[1::2] for item in _setting(line).items())


def _setting(line: str) -> Spec:
    return dict(yaml.safe_load(line)) if ": " in line else {line: None}


def _changed(model: Spec, changes: Spec) -> Spec:
    """A family's links are its own."""
    changed = model | ({"link": None} if "family" in changes else {}) | changes
    return {key: value for key, value in changed.items() if value is not None}


def _after_refusal(spec: Spec, changes: Spec) -> Spec:
    if not set(changes) <= set(Dredge.model_fields):
        return spec | changes
    if "dredge" in spec:
        return spec | {"dredge": _changed(spec["dredge"], changes)}
    return spec | {"models": {"full": _changed(spec["models"]["full"], changes)}}


def _kind(error: GlmflowError) -> str:
    return re.sub(r"\d+", "", error.faults[0].cause)


def _plain(spec: Spec) -> Spec:
    """The same formula and search, for a gaussian model with no other key."""
    kept = ("formula", "parameters", "search")
    removed = {key: None for key in _model_of(spec, "full") if key not in kept}
    return _after_refusal(spec, removed) | {"response": "y"}


def _after_run(spec: Spec, name: str, formula: str, changes: Spec) -> Spec:
    """A model's keys go into a copy of it, and a dredge's into the dredge."""
    if not set(changes) <= set(Model.model_fields):
        return _after_refusal(spec, changes)
    model = {key: own for key, own in _model_of(spec, name).items() if key in Model.model_fields}
    copy = _changed(model | {"formula": formula}, changes)
    return spec | {"models": spec.get("models", {}) | {"mended": copy}, "validate": False}


def _advice(spec: Spec, outcome: Tables | GlmflowError) -> Iterator[tuple[str, Spec, Spec]]:
    """Who gives it, what it changes, and the spec then."""
    if isinstance(outcome, GlmflowError):
        first, *others = outcome.faults
        if all(other.mend == first.mend for other in others) and "to the formula" not in first.mend:
            several, _, yes_or_no = first.mend.partition("A yes or no")
            for changes in _changes(yes_or_no if yes_or_no and ">" in spec["response"] else several):
                yield f"the refusal “{first.cause}”", changes, _after_refusal(spec, changes)
        return
    ranking = outcome["ranking"].drop_duplicates("model").set_index("model")
    for name, note in ranking["note"].dropna().drop_duplicates().items():
        for changes in _changes(note):
            yield f"“{note[:60]}”", changes, _after_run(spec, str(name), ranking["formula"][name], changes)
    checks = outcome["checks"].to_dict("records") if "checks" in outcome else []
    for row in (row for row in checks if ": " in row["mend"]):
        changes, name = _setting(row["mend"]), row["model"]
        yield (
            f"the check `{row['check']}`",
            changes,
            _after_run(spec, name, ranking["formula"][name], changes),
        )


def advice_faults(
    spec: Spec, outcome: Tables | GlmflowError, refusal_of: Callable[[Spec], GlmflowError | None]
) -> Iterator[str]:
    """Follows each piece of advice that a check, a note or a refusal gives.

    A refusal may hide a second fault. That is not the advice's if a plain model meets it too.
    """
    for source, changes, followed in _advice(spec, outcome):
        if error := refusal_of(followed):
            plain = refusal_of(_plain(spec)) if isinstance(outcome, GlmflowError) else None
            if plain and _kind(plain) == _kind(error):
                continue
            yield f"{source} advises {changes}, which is refused: {error.faults[0].cause}"
