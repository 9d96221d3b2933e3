"""Each case's best model: in sentences, and in one table."""

from collections import Counter
from collections.abc import Iterator, Sequence

from glmflow.report import numbers
from glmflow.report.findings import closeness, is_close
from glmflow.report.overview.cases import Cases
from glmflow.report.sections.checks import check_name
from glmflow.report.sets import Row, records, status_words
from glmflow.report.source import with_parts
from glmflow.report.tables import Column, Table, first_of
from glmflow.report.text import Name, Text, from_note, listed, say

OTHERS_NAMED = 2
MOST_CANDIDATES = 20
OVERDISPERSED = 1.5


def rival_of(best: Row, rows: Sequence[Row]) -> Row | None:
    """The next ranked model of its set that is no mere extension of a better one."""
    return next(
        (
            row
            for row in rows
            if row["set"] == best["set"] and row["rank"] not in (None, 1) and not row["extends"]
        ),
        None,
    )


def winners_of(cases: Cases) -> Iterator[tuple[int, Row | None, Row | None]]:
    """For each set of each case, its best model and that one's rival."""
    for number in range(len(cases)):
        rows = cases.leaders[number]
        winners = [row for row in rows if row["rank"] == 1]
        yield from ((number, best, rival_of(best, rows)) for best in winners)
        if not winners:
            yield number, None, None


def criterion_of(cases: Cases) -> str:
    return str(cases.summary.details["sets"]["criterion"].iloc[0])


def opening(cases: Cases, names: Sequence[object]) -> list[Text]:
    found = [(best, rival) for _, best, rival in winners_of(cases) if best and best["set"] == 1]
    wins = Counter(best["model"] for best, _ in found).most_common()
    if not wins:
        return [say("No candidate could be ranked for any {noun}.", noun=cases.noun)]
    total = numbers.counted(len(cases), cases.noun)
    every = f"both {cases.noun}s" if len(cases) == 2 else f"all {total}"
    pattern = "{model} is the best candidate for " + (
        "{every}." if wins[0][1] == len(cases) else "{count} of the {total}"
    )
    sentences = [
        say(pattern, model=Name(wins[0][0]), count=numbers.count(wins[0][1]), total=total, every=every)
    ]
    if wins[0][1] < len(cases):
        others = [
            say("{model} for {count}", model=Name(model), count=numbers.count(count))
            for model, count in wins[1:]
        ]
        ending = say("; {others}.", others=listed(_rest_together(others, wins))) if others else "."
        sentences[0] = Text((sentences[0], ending))
    close = [
        names[number]
        for number, best, rival in winners_of(cases)
        if best and best["set"] == 1 and rival and is_close(rival)
    ]
    pattern = (
        "For {count} ({names}), a rival is within {limit} of the best, so the choice is not clear."
        if close
        else "No rival is within {limit} of a best model."
    )
    limit = closeness(criterion_of(cases))
    sentences.append(
        say(pattern, count=numbers.counted(len(close), cases.noun), names=listed(close), limit=limit)
    )
    if any(best and best["set"] != 1 for _, best, _ in winners_of(cases)):
        sentences.append(
            say("These counts are of the first set of candidates; the table has the others too.")
        )
    return sentences


def _rest_together(others: list[Text], wins: list[tuple[str, int]]) -> list[Text]:
    if len(others) <= OTHERS_NAMED + 1:
        return others
    rest = sum(count for _, count in wins[OTHERS_NAMED + 1 :])
    return [*others[:OTHERS_NAMED], say("others for {count}", count=numbers.count(rest))]


def troubles(cases: Cases, names: Sequence[object], flags: dict[tuple[int, str], list[str]]) -> list[Text]:
    sentences = []
    unranked = [number for number, best, _ in winners_of(cases) if best is None]
    if unranked:
        cause = (
            from_note(next((row["note"] for row in cases.leaders[unranked[0]] if row["note"]), None)) or ""
        )
        sentences.append(
            say(
                "Nothing could be ranked for {names}. {first}: {cause}",
                names=listed([names[n] for n in unranked]),
                first=names[unranked[0]],
                cause=cause,
            )
        )
    ranking = cases.summary.tables["ranking"]
    lacking = sorted(
        set(cases.numbers(ranking[ranking["status"].isin(("failed", "not_converged", "too_few_rows"))]))
        - set(unranked)
    )
    if lacking:
        sentences.append(
            say("Some candidates could not be ranked for {names}.", names=listed([names[n] for n in lacking]))
        )
    if flagged := [
        say("{name} ({words})", name=names[number], words=", ".join(words))
        for (number, _), words in flags.items()
        if words
    ]:
        sentences.append(
            say("The best model has a flawed fit or fails a check for {names}.", names=listed(flagged))
        )
    return sentences


