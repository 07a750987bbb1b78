"""The jobs that targets require, and errors that are reported before any fit."""

import hashlib
import re

import pytest
from helpers.project import parse_rule_names


def test_dry_run_lists_every_target_without_data_or_slow_imports(project, read_config):
    project.block_imports("torch", "scipy", "h5py")
    output = project.run_snakemake("--dry-run")
    for figure in read_config()["figures"] | read_config()["diagrams"]:
        assert f"output: results/figures/{figure}.pdf" in output
    for table in ("recovery", "perturbations"):
        assert f"output: results/benchmarks/{table}.md" in output
    assert not (project.path / "resources/downloads").exists()


def test_targets_with_only_stamp_inputs_can_be_requested_together(project):
    targets = "results/figures/poly/fig1.pdf results/figures/poly/fig8.pdf"
    assert parse_rule_names(project.run_snakemake(f"--dry-run {targets}")) == ["draw_diagram"] * 2


def test_documented_command_schedules_only_figure_3(project):
    arguments = "--dry-run --cores 8 --resources gpu=1 results/figures/fig3.pdf"
    output = project.run_snakemake(arguments)
    other_rules = ["download_mtlnet", "draw_figure", "make_dataset", "score", "search_true_signals"]
    assert parse_rule_names(output) == sorted(["fit"] * 13 + other_rules)
    assert len(re.findall(r"resources: .*gpu=0, real_cores=1", output)) == 13


@pytest.mark.parametrize(
    ("config_text", "invalid_name"),
    [
        ("sede: 3", "sede"),
        ("scale: quik", "quik"),
        ("datasets: {additive: {options: {colums: 3}}}", "colums"),
        ("datasets: {perturbations: {options: {perfekt: false}}}", "perfekt"),
        ("external_methods: {mine: 'missing_module:fit'}", "missing_module"),
    ],
)
def test_config_error_is_short_and_names_invalid_value(project, config_text, invalid_name):
    (project.path / "typo.yaml").write_text(config_text)
    output = project.run_snakemake("--dry-run --configfile typo.yaml", expect_success=False)
    assert re.search(f"^config.*: .*'{invalid_name}'", output, re.MULTILINE)
    assert len(output.splitlines()) < 20


@pytest.mark.parametrize("corrupt_content", [b"who", b"whale"], ids=["truncated", "altered"])
def test_corrupt_download_is_rejected_and_leaves_only_verified_files(project, corrupt_content):
    manifest_lines = ["path,sha256,url"]
    mirror_files = {"mtlnet/a": b"whole", "mtlnet/b": corrupt_content, "suave/c": b"whole"}
    for name, content in mirror_files.items():
        (project.path / "mirror" / name).parent.mkdir(parents=True, exist_ok=True)
        (project.path / "mirror" / name).write_bytes(content)
        manifest_lines.append(f"{name},{hashlib.sha256(b'whole').hexdigest()},none")
    (project.path / "resources/manifest.csv").write_text("\n".join(manifest_lines))
    output = project.run_snakemake("results/figures/fig3.pdf --cores 2", expect_success=False)
    assert "truncated or altered" in output
    assert "--config fmri_source=simulated" in output
    assert parse_rule_names(output) == ["download_mtlnet"]
    files = [path for path in project.path.glob("resources/downloads/**/*") if path.is_file()]
    assert files == [project.path / "resources/downloads/mtlnet/.pending/mtlnet/a"]
