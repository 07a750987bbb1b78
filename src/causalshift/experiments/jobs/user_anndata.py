"""The job of the rule `own_anndata`: add the results to a copy of a user's .h5ad file."""

from pathlib import Path

import pandas as pd

from causalshift.data.tabular.h5ad import write_annotated_copy

RESULT_KEY = "causalshift"


def write_anndata(
    input_path: str, latents_path: str, trust_path: str, edges_path: str, output_path: Path
) -> None:
    """Write the latents to `obsm["X_causalshift"]`, and the verdict to `uns["causalshift"]`.

    Args:
        input_path: The user's file, which is not modified.
        latents_path: The table `latents` of `write_assessment`.
        trust_path: Its table `trust`.
        edges_path: Its table `edges`.
        output_path: The copy.
    """
    trust, edges = pd.read_parquet(trust_path), pd.read_parquet(edges_path)
    z = pd.read_parquet(latents_path, columns=trust["latent"].tolist()).to_numpy()
    notes = {
        "verdict": trust.attrs["verdict"],
        "explanation": trust.attrs["explanation"],
        "latents": trust.rename(index=str),
        "edges": edges.rename(index=str),
    }
    write_annotated_copy(Path(input_path).expanduser(), output_path, RESULT_KEY, z, notes)
