"""The `glmflow` command. Each subcommand imports what it needs, so that help and errors come at once."""

import gc
import io
import json
import os
import sys
from pathlib import Path

import click

from glmflow import __version__
from glmflow.errors import GlmflowError
from glmflow.workflow.commands import PATH, stage
from glmflow.workflow.failures import system_message

SYSTEM_FAILURE = 1
BAD_INPUT = 2
INTERRUPTED = 130
OBJECTS_BETWEEN_COLLECTIONS = 2_000_000  # imports make many objects and little garbage


class Commands(click.Group):
    """Ends with a message and an exit status, and no traceback, where the fault is not the program's."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except GlmflowError as error:
            click.echo(error, err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # Click ends quietly on this one
        except (OSError, MemoryError) as error:
            click.echo(system_message(error), err=True)
            ctx.exit(SYSTEM_FAILURE)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="glmflow", message="%(prog)s %(version)s")
def glmflow() -> None:
    """Fit, rank and report the candidate regression models that a YAML spec declares."""


@glmflow.command()
@click.argument("path", metavar="SPEC", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", help="Folder for the results.  [default: results/NAME]")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes to fit in.  [default: every core, when the job is large enough to gain]",
)
def run(path: Path, out: Path | None, jobs: int | None) -> None:
    """Fit one spec, print its ranking and write its report."""
    from glmflow.spec.load import load_spec

    spec = load_spec(path)
    out = out or Path("results", spec.name)

    from glmflow import stages
    from glmflow.report.render import write_results
    from glmflow.report.templating import templates_folder
    from glmflow.report.terminal import print_ranking
    from glmflow.results.file_names import likely_names
    from glmflow.results.publish import check_destination
    from glmflow.running import run_stages

    check_destination(out, likely_names(spec))
    templates_folder(spec)
    _, summary = run_stages(stages.plan(spec, stages.read_inputs(spec)), jobs)
    report = write_results(spec, summary, out)
    print_ranking(summary, spec, report.abstract.finding)
    click.echo(f"Report: {out / 'report.html'}")


@glmflow.command()
@click.argument("paths", metavar="SPEC...", type=PATH, nargs=-1, required=True)
def check(paths: tuple[Path, ...]) -> None:
    """Find the faults of specs and their data, without fitting."""
    from glmflow.errors import Faults
    from glmflow.spec.load import load_spec

    faults = Faults()
    for path in paths:
        with faults.gathering():
            spec = load_spec(path)

            from glmflow import stages
            from glmflow.report.templating import templates_folder

            templates_folder(spec)
            plan = stages.plan(spec, stages.read_inputs(spec))
            candidates = f"{plan.candidates:,} candidate{'' if plan.candidates == 1 else 's'}"
            task = "search for subsets on" if plan.searches else f"fit {candidates} to"
            click.echo(f"{path}: ready to {task} {plan.rows:,} rows.")
    faults.raise_any()


@glmflow.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from glmflow.spec.json_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


@glmflow.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--data", type=PATH, metavar="FILE", help="Draft the spec for this file, not for simulated data."
)
@click.option("--response", metavar="COLUMN", help="The column of FILE that the models explain.")
@click.option("--encoding", metavar="NAME", help="Of a text FILE that is not UTF-8, such as cp1252.")
@click.option("--sheet", metavar="NAME", help="Of a workbook, by name or by number from 1.")
@click.option("--header-row", type=int, metavar="N", help="The line of FILE that names the columns.")
@click.option("--delimiter", metavar="MARK", help="What parts the cells, if that is not found unasked.")
@click.option("--decimal", metavar="MARK", help="The decimal mark, where FILE is ambiguous.")
@click.option("--na", multiple=True, metavar="WORD", help="A word for a missing value. May be repeated.")
def init(
    folder: Path, data: Path | None, response: str | None, **reading: str | int | tuple[str, ...] | None
) -> None:
    """Write a project that is ready for `snakemake --cores 2`."""
    from glmflow.scaffold.project import drafted_files, example_files, write_project

    options = {key: value for key, value in reading.items() if value is not None and value != ()}
    if data is not None and response is not None:
        files = drafted_files(folder, data, response, options)
    elif data is None and response is None and not options:
        files = example_files()
    else:
        raise click.UsageError("Give --data and --response together, and the other options only with them.")
    for path in write_project(folder, files):
        click.echo(f"Wrote {path}")
    click.echo(f"Next, in {folder}, run: snakemake --cores 2")


glmflow.add_command(stage)


def main() -> None:
    # Fitting is shared out by process, so BLAS threads would only take time to start and compete for cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or file takes only the local alphabet
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        glmflow(prog_name="glmflow")
    finally:
        gc.freeze()  # spares the interpreter a search of every module's objects as it exits
