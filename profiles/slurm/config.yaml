# snakemake --workflow-profile slurm. This replaces the default profile, so it repeats what that one needs.
executor: slurm
jobs: 100
local-cores: 2
rerun-triggers: [mtime]
rerun-incomplete: true
scheduler: greedy
latency-wait: 60
show-failed-logs: true
slurm-status-command: squeue # the default, sacct, waits for ever on a cluster with no accounting database

# Each retry gets more memory, and more minutes. Set slurm_partition and slurm_account here if your cluster needs them.
retries: 2
default-resources:
  mem_mb: 1500 * attempt
  runtime: 20 * attempt
set-resources:
  prepare_data: {mem_mb: 4000 * attempt, runtime: 60 * attempt}
  prepare_classifier: {mem_mb: 6000 * attempt, runtime: 480 * attempt}
  compute_heatmaps: {mem_mb: 4000 * attempt, runtime: 60 * attempt}
  combine_heatmaps: {mem_mb: 4000 * attempt, runtime: 60 * attempt}
  score_shard: {mem_mb: 4000 * attempt, runtime: 120 * attempt}
  audit_model: {mem_mb: 4000 * attempt, runtime: 60 * attempt}
# Jobs are single-threaded and many. The classifier's rule takes `model.threads` from the config.
set-threads:
  compute_heatmaps: 1
  combine_heatmaps: 1
  score_shard: 1
  audit_model: 1
  draw_figures: 1

# A fit and its gains share one place in the queue. Jobs side by side in a group would add up their cores.
groups:
  train_dsfs: sea
  attribute_gains: sea
