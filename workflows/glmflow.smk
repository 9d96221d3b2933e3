"""Fits every spec of a project. Include this file, and ask for `GLMFLOW.index_receipt`.

Rules declare outputs only in the work folder, because Snakemake deletes a job's outputs before it runs:
`render` publishes the results itself, so a failure leaves the last good ones. The wildcard `version` is a
hash of all that fitting depends on, so other edits to a spec only render again. Inputs are marked
`ancient` where a hash or a receipt, and not a file's time, says whether the work still holds.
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


def planned(wildcards):
    """The work folder, once it says what there is to fit."""
    return Work(Path(checkpoints.plan.get(**wildcards).output[0]).parent)


def ranked(wildcards):
    """The work folder, once it says what there is to refit."""
    work = planned(wildcards)
    if not work.ranked_by_plan:
        checkpoints.rank.get(**wildcards)
    return work


def ranking(wildcards):
    work = ranked(wildcards)
    return ancient(work.plan) if work.ranked_by_plan else work.rank


def summary(wildcards):
    work = ranked(wildcards)
    return work.summarise if work.refits() else ranking(wildcards)


def planning(wildcards):
    return analysis(wildcards).planning_need


def fitting(wildcards):
    return planned(wildcards).fitting.of(int(wildcards.shard))


def refitting(wildcards):
    return ranked(wildcards).refitting.of(int(wildcards.shard))


def gathering(wildcards):
    return planned(wildcards).fitting.of()


def memory(need):
    return lambda wildcards, attempt: need(wildcards).memory(attempt)


def minutes(need):
    return lambda wildcards, attempt: need(wildcards).minutes(attempt)


checkpoint plan:
    input:
        lambda wildcards: [ancient(path) for path in analysis(wildcards).data_files],
    output:
        directory(WORK.plan),
    params:
        work=str(WORK.folder),
        spec=lambda wildcards: str(analysis(wildcards).path),
        out=lambda wildcards: str(analysis(wildcards).out),
    resources:
        mem_mb=memory(planning),
        runtime=minutes(planning),
    shell:
        "{STAGE:q} plan -- {params.work:q} {params.spec:q} {params.out:q}"


rule fit:
    input:
        WORK.plan,
    output:
        WORK.fit("{shard}"),
    params:
        work=str(WORK.folder),
    resources:
        mem_mb=memory(fitting),
        runtime=minutes(fitting),
    shell:
        "{STAGE:q} fit -- {params.work:q} {wildcards.shard}"


checkpoint rank:
    input:
        lambda wildcards: planned(wildcards).fits(),
    output:
        directory(WORK.rank),
    params:
        work=str(WORK.folder),
    resources:
        mem_mb=memory(gathering),
        runtime=minutes(gathering),
    shell:
        "{STAGE:q} rank -- {params.work:q}"


rule refit:
    input:
        ranking,
    output:
        WORK.refit("{shard}"),
    params:
        work=str(WORK.folder),
    resources:
        mem_mb=memory(refitting),
        runtime=minutes(refitting),
    shell:
        "{STAGE:q} refit -- {params.work:q} {wildcards.shard}"


rule summarise:
    input:
        lambda wildcards: ranked(wildcards).refits(),
    output:
        directory(WORK.summarise),
    params:
        work=str(WORK.folder),
    resources:
        mem_mb=memory(gathering),
        runtime=minutes(gathering),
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
    resources:
        mem_mb=memory(gathering),
        runtime=minutes(gathering),
    shell:
        "{STAGE:q} render -- {params.work:q} {params.spec:q} {params.out:q}"


rule index:
    input:
        lambda wildcards: GLMFLOW.receipts,
    output:
        GLMFLOW.index_receipt,
    localrule: True
    params:
        results=lambda wildcards: str(GLMFLOW.results),
        names=lambda wildcards: GLMFLOW.names,
    shell:
        "{STAGE:q} index -- {output:q} {params.results:q} {params.names:q}"


onstart:
    GLMFLOW.forget_faults()


onsuccess:
    print(f"Reports: {GLMFLOW.results / 'index.html'}", file=sys.stderr)


onerror:
    # A job's own message is far up the log by now.
    print(f"\n{GLMFLOW.index_after_failure()}\n", file=sys.stderr)