def flags_of(cases: Cases) -> dict[tuple[int, str], list[str]]:
    """What is amiss with each best model: its status, its failed checks or else overdispersion."""
    checks, fits, flags = cases.of_winners("checks"), cases.of_winners("fit"), {}
    for number, best, _ in winners_of(cases):
        if best is None:
            continue
        own = [row for row in checks.get(number, ()) if row["model"] == best["model"]]
        words = [] if best["status"] == "ok" else [status_words(best["status"])]
        words += dict.fromkeys(check_name(row) for row in own if row["verdict"] == "fail")
        dispersions = [
            row["dispersion"] or 0 for row in fits.get(number, ()) if row["model"] == best["model"]
        ]
        if not own and best["family"] == "poisson" and max(dispersions, default=0) > OVERDISPERSED:
            words.append(f"dispersion {dispersions[0]:.1f}")
        flags[number, best["model"]] = words
    return flags


def candidates_table(cases: Cases) -> Table | None:
    """What the names of the winners stand for. A dredged model's name is its formula already."""
    models = cases.summary.details["models"]
    named = models[models["named"]].drop_duplicates("model")
    wins = cases.winners["model"].value_counts()
    if not (rows := sorted(records(named), key=lambda row: -wins.get(row["model"], 0))[:MOST_CANDIDATES]):
        return None
    formulas = [
        with_parts(row["formula"].removeprefix(row["left"] if "response" in cases.keys else "").strip(), row)
        for row in rows
    ]
    columns = [
        Column("Model", [Name(row["model"]) for row in rows], "name"),
        Column("Formula", list(map(Name, formulas)), "prose"),
        Column("Family", [f"{row['family']}, {row['link']} link" for row in rows], "text"),
        Column("Times best", [numbers.count(wins.get(row["model"], 0)) for row in rows]),
    ]
    return Table("The candidates", columns, first_of(MOST_CANDIDATES, len(named), "ranking.csv"))


def winners_table(cases: Cases, links: Sequence[object], flags: dict[tuple[int, str], list[str]]) -> Table:
    found = list(winners_of(cases))
    validation = cases.of_winners("validation")
    shares = [
        next(
            (
                row.get("selected")
                for row in validation.get(number, ())
                if best and row["model"] == best["model"]
            ),
            None,
        )
        for number, best, _ in found
    ]
    columns = [
        Column(cases.noun.capitalize(), [links[number] for number, _, _ in found], "name"),
        Column("Best model", [Name(best["model"]) if best else numbers.DASH for _, best, _ in found], "name"),
        Column(
            "Weight",
            [numbers.proportion(best and best["weight"]) for _, best, _ in found],
            bars=[best["weight"] if best else 0 for _, best, _ in found],
        ),
        Column(
            "Next best",
            [Name(rival["model"]) if rival else numbers.DASH for _, _, rival in found],
            "name",
        ),
        Column("Trails by", [numbers.fixed(rival and rival["delta"]) for _, _, rival in found]),
        Column("Rows", [numbers.count(best and best["n"]) for _, best, _ in found]),
    ]
    if any(share is not None for share in shares):
        columns.insert(3, Column("Subsamples won", list(map(numbers.share, shares))))
    if any(best and best["set"] != 1 for _, best, _ in found):
        columns.insert(1, Column("Set", [numbers.count(best and best["set"]) for _, best, _ in found]))
    words = [", ".join(flags[number, best["model"]]) if best else "not ranked" for number, best, _ in found]
    if any(words):
        columns.append(Column("Needs attention", words, "prose"))
    notes = [
        f"The next best by {criterion_of(cases)} skips any model that only adds parameters to a better one."
    ]
    return Table("Best models", columns, notes)
