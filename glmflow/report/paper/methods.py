"""The Methods paragraph's sentences on the rows, the candidates, their ranking and the software."""

from collections.abc import Iterator

from glmflow.language.deparse import deparse
from glmflow.report.findings import why_dropped
from glmflow.report.formulas import terms_of
from glmflow.report.labels import unquoted
from glmflow.report.numbers import count, counted, fixed
from glmflow.report.paper import references as cite
from glmflow.report.sets import RankedSet, Row, records
from glmflow.report.source import Source
from glmflow.report.text import Name, Text, listed, say
from glmflow.spec.schema import Dredge

ALL = 1000  # a Methods paragraph never ends a list in "and 7 more"
FAMILIES = {
    "gaussian": "Gaussian",
    "poisson": "Poisson",
    "quasipoisson": "quasi-Poisson",
    "quasibinomial": "quasi-binomial",
    "inverse_gaussian": "inverse Gaussian",
    "negbin": "negative binomial with quadratic variance",
    "nbinom1": "negative binomial with linear variance",
    "betabinomial": "beta-binomial",
    "tweedie": "Tweedie",
    "student": "Student's t",
    "ordinal": "cumulative ordinal",
}
LINKS = {"cloglog": "complementary log-log", "sqrt": "square-root", "inverse_squared": "inverse-square"}
CRITERIA = {
    "AIC": say("Akaike's information criterion (AIC; {r})", r=cite.AKAIKE),
    "AICc": say("Akaike's information criterion corrected for small samples (AICc; {r})", r=cite.HURVICH),
    "BIC": say("the Bayesian information criterion (BIC; {r})", r=cite.SCHWARZ),
    "QAIC": say("Akaike's information criterion for overdispersed data (QAIC; {r})", r=cite.BURNHAM),
    "QAICc": say(
        "the small-sample information criterion for overdispersed data (QAICc; {r})", r=cite.BURNHAM
    ),
    "LOO": say("leave-one-out cross-validation (LOO, −2 times the expected log predictive density)"),
}
ESTIMATORS = {
    "ml": say("maximum likelihood"),
    "penalised": say("penalised likelihood"),
    "quasi": say("quasi-likelihood ({r})", r=cite.WEDDERBURN),
    "firth": say("Firth's bias-reduced likelihood ({r})", r=cite.FIRTH),
    "robust": say("robust M-estimation with Huber's weights ({r})", r=cite.HUBER),
    "bayes": say("Bayesian sampling"),
}
UNRANKED = {
    "failed": "could not be fitted",
    "not_converged": "did not converge",
    "too_few_rows": "had too many parameters for the sample",
}
FLAWS = {
    "separated": "showed separation",
    "singular": "had a parameter at a boundary, such as a variance of zero",
}


def design(source: Source) -> list[object]:
    """What was fitted, to what, and how."""
    # Dredged candidates share all but their formulas, so the first stands for the rest.
    dredged = [model for model in source.models.values() if not model["named"]][:1]
    models = [model for model in source.models.values() if model["named"]] + dredged
    return [*_candidates(source), *_rows(source), *_kinds(source, models), *_parts(models)]


def selection(source: Source) -> list[object]:
    return [*_ranking(source), *_statuses(source), *_tests(source)]


def software(source: Source) -> Text:
    return say(
        "We used glmflow {glmflow} under Python {Python}, with NumPy {numpy} ({harris}) and SciPy {scipy} "
        "({virtanen}), and the random seed {seed}.",
        **source.provenance["versions"],
        harris=cite.HARRIS,
        virtanen=cite.VIRTANEN,
        seed=source.spec.seed,
    )


def _candidates(source: Source) -> Iterator[Text]:
    total, dredge = len(source.summary.tables["ranking"]), source.spec.dredge
    named = sum(bool(model["named"]) for model in source.models.values())
    named += int(source.summary.tables["ranking"]["set"].isna().sum())  # those that a group's rows rule out
    responses = dict.fromkeys(str(source.label(group.response)) for group in source.sets)
    yield say(
        "We fitted {models} of {responses}{apart}.",
        models=counted(total, "candidate model") if total > 1 else "one model",
        responses=listed(list(responses), most=ALL),
        apart=say(" within one group of {by}", by=source.label(by)) if (by := source.spec.by) else "",
    )
    if dredge and total > named:
        opening = (
            f"Of these, {count(named)} {'was' if named == 1 else 'were'} specified by name. The others were"
        )
        yield say(
            "{opening} the {other}subsets of the terms of {formula} that respect marginality{rules}; "
            "this search was exploratory.",
            opening=opening if named else "They were",
            other="remaining " if named else "",
            formula=Name(str(dredge.formula)),
            rules=say(", with {rules}", rules=listed(rules, most=ALL)) if (rules := _rules(dredge)) else "",
        )


