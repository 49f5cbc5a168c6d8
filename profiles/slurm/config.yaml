# Slurm. Add your account and partition with --default-resources slurm_account=... slurm_partition=...
# This profile sets no default-resources, since they would replace yours.
executor: slurm
jobs: 200
retries: 2  # each retry doubles a job's memory and time
keep-going: true
rerun-incomplete: true
latency-wait: 60
