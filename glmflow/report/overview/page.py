"""What the overview's template shows."""

from collections.abc import Mapping

from markupsafe import Markup

from glmflow.report import numbers
from glmflow.report.overview import winners
from glmflow.report.overview.cases import Cases
from glmflow.report.overview.effects import effects_figure
from glmflow.report.paper.markup import markdown
from glmflow.report.sections import Section, methods, provenance
from glmflow.report.sets import Row, records, status_words
from glmflow.report.source import Content, Source
from glmflow.report.text import Name, from_note
from glmflow.spec.schema import Spec

MOST_COEFFICIENTS = 30
MOST_BRIEFS = 2000


def case_names(spec: Spec, cases: Cases) -> list[str]:
    """As `Ozone, Month 5`. A group that is a word needs no column's name before it."""

    def label(text: str) -> str:
        return spec.report.labels.get(text, text)

    def group(level: str) -> str:
        return (
            level
            if level[:1].isalpha() and level not in ("TRUE", "FALSE")
            else f"{label(spec.by or '')} {level}"
        )

    words = {"response": label, "group": group}
    return [
        ", ".join(word(row[key]) for key, word in words.items() if key in row)
        for row in records(cases.labels)
    ]


def overview_sections(source: Source, cases: Cases, pages: Mapping[int, str]) -> list[Section]:
    """`pages` gives the address of each case's own report, where it has one."""
    names, flags = case_names(source.spec, cases), winners.flags_of(cases)
    anchor = Markup('<a href="#case-{}">{}</a>')
    links = [
        anchor.format(number, name) if number < MOST_BRIEFS else name for number, name in enumerate(names)
    ]
    coefficients = cases.of_winners("coefficients")
    briefs = [
        _brief(cases.leaders[number], coefficients.get(number, []))
        | {"number": number, "name": name, "page": pages.get(number)}
        for number, name in enumerate(names[:MOST_BRIEFS])
    ]
    counts = source.rows("rows")[0]
    ungrouped = counts["read"] - counts["filtered_out"] - counts["grouped"]
    answer = {
        "sentences": winners.opening(cases, links),
        "troubles": winners.troubles(cases, links, flags),
        "by": source.spec.by,
        "ungrouped": numbers.counted(ungrouped, "row") if ungrouped else None,
        "checked": "checks" in source.summary.tables,
        "noun": cases.noun,
    }
    contents: dict[str, tuple[str, Content | None]] = {
        "overview": ("Answer", answer),
        "winners": (
            "Best models",
            {
                "table": winners.winners_table(cases, links, flags),
                "candidates": winners.candidates_table(cases),
            },
        ),
        "across": (
            f"Effects across {cases.noun}s",
            {"figure": figure} if (figure := effects_figure(source, cases, names)) else None,
        ),
        "cases": (
            f"Each {cases.noun}",
            {"briefs": briefs, "limits": source.limits_name, "more": len(names) > MOST_BRIEFS},
        ),
        "provenance": ("Provenance", provenance.prepare(source)),
    }
    return [Section(name, title, content) for name, (title, content) in contents.items() if content]


def overview_methods(first: Source, cases: Cases, name: str) -> bytes:
    """The Methods of one case, under a sentence that says how they apply to all."""
    spec, labels = first.spec, cases.labels
    each = (
        [f"each of {numbers.counted(labels['response'].nunique(), 'response')}"]
        if "response" in labels
        else []
    )
    if spec.by:
        each.append(f"each of {numbers.counted(labels['group'].nunique(), 'group')} of {spec.by}")
    opening = (
        f"The same analysis was made separately for {' in '.join(each)}, on its own complete rows, with no "
        f"adjustment for their number. The text below describes it for {name}; the counts "
        "of rows and the models checked may differ for the others."
    )
    methods.prepare(first)
    return first.files["methods.md"].replace(b"\n\n", f"\n\n{markdown(opening)}\n\n".encode(), 1)


def _brief(leaders: list[Row], coefficients: list[Row]) -> Content:
    """Ready-made rows: a page of hundreds of cases cannot afford the general table's markup."""
    best = next((row["model"] for row in leaders if row["rank"] == 1), None)
    ranking = [
        (
            numbers.count(row["rank"]),
            row["model"],
            numbers.fixed(row["delta"]),
            numbers.proportion(row["weight"]),
            status_words(row["status"])
            if row["status"] != "ok"
            else f"adds to {row['extends']}"
            if row["extends"]
            else "",
        )
        for row in leaders
    ]
    estimates = [
        (
            row["term"] if row["part"] == "mean" else f"{row['term']} ({row['part']})",
            numbers.estimate(row),
            numbers.limits(row),
        )
        for row in coefficients[:MOST_COEFFICIENTS]
        if row["model"] == best
    ]
    notes = {
        row["note"]: Name(row["model"])
        for row in reversed(leaders)
        if row["note"] and (row["rank"] in (None, 1))
    }
    return {
        "best": best,
        "ranking": ranking,
        "estimates": estimates,
        "notes": [(model, from_note(note)) for note, model in notes.items()],
    }