def _rules(dredge: Dredge) -> list[object]:
    def names(terms: tuple[str, ...]) -> Text:
        return listed([Name(term) for term in terms], most=ALL)

    rules: list[object] = [say("{terms} always included", terms=names(dredge.fixed))] if dredge.fixed else []
    if dredge.min_terms:
        rules.append(f"at least {counted(dredge.min_terms, 'term')}")
    if dredge.max_terms is not None:
        rules.append(f"at most {counted(dredge.max_terms, 'term')}")
    rules += [say("no two of {terms} together", terms=names(terms)) for terms in dredge.never_together]
    if dredge.max_correlation is not None:
        rules.append(f"no two numeric main effects correlated above |r| = {dredge.max_correlation:g}")
    return rules


def _rows(source: Source) -> Iterator[Text]:
    rows = records(source.summary.details["rows"])[0]
    losses = []
    if rows["filtered_out"] and source.spec.data.filter:
        pattern = "{many} that did not meet the condition {rule}"
        many = "any" if source.spec.by else count(rows["filtered_out"])  # which counts every group's
        losses.append(say(pattern, many=many, rule=Name(source.spec.data.filter)))
    if rows["dropped"]:
        losses.append(say("{many} for {why}", many=count(rows["dropped"]), why=why_dropped(source.summary)))
    several = len(source.summary.tables["ranking"]) > 1
    yield say(
        ("All used the same {rows}" if several else "It used {rows}")
        + (", after we excluded {lost}." if losses else "."),
        rows=counted(rows["fitted"], "observation"),
        lost=listed(losses),
    )


def _link(name: str) -> str:
    return LINKS.get(name, name)


def _estimator(model: Row) -> str:
    if model["method"] != "ml":
        return str(model["method"])
    if model["family"].startswith("quasi"):
        return "quasi"
    may_be_smooth = "s(" in model["formula"]  # which spares parsing thousands of formulas
    return "penalised" if may_be_smooth and terms_of(model["formula"]).smooths else "ml"


def _kinds(source: Source, models: list[Row]) -> Iterator[Text]:
    links: dict[str, dict[str, None]] = {}
    for model in models:
        links.setdefault(model["family"], {})[_link(model["link"])] = None
    families = [
        f"{FAMILIES.get(name, name)} ({listed(list(own), most=ALL, last='or')} link)"
        for name, own in links.items()
    ]
    estimators = [ESTIMATORS[name] for name in dict.fromkeys(map(_estimator, models))]
    yield say(
        "The {family} {families}, and estimation was by {estimators}.",
        family="family was" if len(families) == 1 else "families were",
        families=listed(families, most=ALL),
        estimators=say("{each}, depending on the model", each=listed(estimators, most=ALL, last="or"))
        if len(estimators) > 1
        else estimators[0],
    )
    events = ((m["left"], m["success"]) for m in models if m["success"])
    for left, success in dict.fromkeys(events):
        yield say(
            "We modelled the probability that {y} was {level}.", y=source.label(left), level=Name(success)
        )
    offsets = [terms_of(model["formula"]).offsets for model in models]
    if written := dict.fromkeys(deparse(one) for own in offsets for one in own):
        yield say(
            "{which} an offset of {offsets}.",
            which="Every model had" if all(offsets) else "Some models had",
            offsets=listed([Name(text) for text in written], most=ALL, last="or"),
        )
    if weights := dict.fromkeys(model["weights"] for model in models if model["weights"]):
        yield say(
            "{which} weighted by {weights}.",
            which="Observations were" if all(m["weights"] for m in models) else "In some, observations were",
            weights=listed([Name(name) for name in weights], most=ALL, last="or"),
        )
    densities = {
        group.number: unquoted(group.response) for group in source.sets if group.kind != "probability"
    }
    transformed = dict.fromkeys(
        model["left"]
        for model in models
        if model["set"] in densities
        and model["method"] != "robust"
        and unquoted(model["left"]) != densities[model["set"]]
    )
    if transformed:
        pattern = "Likelihoods of {lefts} include the Jacobian, so they refer to the untransformed response."
        yield say(pattern, lefts=listed([Name(left) for left in transformed], most=ALL))


