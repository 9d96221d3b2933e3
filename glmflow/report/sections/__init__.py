"""The report's sections, in order.

A section is a name in `NAMES`, a title in `wording/page.html`, the template `sections/<name>.html`, and a
module whose `prepare` returns the facts that the template shows, or None when there is nothing to show. The
module may also define `opening`, `warnings` and `methods`: each takes the `Source` and yields sentences from
a template's macros, for the answer, for its box of warnings and for the Methods. And `tables_for_paper`
may give tables for the folder `paper/`, by the name of their file.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

from glmflow.report.source import Source
from glmflow.report.tables import Grid

NAMES = (
    "answer",
    "ranking",
    "subsets",
    "proof",
    "steps",
    "averaging",
    "trust",
    "anova",
    "effects",
    "means",
    "plots",
    "random",
    "dependence",
    "smooths",
    "survival",
    "predictions",
    "tests",
    "coefficients",
    "checks",
    "posterior",
    "data",
    "rows",
    "methods",
    "provenance",
)

# On the page these come first: the answer, what the spec asked for by name, and the ranking.
FIRST = ("answer", "anova", "means", "plots", "predictions", "ranking", "effects")

# A section has nothing to say unless the analysis has one of its frames here, so it is not even loaded.
FRAMES_NEEDED = {
    "dependence": ("structures",),
    "trust": ("refits", "refit_notes", "validation_notes", "power"),
    "anova": ("anova",),
    "means": ("question_scales",),
    "plots": ("plots",),
    "proof": ("proved_lists",),
    "steps": ("paths",),
    "smooths": ("smooths", "smooth_panels"),
    "survival": ("censoring",),
    "predictions": ("predictions",),
    "posterior": ("sampling",),
}


@dataclass(frozen=True)
class PageSection:
    name: str
    title: str
    content: Any  # what its template has as `this`


def prepared_sections(source: Source) -> list[PageSection]:
    sections = []
    for name in sorted(_relevant(source), key=lambda name: (*FIRST, name).index(name)):
        title = str(source.wording("page").section_title(name))
        with source.omissions.guard("section", name):
            if content := _module(name).prepare(source):
                sections.append(PageSection(name, title, content))
    return sections


def contributed(source: Source, hook: Literal["opening", "warnings", "methods"]) -> dict[str, list[object]]:
    """The sentences of each section that has any."""
    found = {}
    for name in _relevant(source):
        own = getattr(_module(name), hook, None)
        with source.omissions.guard("section", name):
            if own and (sentences := list(own(source))):
                found[name] = sentences
    return found


def paper_tables(source: Source) -> dict[str, list[Grid]]:
    """Those of each section that has any, by the name of their file."""
    found: dict[str, list[Grid]] = {}
    for name in _relevant(source):
        if own := getattr(_module(name), "tables_for_paper", None):
            with source.omissions.guard("section", name):
                found |= own(source)
    return found


def _relevant(source: Source) -> list[str]:
    present = source.summary.tables.keys() | source.summary.details.keys()
    return [name for name in NAMES if name not in FRAMES_NEEDED or present.intersection(FRAMES_NEEDED[name])]


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
