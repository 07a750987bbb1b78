# Snakemake loads this automatically. An interrupted job is safe to rerun: its fits are cached.
rerun-incomplete: true
# The default scheduler starts an ILP solver whenever a job finishes.
scheduler: greedy
