"""Write and check reference tables: score tables without images, and with a fingerprint."""

from pathlib import Path

import pandas as pd

from causalshift.experiments.grid import ExperimentGrid
from causalshift.experiments.reference_run import (
    IMAGE_COLUMNS,
    compute_fingerprint,
    find_reference_tables,
)

FORMAT_VERSION = 1


def write_reference_table(
    table: pd.DataFrame, fingerprint: dict[str, str], path: str | Path
) -> None:
    """Write the score `table` to `path`, with `fingerprint`, from `compute_fingerprint`."""
    table = table.drop(columns=IMAGE_COLUMNS if "strips" in table else [])
    table.attrs = {"format": FORMAT_VERSION, "fingerprint": fingerprint}
    table.to_parquet(path, compression="zstd")


def _list_stale_parts(path: str | Path, fingerprint: dict[str, str]) -> list[str]:
    """Return the keys of `fingerprint` whose hashes differ from those of the table at `path`."""
    stored = pd.read_parquet(path, columns=[]).attrs.get("fingerprint", {})
    return [name for name, value in fingerprint.items() if stored.get(name) != value]


def find_outdated_tables(grid: ExperimentGrid, workflow_root: Path) -> dict[str, str]:
    """Return the experiments of `grid` without a current table in `workflow_root`, with reasons."""
    paths, reasons = find_reference_tables(workflow_root), {}
    for experiment in grid.experiments:
        if experiment not in paths:
            reasons[experiment] = "missing"
        elif parts := _list_stale_parts(
            paths[experiment], compute_fingerprint(grid, experiment, workflow_root)
        ):
            reasons[experiment] = f"stale ({', '.join(parts)})"
    return reasons
