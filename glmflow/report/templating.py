"""Jinja, sandboxed and escaping, with the user's templates before the shipped ones."""

import traceback
from collections.abc import Mapping
from functools import cache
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
from jinja2.sandbox import ImmutableSandboxedEnvironment

from glmflow.errors import GlmflowError, Place, refusal
from glmflow.resources import shipped

MEND = "Mend the template, or take it out of the folder that report.templates names."


def render_template(name: str, context: Mapping[str, object], overrides: Path | None = None) -> str:
    if overrides is None:
        return _shipped_environment().get_template(name).render(context)
    try:
        return _environment([overrides]).get_template(name).render(context)
    except Exception as error:  # a user's template can raise anything
        raise _explained(error, overrides) from error


@cache
def macros(name: str) -> Any:
    """The macros of a shipped template, to call from Python."""
    return _shipped_environment().get_template(name).module


@cache
def _shipped_environment() -> ImmutableSandboxedEnvironment:
    return _environment([])


def _environment(folders: list[Path]) -> ImmutableSandboxedEnvironment:
    ours = FileSystemLoader(shipped("templates"))
    return ImmutableSandboxedEnvironment(
        # The prefix lets an override extend the template that it replaces.
        loader=ChoiceLoader([FileSystemLoader(folders, "utf-8-sig"), ours, PrefixLoader({"glmflow": ours})]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # a template runs once, so folding its constants costs more than it saves
    )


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
