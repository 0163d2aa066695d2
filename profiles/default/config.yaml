cores: all
# An artifact's path holds a digest of its settings, code and data. Snakemake's other triggers add only needless reruns.
rerun-triggers: [mtime]
rerun-incomplete: true
scheduler: greedy
resources:
  gpu_jobs: 4 # local jobs on the GPU at once
