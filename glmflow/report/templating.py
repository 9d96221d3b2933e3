"""Jinja, sandboxed and escaping, with the user's templates before the shipped ones."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateNotFound,
    TemplateSyntaxError,
)
from jinja2.runtime import Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from glmflow.errors import GlmflowError, Place, refusal
from glmflow.report import numbers
from glmflow.report.rivals import closeness_under
from glmflow.report.script import page_setup
from glmflow.report.tables import Column, Grid
from glmflow.report.template_cache import template_cache
from glmflow.report.text import Code, Phrase, Reference, from_note, listed
from glmflow.resources import shipped
from glmflow.spec.schema import Spec

MEND = "Mend the template, or take it out of the folder that report.templates names."
OPTIONS: dict[str, Any] = {
    "autoescape": True,
    "trim_blocks": True,
    "lstrip_blocks": True,
    "optimized": False,  # a template runs once, so folding its constants costs more than it saves
}
# What every template can use, beside Jinja's own.
FILTERS: dict[str, Callable[..., object]] = {
    "each": lambda items, macro, *others: list(map(macro, items, *others)),
    "code": lambda name, otherwise="": Code(name) if name else otherwise,
    "filled": lambda cells: any(cell is not None for cell in cells),
    "listed": listed,
    "note": from_note,
    "fixed": numbers.fixed,
    "number": numbers.count,
    "counted": numbers.counted,
    "proportion": numbers.proportion,
    "percent": numbers.percent,
    "share": numbers.share,
    "significant": numbers.significant,
    "to_error": numbers.to_error,
    "estimate": numbers.estimate_of,
    "limits": numbers.limits_of,
    "degrees": numbers.degrees,
    "aligned": numbers.aligned,
}
GLOBALS = {
    "column": Column.of,
    "grid": Grid.of,
    "cite": Reference,
    "dash": numbers.DASH,
    "closeness_under": closeness_under,
}


class Templates:
    """The templates of one report. Each is compiled when it is first used."""

    def __init__(self, overrides: Path | None = None) -> None:
        self.overrides = overrides
        self._wordings: dict[str, Wording] = {}
        ours = FileSystemLoader(shipped("templates"))
        theirs = FileSystemLoader([overrides] if overrides else [], "utf-8-sig")
        self._environment = ImmutableSandboxedEnvironment(
            # The prefix lets an override extend the template that it replaces.
            loader=ChoiceLoader([theirs, ours, PrefixLoader({"glmflow": ours})]),
            undefined=StrictUndefined,
            auto_reload=False,
            bytecode_cache=template_cache(OPTIONS),
            **OPTIONS,
        )
        self._environment.filters.update(FILTERS)
        self._environment.globals.update(GLOBALS, wording=self.wording, setup=page_setup(overrides))

    def render(self, name: str, context: Mapping[str, object]) -> str:
        with self._faults_explained():
            return self._environment.get_template(name).render(context)

    def module(self, name: str) -> Any:
        """A template's macros, as they are written."""
        return self._environment.get_template(name).module

    def wording(self, name: str) -> "Wording":
        """The macros of `wording/<name>.html`: the user's where they have one, and else the shipped."""
        if name not in self._wordings:
            self._wordings[name] = self._load_wording(f"wording/{name}.html")
        return self._wordings[name]

    def _load_wording(self, file: str) -> "Wording":
        words = Wording()
        is_overridden = self.overrides is not None and (self.overrides / file).is_file()
        # Macros call one another through `words`, so that the user's take effect there too.
        names: dict[str, object] = {"words": words}
        for path in [f"glmflow/{file}", file] if is_overridden else [file]:
            with self._faults_explained():
                module = self._environment.get_template(path).make_module(dict(names))
            # A macro copied from the shipped file may use whatever that file sets.
            names |= {key: value for key, value in vars(module).items() if not key.startswith("_")}
        for key, macro in names.items():
            if isinstance(macro, Macro):
                setattr(words, key, partial(self._phrase, macro))
        return words

    def _phrase(self, macro: Macro, *arguments: object, **keywords: object) -> Phrase:
        with self._faults_explained():
            return Phrase.from_html(str(macro(*arguments, **keywords)))

    @contextmanager
    def _faults_explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a user's template can raise anything
            if self.overrides is None or isinstance(error, GlmflowError):
                raise
            try:
                # Gives the traceback the template's lines, which it lacks if Python called a macro.
                self._environment.handle_exception()
            except Exception as located:
                raise _explained(located, self.overrides) from error


class Wording:
    """Each attribute is a macro, and gives a phrase that suits HTML, plain text, Markdown and LaTeX."""

    def __getattr__(self, name: str) -> Callable[..., Phrase]:
        raise AttributeError(f"there is no macro `{name}`")


def templates_for(spec: Spec) -> Templates:
    """A user's templates are read anew for each report, as they may have changed."""
    folder = templates_folder(spec)
    return Templates(folder) if folder else shipped_templates()


def templates_folder(spec: Spec) -> Path | None:
    """The user's own templates. Call it before fitting, to refuse a wrong folder early."""
    if not spec.report.templates:
        return None
    folder = spec.resolve(spec.report.templates)
    if not folder.is_dir():
        cause = "report.templates names this folder, but there is no such folder."
        raise refusal(cause, "Give its path from the spec's own folder.", Place(str(folder)))
    return folder


@cache
def shipped_templates() -> Templates:
    return Templates()


def macros(name: str) -> Any:
    """The macros of a template that users cannot replace, to call from Python."""
    return shipped_templates().module(name)


def _explained(error: Exception, overrides: Path) -> GlmflowError:
    if isinstance(error, TemplateSyntaxError):
        place = Place(error.filename or str(overrides), error.lineno)
        return refusal(f"this template cannot be read: {str(error.message).rstrip('.')}.", MEND, place)
    if isinstance(error, UnicodeDecodeError):
        return refusal("a template here is not UTF-8 text.", "Save it as UTF-8.", Place(str(overrides)))
    # Jinja gives each template a frame of its own in the traceback.
    frames = [(Path(frame.filename).resolve(), frame) for frame in traceback.extract_tb(error.__traceback__)]
    theirs = [frame for path, frame in frames if path.is_relative_to(overrides.resolve())]
    place = Place(theirs[-1].filename, theirs[-1].lineno) if theirs else Place(str(overrides))
    if isinstance(error, RecursionError):
        mend = 'To build on a shipped template, name it as in {% extends "glmflow/report.html" %}.'
        return refusal("this template includes or extends itself.", mend, place)
    cause = f"there is no template `{error.name}`" if isinstance(error, TemplateNotFound) else str(error)
    return refusal(f"this template cannot be filled in: {cause.rstrip('.')}.", MEND, place)
