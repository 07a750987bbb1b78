"""The `own_*` rules, on a user's file in a directory outside the checkout."""

import os

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers.project import parse_rule_names, run_program
from scipy.sparse import csr_array

import causalshift
from causalshift.data.synthetic import generate

MARKUP_LABEL = "<script>$x_{1}$"  # special in HTML and in Matplotlib
FILE_NAME = "my {data}.csv"  # special to the shell and to Snakemake


@pytest.fixture
def working_directory(tmp_path):
    dataset = generate("additive", 2, "smooth", 0, environments=6, rows=200, references=True)
    # The reference environment gets index 1, which has the label "01".
    environment_indices = (dataset.env.astype(int) - int(dataset.reference[0]) + 1) % 6
    labels = np.array(["NA", "01", "1", "é", MARKUP_LABEL, "5"])[environment_indices]
    table = pd.DataFrame(dataset.x, columns=[MARKUP_LABEL, "_b"]).assign(
        site=labels, z1=[f"cell-{index}" for index in range(len(labels))]
    )
    shuffled_table = table.sample(frac=1, random_state=0)
    shuffled_table.to_csv(tmp_path / FILE_NAME, sep=";", decimal=",", index=False)
    return tmp_path


def build_report(working_directory, options="", expect_success=True, **overrides):
    dataset_config = {"file": FILE_NAME, "env": "site", "latents": 2, "mechanism": "mlp"}
    dataset_config |= {"noise": "gaussian", "effort": 0.2, "repeats": 1, "counts": []} | overrides
    (working_directory / "my.yaml").write_text(yaml.safe_dump({"own": {"cells": dataset_config}}))
    arguments = f"results/own/cells/report.html --cores 2 {options} --configfile my.yaml"
    return run_program("causalshift", arguments, working_directory, expect_success)


def count_scheduled_fits(working_directory, **overrides):
    output = build_report(working_directory, "--dry-run", **overrides)
    return parse_rule_names(output).count("own_fit")


def test_one_config_entry_and_one_target_analyze_user_file(working_directory):
    build_report(working_directory, reference=["01"])
    results = working_directory / "results/own/cells"
    table = causalshift.read_table(working_directory / FILE_NAME, "site")
    latents = pd.read_parquet(results / "latents.parquet")
    assert list(latents) == ["z1_", "site", "z1", "z2"]
    assert latents["z1_"].tolist() == table.identifiers["z1"].tolist()
    assert latents["site"].tolist() == table.env.tolist()
    model = causalshift.load(results / "model.safetensors")
    np.testing.assert_array_equal(latents[["z1", "z2"]], model.transform(table.x, table.env))
    assert model.info["reference"] == ["01"]
    assert set(pd.read_parquet(results / "strengths.parquet")["environment"]) == set(table.env)
    targets = pd.read_parquet(results / "targets.parquet")
    assert targets.query("reference")["environment"].tolist() == ["01"]
    figure_names = {path.stem for path in results.glob("*.pdf")}
    assert figure_names == {
        "shifts",
        "effects",
        "variance",
        "graph",
        "strengths",
        "interventions",
        "counts",
    }
    page = (results / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;$x_{1}$" in page
    assert count_scheduled_fits(working_directory, reference=["01"], counts=[1]) == 1
    os.utime(working_directory / FILE_NAME, (0, 0))  # as if replaced by an older file
    assert count_scheduled_fits(working_directory, reference=["01"]) == 3
    assert (results / "report.html").exists()  # a dry run moves nothing


@pytest.mark.slow
def test_h5ad_layer_is_fitted_and_latents_are_written_to_obsm(tmp_path):
    dataset = generate("independent", 2, "smooth", 100, environments=6, rows=150, genes=100)
    data = anndata.AnnData(np.zeros(dataset.x.shape), layers={"counts": csr_array(dataset.x)})
    data.obs = data.obs.assign(site=dataset.env, first=dataset.z[:, 0])
    data.write_h5ad(tmp_path / "cells.h5ad")
    options = {"layer": "counts", "latents": "auto", "known_latents": ["first"], "effort": 0.05}
    build_report(tmp_path, file="cells.h5ad", **options)
    results = tmp_path / "results/own/cells"
    output = anndata.read_h5ad(results / "latents.h5ad")
    model = causalshift.load(results / "model.safetensors")
    np.testing.assert_allclose(output.obsm["X_causalshift"], model.transform(data), atol=1e-6)
    assert output.uns["causalshift"]["latents"]["latent"].tolist() == ["z1", "z2"]
    assert "Comparison with what is known" in (results / "report.html").read_text()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"latents": 3}, f"{FILE_NAME}: latents is 3, but the columns of x have rank 2"),
        ({"reference": [1]}, "config.own.cells.reference[0]: 1 is not of type 'string'"),
        ({"control": "5", "targets": {"5": "a"}}, "control is '5', so targets['5'] cannot be 'a'"),
        ({"file": "none.csv"}, "none.csv: no such file"),
    ],
    ids=["latents", "unquoted label", "targeted control", "missing file"],
)
@pytest.mark.slow
def test_invalid_input_is_reported_before_any_fit(working_directory, overrides, message):
    output = build_report(working_directory, expect_success=False, **overrides)
    assert message in output
    assert "own_fit" not in parse_rule_names(output)


def test_failed_run_leaves_no_old_report(working_directory):
    (results := working_directory / "results/own/cells").mkdir(parents=True)
    for name in ("report.html", "latents.parquet", "notes.txt"):
        (results / name).write_text("old")
    assert "no column named absent" in build_report(
        working_directory, expect_success=False, env="absent"
    )
    assert {path.name for path in results.iterdir()} == {"notes.txt", "work"}
    assert (results / "work/outdated/report.html").read_text() == "old"
