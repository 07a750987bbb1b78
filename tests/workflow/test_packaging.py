"""The workflow outside its checkout: from a wheel, and as a Snakemake module."""

import zipfile

import pandas as pd
import pytest
import yaml
from helpers.project import PROJECT_ROOT, TINY_CONFIG, TINY_GRID, parse_rule_names, run_program


def test_wheel_builds_report_with_verdicts_in_empty_directory(tmp_path):
    run_program("hatchling", f"build --target wheel --directory {tmp_path}", PROJECT_ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    config_directory = tmp_path / "site/causalshift/pipeline/config"
    claim = {
        "says": "It <works>.",
        "kind": "recovery",
        "experiments": ["tiny"],
        "of": {"method": "mlp"},
    }
    claims = {"claims": {"tiny/recovery": claim}}
    (config_directory / "claims.yaml").write_text(yaml.safe_dump(claims))
    (config_directory / "figures.yaml").write_text("figures: {}\ndiagrams: {}")
    grid = TINY_GRID | {"methods": ["mlp"], "recipes": ["published", "improved"]}
    config = TINY_CONFIG | {"seeds": 1, "experiments": {"tiny": {"grids": [grid]}}}
    (working_directory := tmp_path / "empty").mkdir()
    (working_directory / "my.yaml").write_text(yaml.safe_dump(config))
    targets = "results/quick/report.html results/quick/comparison/tiny.md"
    targets += " results/quick/exports/tiny.parquet"
    run_program(
        "causalshift",
        f"{targets} --cores 2 --configfile my.yaml",
        working_directory,
        PYTHONPATH=str(tmp_path / "site"),
    )
    results = working_directory / "results/quick"
    assert (results / "figures/tiny.pdf").read_bytes().startswith(b"%PDF")
    (row,) = pd.read_parquet(results / "claims.parquet").to_dict("records")
    page = (results / "report.html").read_text()
    for text in ("It &lt;works&gt;.", "Quick scale", row["improved_verdict"], "<figcaption>Tiny."):
        assert text in page
    exported = pd.read_parquet(results / "exports/tiny.parquet")
    assert set(exported.attrs["fingerprint"]) == {
        "settings",
        "data",
        "fit job",
        "scoring",
        "method mlp",
    }
    assert exported["hardware"].str.len().all()
    assert exported["versions"].str.contains("torch").all()
    assert "For 4, the reference has no fit" in (results / "comparison/tiny.md").read_text()


@pytest.mark.slow
def test_workflow_runs_as_module_with_custom_results_directory(tmp_path):
    config = TINY_CONFIG | {"seeds": 1, "results": "crl"}
    (tmp_path / "Snakefile").write_text(
        f"module causalshift:\n    snakefile: {str(PROJECT_ROOT / 'Snakefile')!r}\n"
        f"    config: {config!r}\nuse rule * from causalshift as crl_*\n"
    )
    output = run_program("snakemake", "crl/quick/figures/tiny.pdf --cores 2", tmp_path)
    assert parse_rule_names(output).count("crl_fit") == 2
    assert (tmp_path / "crl/quick/figures/tiny.pdf").exists()
