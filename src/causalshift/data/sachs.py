"""The flow cytometry data of Sachs et al. (2005), as the tables of the tutorial."""

import re
from pathlib import Path

import pandas as pd

from causalshift.data.tabular.edges import EDGE_COLUMNS

# In the download directory.
DATA_PATH = "sachs/sachs.2005.continuous.discrete.experimental.mixed.maximum.2.txt"
GRAPH_PATH = "sachs/sachs.2005.ground.truth.graph.txt"
BASELINE_REAGENT = "cd3_cd28"  # the first indicator column; all proteins precede it


def write_tables(download_directory: str | Path, cells_path: Path, edges_path: Path) -> None:
    """Convert the downloaded files to CSV.

    Args:
        download_directory: The directory that contains `DATA_PATH` and `GRAPH_PATH`.
        cells_path: Receives a row per cell: its `condition`, which is the reagent besides
            `BASELINE_REAGENT` if there is one, and log(10 + intensity) of each protein.
        edges_path: Receives the `parent` and the `child` of each edge of the reference graph.
    """
    table = pd.read_csv(Path(download_directory) / DATA_PATH, sep="\t")
    reagents = table.loc[:, BASELINE_REAGENT:]
    cells = table.drop(columns=reagents.columns)
    cells.insert(0, "condition", reagents.iloc[:, ::-1].idxmax(axis=1))
    cells.to_csv(cells_path, index=False)
    graph_text = (Path(download_directory) / GRAPH_PATH).read_text(encoding="utf-8")
    edges = pd.DataFrame(re.findall(r"(\w+) --> (\w+)", graph_text), columns=EDGE_COLUMNS)
    edges.to_csv(edges_path, index=False)
