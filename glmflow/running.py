"""Run every stage of a plan in turn, without Snakemake."""

from glmflow import stages
from glmflow.results.summary import Summary


def run_stages(plan: stages.Plan, jobs: int | None = None) -> Summary:
    return stages.summarise(plan, [stages.fit(plan, shard) for shard in range(plan.shards)])
