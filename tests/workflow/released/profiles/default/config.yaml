# Snakemake's defaults for this project.
keep-going: true        # a bad spec does not cost the others their reports
rerun-incomplete: true  # an interrupted job starts again unasked
scheduler: greedy       # the default solves an integer program for each job
