"""Reports from the committed tables of the reference run."""

import re

import pytest
from helpers.project import PROJECT_ROOT, parse_rule_names


def test_generated_pages_are_current_and_need_no_fit(project):
    targets = "results/reference/claims.md results/reference/results.md"
    output = project.run_snakemake(f"{targets} --cores 2 --config scores=reference")
    assert not {"fit", "score", "make_dataset"} & set(parse_rule_names(output))
    for name, page in (("claims", "verdicts"), ("results", "results")):
        actual = (project.path / f"results/reference/{name}.md").read_text("utf-8")
        assert actual == (PROJECT_ROOT / f"docs/{page}.md").read_text("utf-8"), "run `make docs`"


@pytest.mark.slow
def test_settings_that_the_tables_do_not_have_cause_a_warning(project):
    output = project.run_snakemake("--dry-run --quiet rules --config scores=reference seeds=2")
    assert re.search(r"of other code or settings.*fmri: stale \(settings", output)
