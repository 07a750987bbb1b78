import pandas as pd

from causalshift.experiments.runtime.logs import run_job
from causalshift.reporting.html.user_data import UserDataReport

with run_job(snakemake) as output:
    tables = {name: pd.read_parquet(snakemake.input[name]) for name in snakemake.params.table_names}
    UserDataReport.draw(snakemake.wildcards.own, tables, pdf_paths=vars(output)).write(output.page)
