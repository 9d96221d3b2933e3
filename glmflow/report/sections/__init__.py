"""The report's sections, in order.

A section is a line in `TITLES`, the template `sections/<name>.html`, and a module whose `prepare` returns
what that template shows, or None when there is nothing to show. The module may also define `opening`,
`warnings` and `methods`: each takes the `Source` and yields sentences, for the answer, for the box above
the ranking and for the Methods paragraph.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

from glmflow.report.source import Source

TITLES = {
    "answer": "Answer",
    "ranking": "Ranking",
    "subsets": "All subsets",
    "averaging": "Model averaging",
    "trust": "Trust in the ranking",
    "effects": "Effects",
    "means": "Means",
    "random": "Random effects",
    "smooths": "Smooths",
    "predictions": "Predictions",
    "tests": "Tests",
    "coefficients": "Coefficients",
    "checks": "Model checks",
    "posterior": "Posterior",
    "data": "The data",
    "rows": "Rows left out",
    "methods": "For the paper",
    "provenance": "Provenance",
}


@dataclass(frozen=True)
class PageSection:
    name: str
    title: str
    content: Any  # what its template has as `this`


Section = PageSection


def prepared_sections(source: Source) -> list[PageSection]:
    return [
        PageSection(name, title, content)
        for name, title in TITLES.items()
        if (content := _module(name).prepare(source))
    ]


def contributed(source: Source, hook: Literal["opening", "warnings", "methods"]) -> dict[str, list[object]]:
    """The sentences of each section that has any."""
    hooks = {name: getattr(_module(name), hook, None) for name in TITLES}
    return {name: sentences for name, own in hooks.items() if own and (sentences := list(own(source)))}


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
