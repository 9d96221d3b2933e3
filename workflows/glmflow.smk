"""Fits every spec of a project. Include this file or use it as a module, and ask for `GLMFLOW.index`.

`render` and `index` swap their files in as a whole, which Snakemake's own backups cannot do. So rules
without a command declare those files: Snakemake neither deletes nor restores the outputs of such a rule.
The wildcard `version` is a hash of the keys that fitting depends on, so other edits only render again.
"""

from glmflow.workflow.rules import ProjectRules

GLMFLOW = ProjectRules(workflow, checkpoints, config)


checkpoint plan:
    input:
        GLMFLOW.sources,
    output:
        directory(GLMFLOW.work.plan),
    log:
        GLMFLOW.work.log("plan"),
    wildcard_constraints:
        **GLMFLOW.constraints,
    params:
        glmflow=GLMFLOW.program,
        work=GLMFLOW.folder,
        paths=GLMFLOW.spec_and_results,
    resources:
        mem_mb=GLMFLOW.memory("plan"),
        runtime=GLMFLOW.minutes("plan"),
    conda:
        GLMFLOW.environment
    shell:
        "{params.glmflow:q} --log {log:q} plan -- {params.work:q} {params.paths:q}"


rule fit:
    input:
        ancient(GLMFLOW.work.plan),
    output:
        GLMFLOW.work.fit("{shard}"),
    log:
        GLMFLOW.work.log("fit-{shard}"),
    wildcard_constraints:
        **GLMFLOW.constraints,
    params:
        glmflow=GLMFLOW.program,
        work=GLMFLOW.folder,
    resources:
        mem_mb=GLMFLOW.memory("fit"),
        runtime=GLMFLOW.minutes("fit"),
    conda:
        GLMFLOW.environment
    shell:
        "{params.glmflow:q} --log {log:q} fit -- {params.work:q} {wildcards.shard}"


checkpoint rank:
    input:
        GLMFLOW.fits,
    output:
        directory(GLMFLOW.work.rank),
    log:
        GLMFLOW.work.log("rank"),
    wildcard_constraints:
        **GLMFLOW.constraints,
    params:
        glmflow=GLMFLOW.program,
        work=GLMFLOW.folder,
    resources:
        mem_mb=GLMFLOW.memory("rank"),
        runtime=GLMFLOW.minutes("rank"),
    conda:
        GLMFLOW.environment
    shell:
        "{params.glmflow:q} --log {log:q} rank -- {params.work:q}"


rule refit:
    input:
        GLMFLOW.ranking,
    output:
        GLMFLOW.work.refit("{shard}"),
    log:
        GLMFLOW.work.log("refit-{shard}"),
    wildcard_constraints:
        **GLMFLOW.constraints,
    params:
        glmflow=GLMFLOW.program,
        work=GLMFLOW.folder,
    resources:
        mem_mb=GLMFLOW.memory("refit"),
        runtime=GLMFLOW.minutes("refit"),
    conda:
        GLMFLOW.environment
    shell:
        "{params.glmflow:q} --log {log:q} refit -- {params.work:q} {wildcards.shard}"


rule summarise:
    input:
        GLMFLOW.refits,
    output:
        directory(GLMFLOW.work.summarise),
    log:
        GLMFLOW.work.log("summarise"),
    wildcard_constraints:
        **GLMFLOW.constraints,
    params:
        glmflow=GLMFLOW.program,
        work=GLMFLOW.folder,
    resources:
        mem_mb=GLMFLOW.memory("summarise"),
        runtime=GLMFLOW.minutes("summarise"),
    conda:
        GLMFLOW.environment
    shell:
        "{params.glmflow:q} --log {log:q} summarise -- {params.work:q}"


rule render:
    input:
        GLMFLOW.summary,
        GLMFLOW.templates,
    output:
        GLMFLOW.work.receipt,
    log:
        GLMFLOW.work.log("render"),
    wildcard_constraints:
        **GLMFLOW.constraints,
    params:
        glmflow=GLMFLOW.program,
        work=GLMFLOW.folder,
        paths=GLMFLOW.spec_and_results,
    resources:
        mem_mb=GLMFLOW.memory("render"),
        runtime=GLMFLOW.minutes("render"),
    conda:
        GLMFLOW.environment
    shell:
        "{params.glmflow:q} --log {log:q} render -- {params.work:q} {params.paths:q}"


rule declare_results:
    input:
        GLMFLOW.receipt,
    output:
        [report(update(path), category="{name}") for path in GLMFLOW.always_written],
    wildcard_constraints:
        **GLMFLOW.constraints,


rule declare_other_result:
    input:
        GLMFLOW.receipt,
    output:
        update(GLMFLOW.other_result),
    wildcard_constraints:
        **GLMFLOW.constraints,


rule index:
    input:
        GLMFLOW.reports,
    output:
        GLMFLOW.index_receipt,
    log:
        GLMFLOW.index_log,
    localrule: True
    params:
        glmflow=GLMFLOW.program,
        paths=GLMFLOW.results_and_names,
    conda:
        GLMFLOW.environment
    shell:
        "{params.glmflow:q} --log {log:q} index -- {output:q} {params.paths:q}"


rule declare_index:
    input:
        GLMFLOW.index_receipt,
    output:
        update(GLMFLOW.index),
