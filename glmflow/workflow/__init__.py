"""What Snakemake's rules need to know about a project, and the jobs that they call."""
