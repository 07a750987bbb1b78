"""The page of all results."""

import json

from helpers.project import PROJECT_ROOT
from helpers.scores import create_fits

from causalshift.evaluation.tables import read_scores
from causalshift.reporting.markdown.results import REPORTED_LIBRARIES, render_results_markdown

PROVENANCE = {
    "hardware": "Some CPU",
    "versions": json.dumps(dict.fromkeys(REPORTED_LIBRARIES, "1.2")),
    "cpu_seconds": 600,
    "validation_steps": [0, 250, 500],
    "converged": True,
}


def test_page_has_intervals_provenance_and_counts_shared_fits_once():
    table = create_fits({"mpc": 0.95}, {"mpc": 0.96}, {"mpc": 0.97}, **PROVENANCE)
    table["validation_steps"] = table["validation_steps"].where(table["recipe"] == "published")
    tables = {"first": table, "second": table.assign(breaks_iv=2, correlation="rank")}
    page = render_results_markdown(
        tables, ["# Motion\n\n## Seed 0\n"], {"first": "First", "second": "Second"}, ["third"]
    )
    for text in (
        "| all, shared fits once | 6 | 3 | 1.00 |",
        "Hardware: Some CPU",
        "torch 1.2",
        "**Not in this run:** third.",
        "| `mlp`, improved recipe, Gaussian noise | 0.960 ± 0.025 | 0.0 | 600 |",
        "| CPU seconds | rank correlation of each latent |",
        "| z2 | `mlp`, improved recipe, Gaussian noise |",
        "| 1.00 **1.00** 1.00 |",
        "\n## Motion\n\n### Seed 0\n",
        "| `mlp` | 3 | 500 (500) | 3 |",
    ):
        assert text in page


def test_one_seed_has_no_interval_and_a_fixed_length_has_no_curve():
    table = create_fits({}, **PROVENANCE | {"validation_steps": None})
    page = render_results_markdown({"first": table}, [], {"first": "First"}, [])
    assert "Gaussian noise | 0.950 | 0.0 |" in page
    assert "## Convergence" not in page


def test_image_section_names_only_the_baselines_that_its_table_has():
    table = create_fits({}, **PROVENANCE | {"validation_steps": None}).assign(mpc_ica=0.9)
    page = render_results_markdown(
        {"images": table.drop(columns="mpc_observations")}, [], {"images": "Images"}, []
    )
    assert "On average, PCA with linear ICA has MPC 0.900" in page
    assert "the observations have" not in page


def test_motion_section_has_its_own_measures():
    table = read_scores(PROJECT_ROOT / "resources/reference/motion.parquet")
    page = render_results_markdown({"motion": table}, [], {"motion": "Poses"}, [])
    assert "Data: UI-PRMD" in page
    assert "| error, pixels |" in page
    assert "MPC ± 95% interval" not in page


def test_anatomical_reference_is_named_and_adds_the_edge_counts():
    table = create_fits({"edges": 2}, {"edges": 3}, **PROVENANCE | {"validation_steps": None})
    tables = {"synthetic": table, "fmri": table.assign(anatomical=True)}
    page = render_results_markdown(tables, [], {"synthetic": "Synthetic", "fmri": "Regions"}, [])
    synthetic_section, fmri_section = page.split("## Regions")
    for text in "this project's reading of the anatomy", "| edges |", "| 600 | 2.5 |":
        assert text in fmri_section
        assert text not in synthetic_section
