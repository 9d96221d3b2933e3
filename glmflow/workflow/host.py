"""What the rules need from Snakemake beyond its directives. Nothing else touches its `workflow` object."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.logging import logger

EARLY_OUTPUT = re.compile(r"Warning: the following output files of rule \w*declare_(results|other|index)")


@dataclass(frozen=True)
class Snakemake:
    """Call its methods from input functions, when the whole Snakefile has been read."""

    workflow: Any

    @property
    def schedules(self) -> bool:
        """False in the copy of Snakemake that runs one job on a cluster's node."""
        return bool(self.workflow.is_main_process)

    def made_as(self, path: Path) -> str | None:
        """The spelling under which a rule makes this file, if one does."""
        return next((name for name in spellings(path) if self._has_rule_for(name)), None)

    def _has_rule_for(self, name: str) -> bool:
        return any(rule.is_producer(name) for rule in self.workflow.rules)

    def force(self, outputs: Iterable[Path]) -> None:
        """As `--forcerun` would. Snakemake by itself goes by times, and by records that a copy may lack."""
        self.workflow.dag.forcefiles.update(path.as_posix() for path in outputs)

    def add_handlers(self, on_start: Callable[[], None], on_error: Callable[[], None]) -> None:
        """Run these before the Snakefile's own. As directives they would replace those, or be replaced."""
        self.workflow._onstart = _preceded(on_start, self.workflow._onstart)
        self.workflow._onerror = _preceded(on_error, self.workflow._onerror)

    @property
    def conda_environment(self) -> str | None:
        """The one that Snakemake runs in, if it is conda's and Snakemake is asked to use conda."""
        methods = {method.name for method in self.workflow.deployment_settings.deployment_method}
        return sys.prefix if "CONDA" in methods and Path(sys.prefix, "conda-meta").is_dir() else None


def expect_declared_files() -> None:
    """Snakemake warns of an output that appears before its job starts, as every declared file does."""
    logger.addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    return not EARLY_OUTPUT.match(str(record.msg))


def _preceded(first: Callable[[], None], handler: Callable[[Any], None]) -> Callable[[Any], None]:
    def both(log: Any) -> None:
        first()
        handler(log)

    return both


def spellings(path: Path) -> list[str]:
    """The ways in which a rule may write a file's path, since Snakemake matches them as text.

    The first is relative to the working folder, so that a project can move.
    """
    real = path.resolve()
    tidy = Path(os.path.normpath(path.absolute()))
    # After a symbolic link, `..` does not lead where it seems to.
    absolute = [*([tidy] if tidy.resolve() == real else []), real, path.absolute()]
    here = Path.cwd()
    relative = [Path(os.path.relpath(one)) for one in absolute[:-1] if one.anchor == here.anchor]
    relative += [absolute[-1].relative_to(here)] if absolute[-1].is_relative_to(here) else []
    names = [one.as_posix() for one in (*relative, *absolute)]
    return list(dict.fromkeys([*names, f"./{names[0]}"]))
