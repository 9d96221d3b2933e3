"""A dredge: its 95% confidence set, and which terms the best models hold."""

from collections.abc import Iterator

from glmflow.report import numbers
from glmflow.report.figures.subsets import terms_in_models
from glmflow.report.formulas import INTERCEPT, term_cells
from glmflow.report.sets import RankedSet
from glmflow.report.source import Content, Source
from glmflow.report.text import Name

MOST_DRAWN = 1000
MOST_TERMS = 40


def prepare(source: Source) -> Content | None:
    for group in source.sets:
        counts = source.averaging(group)
        if counts and counts["dredged"] and len(group.ranked) > 1 and group.criterion != "LOO":
            return _content(source, group, counts["confidence_set"]) | {
                "dredged": numbers.count(counts["dredged"])
            }
    return None


def opening(source: Source) -> Iterator[str]:
    if source.spec.dredge:
        yield (
            "A search of all subsets is exploratory: the best model's p-values and limits are optimistic, "
            "because the same data chose it."
        )


def _content(source: Source, group: RankedSet, size: int) -> Content:
    assert source.spec.dredge
    top = group.ranked.head(min(size, MOST_DRAWN))
    cells = term_cells(source.summary, top["model"].tolist()).loc[top["model"].tolist()]
    terms = [name for name in cells if name != INTERCEPT and not str(name).startswith("offset(")]
    held, weights = cells[terms].notna().to_numpy(dtype=bool), top["weight"].to_numpy()
    order = sorted(range(len(terms)), key=lambda j: -round(weights @ held[:, j], 9))[:MOST_TERMS]
    which = "of the confidence set" if len(top) == size else f"of the best {numbers.count(len(top))}"
    caption = (
        f"Each row is a model {which}, best first and as tall as its weight. Blue marks the terms that it "
        "holds, so a column that is blue all the way down is a term that the well-supported models agree on."
    )
    if len(terms) > MOST_TERMS:
        caption += f" The {MOST_TERMS} commonest terms are shown."
    labels = [source.label(str(terms[j])) for j in order]
    null = group.null is not None and bool((group.ranked["model"].head(size) == group.null).any())
    return {
        "formula": Name(str(source.spec.dredge.formula)),
        "size": numbers.counted(size, "model"),
        "ranked": numbers.count(len(group.ranked)),
        "delta": f"{group.delta_name} {numbers.fixed(group.ranked['delta'].iloc[size - 1])}"
        if size > 1
        else "",
        "holds_null": null,
        "figure": terms
        and source.figure("terms-in-models", terms_in_models(labels, held[:, order], weights), caption),
    }
