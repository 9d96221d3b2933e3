# `snakemake --profile profiles/slurm` sends the jobs to a Slurm cluster.
# It needs `pip install 'glmflow[slurm]'`. Each job asks for the memory and time that its plan suggests.
executor: slurm
jobs: 50          # the most that are queued or running at once
retries: 2        # each with twice the memory and time
latency-wait: 60  # seconds for a node's files to show on a shared disk

# If your cluster wants these, fill them in and remove the # signs.
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
