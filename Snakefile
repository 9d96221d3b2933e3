"""`snakemake --cores 2` runs every spec in specs/, and writes its report and tables to results/."""

from glmflow.resources import shipped


include: shipped("workflows") / "glmflow.smk"


rule all:
    default_target: True
    input:
        GLMFLOW.index,
