# snakemake --profile profiles/slurm TARGET. The manual shows how to set an account or partition.
executor: slurm
jobs: 100
cores: 4 # the maximum that a group of jobs requests
latency-wait: 30
retries: 2 # each attempt requests more memory and time

# These take seconds, less than the queue time. Downloads stay on the login node.
groups:
  - make_dataset=data
  - draw_figure=figures
  - draw_diagram=diagrams
group-components:
  - data=20
  - figures=20
  - diagrams=4
