"""Processes that share the shards of one stage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import loky

from glmflow import handover, stages
from glmflow.candidates.shards import Arrays
from glmflow.processes import started
from glmflow.spec.schema import Spec

T = TypeVar("T")


def fit_in_workers(plan: stages.Plan, workers: int, done: stages.Progress) -> list[Arrays]:
    return _run(_fit, plan, [], plan.shards, workers, partial(done, plan.seconds / plan.shards))


def refit_in_workers(
    ranked: stages.Ranked, fits: Sequence[Arrays], workers: int, done: stages.Progress
) -> list[stages.Outcomes]:
    handed = [*fits, stages.ranked_arrays(ranked)]
    advance = partial(done, ranked.seconds / ranked.shards)
    return _run(_refit, ranked.plan, handed, ranked.shards, workers, advance)


def _run(
    stage: Callable[[int], T],
    plan: stages.Plan,
    handed: Sequence[Arrays],
    shards: int,
    workers: int,
    done: Callable[[], None],
) -> list[T]:
    with TemporaryDirectory(prefix="glmflow-") as name:
        folder = Path(name)
        handover.save_inputs(plan.inputs, folder / "inputs")
        paths = [handover.save_arrays(arrays, folder / f"{k}.npz") for k, arrays in enumerate(handed)]
        job = _Job(plan.spec, folder, paths)
        tasks = [partial(stage, shard) for shard in range(shards)]
        with started(tasks, workers, partial(_receive, job), folder) as futures:
            for future in loky.as_completed(futures):
                future.result()  # a failure ends the run now, not after the other shards
                done()
            return [future.result() for future in futures]


@dataclass
class _Job:
    spec: Spec
    folder: Path
    handed: Sequence[Path]  # for refits: each shard of fits, and last the ranking

    @cached_property
    def plan(self) -> stages.Plan:
        """Each worker makes the plan again from saved inputs, as a Snakemake job does."""
        return stages.plan(self.spec, handover.load_inputs(self.folder / "inputs"))

    @cached_property
    def ranked(self) -> stages.Ranked:
        *fits, ranking = map(handover.load_arrays, self.handed)
        return stages.restored(self.plan, fits, ranking)


_OWN: list[_Job] = []  # in a worker


def _receive(job: _Job) -> None:
    _OWN.append(job)


def _fit(shard: int) -> Arrays:
    return stages.fit(_OWN[0].plan, shard)


def _refit(shard: int) -> stages.Outcomes:
    return stages.refit(_OWN[0].ranked, shard)
