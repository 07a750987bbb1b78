"""Compare scores with those of the reference run, on the seeds that both have."""

from collections.abc import Iterable

import pandas as pd

from causalshift.evaluation.tables import RUN_KEY_COLUMNS

KEY_COLUMNS = ["scale", "source", *RUN_KEY_COLUMNS]
# Two means agree within the larger of this tolerance and the reference's range over seeds.
TOLERANCES = {"mpc": 0.02, "shd": 1.0, "error": 0.1}
AGREES, DIFFERS, NO_REFERENCE = "agrees", "differs", "no reference"


def extract_reference_metrics(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Reduce score `tables` to the compared scores, with one row per distinct fit."""
    fit_key = [*KEY_COLUMNS, "seed"]
    fits = pd.concat(table.reindex(columns=[*fit_key, *TOLERANCES]) for table in tables)
    return fits.drop_duplicates(fit_key).sort_values(fit_key).round(4)


def compare_with_reference(metrics: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Compare the means over the common seeds.

    Args:
        metrics: The result of `extract_reference_metrics` for the current run.
        reference: The same for the reference run.

    Returns:
        One row per data set, estimator and `score`, with the means `yours` and `reference`, the
        number of common `seeds`, the `allowed` difference and the `outcome`.
    """
    actual, expected = (
        fits.melt([*KEY_COLUMNS, "seed"], list(TOLERANCES), "score", value_column).dropna()
        for fits, value_column in ((metrics, "yours"), (reference, "reference"))
    )
    keys = [*KEY_COLUMNS, "score"]
    ranges = expected.groupby(keys)["reference"].agg(lambda values: values.max() - values.min())
    common = actual.merge(expected).groupby(keys)
    table = common[["yours", "reference"]].mean().assign(seeds=common.size())
    table = table.reindex(actual.groupby(keys).size().index).assign(range=ranges).reset_index()
    tolerances = table["score"].map(TOLERANCES).clip(lower=table["range"])
    is_close = (table["yours"] - table["reference"]).abs() <= tolerances
    outcomes = is_close.map({True: AGREES, False: DIFFERS})
    outcomes = outcomes.where(table["seeds"].notna(), NO_REFERENCE)
    return table.drop(columns="range").assign(allowed=tolerances, outcome=outcomes)