def _parts(models: list[Row]) -> Iterator[Text]:
    def share(key: str) -> str:
        if len(models) == 1 and models[0]["named"]:
            return "The model"
        having = [model for model in models if model[key]]
        alone = len(having) == 1 and having[0]["named"]
        return "All models" if len(having) == len(models) else "One model" if alone else "Some models"

    zero_parts = {
        "zero_inflation": ("{which} had a zero-inflation part ({link} link; {r}).", cite.LAMBERT),
        "hurdle": (
            "{which} had a hurdle part for the probability of a zero ({link} link; {r}).",
            cite.MULLAHY,
        ),
    }
    for key, (pattern, reference) in zero_parts.items():
        if links := dict.fromkeys(_link(m["zero_link"]) for m in models if m[key]):
            yield say(pattern, which=share(key), link=" or ".join(links), r=reference)
    for trials in dict.fromkeys(model["mean_trials"] for model in models if model["mean_trials"]):
        yield say(
            "Under a hurdle, expected proportions are for {trials}, the median of the rows with several, "
            "except in rows that have their own.",
            trials=counted(int(trials), "trial"),
        )
    if any(model["dispersion"] for model in models):
        yield say("{which} had a formula for the log of the dispersion parameter.", which=share("dispersion"))


def _ranking(source: Source) -> Iterator[Text]:
    compared = [group for group in source.sets if len(group.ranked) > 1]
    if len(source.sets) > 1:
        pattern = "The candidates formed {many} sets whose likelihoods cannot be compared with one another."
        yield say(pattern, many=len(source.sets))
    for criterion in dict.fromkeys(group.criterion for group in compared):
        own = [group for group in compared if group.criterion == criterion]
        which = "the candidates" if len(source.sets) == 1 else "the candidates within each set"
        if len(source.sets) > 1 and len(own) < len(source.sets):
            which = (
                f"the candidates within set{'s' * (len(own) > 1)} {listed([g.number for g in own], most=ALL)}"
            )
        weights = {"LOO": "", "BIC": ", and computed model weights from it"}
        ending = weights.get(criterion, ", and computed Akaike weights")
        yield say("We ranked {which} by {by}{ending}.", which=which, by=CRITERIA[criterion], ending=ending)
        yield from _c_hat(source, own)
    if any(group.ranked["extends"].notna().any() for group in compared):
        pattern = (
            "A model that only added parameters to a better-ranked one was not taken as a rival to it ({r})."
        )
        yield say(pattern, r=cite.ARNOLD)


def _c_hat(source: Source, groups: list[RankedSet]) -> Iterator[Text]:
    if values := dict.fromkeys(fixed(group.c_hat) for group in groups if group.criterion.startswith("Q")):
        estimated = "estimated as the Pearson dispersion of the largest candidate, but at least 1"
        yield say(
            "The overdispersion ĉ ({values}) was {how}, and counted as a parameter.",
            values=listed(list(values), most=ALL),
            how="set in advance" if source.spec.rank.c_hat else estimated,
        )


def _statuses(source: Source) -> Iterator[str]:
    ranking = source.summary.tables["ranking"]
    counts = ranking["status"].value_counts()
    if lost := [
        f"{count(counts[status])} that {why}" for status, why in UNRANKED.items() if status in counts
    ]:
        yield f"Of the candidates, we left unranked {listed(lost)}."
    if apart := int((ranking["rank"].isna() & ~ranking["status"].isin(list(UNRANKED))).sum()):
        yield f"We left {counted(apart, 'fit')} unranked, for want of a comparable likelihood."
    if flawed := [f"{count(counts[status])} {what}" for status, what in FLAWS.items() if status in counts]:
        yield f"Of the fits, {listed(flawed)}."


def _tests(source: Source) -> Iterator[Text]:
    tests = source.summary.tables.get("tests")
    kinds = set() if tests is None else set(tests["test"].dropna())
    names = ["likelihood-ratio tests"] * bool(kinds - {"F"}) + ["F tests"] * ("F" in kinds)
    if names:
        pattern = "Nested models were compared by {tests}, without adjustment for multiple testing."
        if "boundary" in kinds:
            pattern += (
                " Where the null value lay on a boundary, the p-value came from an equal mixture of two "
            )
            pattern += "chi-square distributions ({r})."
        yield say(pattern, tests=" or ".join(names), r=cite.SELF)
