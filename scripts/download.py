from causalshift.data.download import download_source
from causalshift.experiments.runtime.logs import redirect_to_log

with redirect_to_log(snakemake.log[0]):
    download_source(snakemake.params.manifest_entries, snakemake.params.download_directory)
