"""Fits every spec of a project. Include this file, and ask for `GLMFLOW.index_receipt`.

Rules declare outputs only in the work folder, because Snakemake deletes a job's outputs before it runs:
`render` publishes the results itself, so a failure leaves the last good ones. The wildcard `version` is a
hash of all that fitting depends on, so other edits to a spec only render again.
"""

import sys

from snakemake.exceptions import WorkflowError

from glmflow.errors import GlmflowError
from glmflow.workflow.project import Project
from glmflow.workflow.work import Work

try:
    GLMFLOW = Project.from_config(config)
except GlmflowError as error:
    raise WorkflowError(str(error)) from None

if workflow.is_main_process:
    GLMFLOW.drop_stale_receipts()

WORK = GLMFLOW.work

# With -P, a script of the user's such as random.py cannot stand in for a module.
STAGE = [sys.executable, "-P", "-m", "glmflow", "stage"]


def analysis(wildcards):
    return GLMFLOW.analyses[wildcards.spec]


def work_after(step, wildcards):
    """The work folder, once a checkpoint has written its count of shards there."""
    return Work(Path(step.get(**wildcards).output[0]).parent)


def summary(wildcards):
    work = work_after(checkpoints.rank, wildcards)
    return work.late_summary if work.refits() else work.ranked


checkpoint plan:
    input:
        lambda wildcards: analysis(wildcards).data_files,
    output:
        directory(WORK.plan),
    params:
        work=str(WORK.folder),
        spec=lambda wildcards: str(analysis(wildcards).path),
        out=lambda wildcards: str(analysis(wildcards).out),
    shell:
        "{STAGE:q} plan -- {params.work:q} {params.spec:q} {params.out:q}"


rule fit:
    input:
        WORK.plan,
    output:
        WORK.fit("{shard}"),
    params:
        work=str(WORK.folder),
    shell:
        "{STAGE:q} fit -- {params.work:q} {wildcards.shard}"


checkpoint rank:
    input:
        lambda wildcards: work_after(checkpoints.plan, wildcards).fits(),
    output:
        directory(WORK.ranked),
    params:
        work=str(WORK.folder),
    shell:
        "{STAGE:q} rank -- {params.work:q}"


rule refit:
    input:
        WORK.ranked,
    output:
        WORK.refit("{shard}"),
    params:
        work=str(WORK.folder),
    shell:
        "{STAGE:q} refit -- {params.work:q} {wildcards.shard}"


rule summarise:
    input:
        lambda wildcards: work_after(checkpoints.rank, wildcards).refits(),
    output:
        directory(WORK.late_summary),
    params:
        work=str(WORK.folder),
    shell:
        "{STAGE:q} summarise -- {params.work:q}"


rule render:
    input:
        summary,
    output:
        WORK.receipt,
    params:
        work=str(WORK.folder),
        spec=lambda wildcards: str(analysis(wildcards).path),
        out=lambda wildcards: str(analysis(wildcards).out),
    shell:
        "{STAGE:q} render -- {params.work:q} {params.spec:q} {params.out:q}"


rule index:
    input:
        GLMFLOW.receipts,
    output:
        GLMFLOW.index_receipt,
    localrule: True
    params:
        specs=str(GLMFLOW.specs),
        results=str(GLMFLOW.results),
    shell:
        "{STAGE:q} index -- {params.specs:q} {params.results:q}"


onstart:
    GLMFLOW.forget_faults()


onsuccess:
    print(f"Reports: {GLMFLOW.results / 'index.html'}", file=sys.stderr)


onerror:
    # A job's own message is far up the log by now.
    print(f"\n{GLMFLOW.index_after_failure()}\n", file=sys.stderr)
