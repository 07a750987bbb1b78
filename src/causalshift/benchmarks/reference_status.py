"""List the reference tables that are missing or stale, and exit with 1 if there are any.

Usage: python -m causalshift.benchmarks.reference_status
"""

import sys

from causalshift.cli import snakefile
from causalshift.evaluation.reference_tables import find_outdated_tables
from causalshift.experiments.defaults import load_default_config
from causalshift.experiments.grid import ExperimentGrid


def main() -> int:
    """Print one line per outdated table of the default config, and return the exit status."""
    workflow_root = snakefile().parent
    grid = ExperimentGrid(load_default_config(workflow_root / "config"))
    reasons = find_outdated_tables(grid, workflow_root)
    for experiment, reason in reasons.items():
        print(f"{experiment}: {reason}")
    return int(bool(reasons))


if __name__ == "__main__":
    sys.exit(main())
