"""How often `latents="auto"` finds the true number, on the data sets of the default config.

Run `python -m causalshift.benchmarks.latent_count`. It prints a Markdown table.
"""

import argparse
import warnings
from typing import Any

from tqdm import tqdm

from causalshift.cli import snakefile
from causalshift.config import AUTO_LATENTS
from causalshift.data.sources import load_dataset, resolve_source
from causalshift.errors import CorruptCellWarning, LatentCountWarning
from causalshift.experiments.defaults import load_default_config
from causalshift.reporting.markdown.formatting import format_markdown_table
from causalshift.validation import prepare_inputs

# The name under `datasets`, the number of latents and the mixing. None needs a download.
CASES = (
    ("additive", 4, "smooth"),
    ("additive", 5, "network"),
    ("random_graph", 10, "leaky"),
    ("polynomial", 4, "smooth"),
    ("linear_gamma", 5, "leaky"),
    ("post_nonlinear_iv", 4, "smooth"),
    ("embedded", 4, "smooth"),
    ("irrelevant_8", 4, "smooth"),
    ("irrelevant_100", 4, "smooth"),
    ("nuisance", 4, "smooth"),
    ("genes_400", 4, "smooth"),
    ("genes_30", 4, "smooth"),
    ("sentinel_cells", 4, "smooth"),
    ("additive_ar95", 5, "smooth"),
    ("hidden_classes", 4, "smooth"),
    ("perturbations", 5, "smooth"),
    ("soft_perturbations", 5, "smooth"),
    ("contrastive", 5, "given"),
    ("cauca", 4, "given"),
    ("gscale", 5, "given"),
    ("collider", 3, "given"),
    ("light_tunnel", 5, "given"),
)


def estimate_case(config: dict[str, Any], case: tuple[str, int, str], seed: int) -> str:
    """Return the estimate for one of `CASES` and `seed`, with "?" if it is not clear."""
    name, latent_count, mixing = case
    entry = config["datasets"][name]
    source = resolve_source(entry.get("source"), config)
    settings = {"source": source, "latents": latent_count, "mixing": mixing}
    dataset = load_dataset(settings | entry.get("options", {}), "", seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CorruptCellWarning)
        warnings.simplefilter("ignore", LatentCountWarning)
        estimate = prepare_inputs(dataset.x, dataset.env, AUTO_LATENTS).latent_estimate
    assert estimate is not None
    return f"{estimate.count}{'' if estimate.is_clear else '?'}"


def main() -> None:
    """Print a row per case, with the estimate of each seed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    seeds, config = parser.parse_args().seeds, load_default_config(snakefile().parent / "config")
    rows = [
        [*case, *(estimate_case(config, case, seed) for seed in seeds)]
        for case in tqdm(CASES, "estimating", leave=False)
    ]
    print("Synthetic data at full scale. A question mark means no clear number.\n")
    header = ["data", "latents", "mixing", *(f"seed {seed}" for seed in seeds)]
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
