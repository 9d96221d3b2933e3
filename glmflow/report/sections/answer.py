"""The opening: the best model of each set, its rivals, the rows used, and anything that went wrong."""

from glmflow.report.findings import comparison, explained, headline, rows_used, troubles
from glmflow.report.sections import TITLES, contributed
from glmflow.report.sets import RankedSet, records
from glmflow.report.source import Content, Source
from glmflow.report.text import from_note


def prepare(source: Source) -> Content:
    # Whether the best model fits comes before any other caution.
    warnings = sorted(contributed(source, "warnings").items(), key=lambda item: item[0] != "checks")
    return {
        "sets": [_answer(source, group) for group in source.sets],
        "troubles": troubles(source.summary),
        "warnings": [(name, TITLES[name], own) for name, own in warnings],
        "openings": [sentence for own in contributed(source, "opening").values() for sentence in own],
        "rows": rows_used(source.summary),
    }


def _answer(source: Source, group: RankedSet) -> Content:
    best = next(iter(records(group.ranked.head(1))), None)
    fits = source.rows("fit", [best["model"]]) if best and best["model"] != group.null else []
    return {
        "number": group.number,
        "response": source.label(group.response),
        "reason": from_note(group.reason),
        "headline": headline(group),
        "best": best and {"formula": best["formula"], "kind": source.kind_of(best)},
        "comparison": [*comparison(group), *filter(None, map(explained, fits))],
    }
