"""`glmflow stage`: the command line of each job. Each imports what it needs, so that it starts quickly."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from glmflow import __version__
from glmflow.errors import GlmflowError
from glmflow.workflow.work import Work

# Whether a path exists is for the stages to say, in the words of every other interface.
PATH = click.Path(path_type=Path, readable=False)


class LoggedJobs(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        with _logged(ctx.params["log"]):
            return super().invoke(ctx)


@contextmanager
def _logged(path: Path) -> Iterator[None]:
    """Record the call and how it ended. A message still reaches the terminal, since the disk may be full."""
    _note(path, f"glmflow {__version__}: {' '.join(sys.argv[1:])}")
    try:
        yield
    except BaseException as error:
        _note(path, str(error) if isinstance(error, GlmflowError) else traceback.format_exc())
        raise
    _note(path, "Done.")


def _note(path: Path, text: str) -> None:
    with suppress(OSError), path.open("a", encoding="utf-8", errors="backslashreplace") as log:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), text, file=log)


@click.group(cls=LoggedJobs, hidden=True)
@click.option("--log", type=PATH, required=True)
def stage(log: Path) -> None:
    """The jobs of the Snakemake workflow."""


@stage.command("plan")
@click.argument("work", type=PATH)
@click.argument("spec", type=PATH)
@click.argument("out", type=PATH)
def plan_job(work: Path, spec: Path, out: Path) -> None:
    from glmflow.workflow import jobs

    jobs.plan(Work(work), spec, out)


@stage.command("fit")
@click.argument("work", type=PATH)
@click.argument("shard", type=int)
def fit_job(work: Path, shard: int) -> None:
    from glmflow.workflow import jobs

    jobs.fit(Work(work), shard)


@stage.command("rank")
@click.argument("work", type=PATH)
def rank_job(work: Path) -> None:
    from glmflow.workflow import jobs

    jobs.rank(Work(work))


@stage.command("refit")
@click.argument("work", type=PATH)
@click.argument("shard", type=int)
def refit_job(work: Path, shard: int) -> None:
    from glmflow.workflow import jobs

    jobs.refit(Work(work), shard)


@stage.command("summarise")
@click.argument("work", type=PATH)
def summarise_job(work: Path) -> None:
    from glmflow.workflow import jobs

    jobs.summarise(Work(work))


@stage.command("render")
@click.argument("work", type=PATH)
@click.argument("spec", type=PATH)
@click.argument("out", type=PATH)
def render_job(work: Path, spec: Path, out: Path) -> None:
    from glmflow.workflow import jobs

    jobs.render(Work(work), spec, out)


@stage.command("index")
@click.argument("receipt", type=PATH)
@click.argument("results", type=PATH)
@click.argument("names", nargs=-1)
def index_job(receipt: Path, results: Path, names: tuple[str, ...]) -> None:
    from glmflow.workflow.index_job import index

    index(receipt, results, names)
