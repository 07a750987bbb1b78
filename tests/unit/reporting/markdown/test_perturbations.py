"""The perturbation table."""

import pandas as pd
import pytest
from helpers.project import PROJECT_ROOT
from helpers.scores import add_external_method, create_benchmark_row, create_recovery_scores

from causalshift.evaluation.recovery_targets import summarize_runs
from causalshift.experiments.grid import ExperimentGrid
from causalshift.reporting.markdown.perturbations import render_perturbations_markdown

PUBLISHED_VALUES = pd.read_csv(PROJECT_ROOT / "resources/rival_numbers.csv", dtype=str)
TIME_TARGET = {"of": "flow", "score": "cpu_seconds", "is": "<=", "bound": 0.2}


def render_table(table, *targets, **labels):
    row = create_benchmark_row() | {"targets": targets} | labels
    table = table.assign(**labels)
    return render_perturbations_markdown(table, summarize_runs(table, [row]), PUBLISHED_VALUES)


@pytest.mark.parametrize(
    ("method", "cpu_seconds", "expected"),
    [
        ("rival", 5, "| met |"),
        ("rival", 4.9, "| **missed: CPU seconds <= 0.2 × rival's** |"),
        ("another", 5, "| not measured: CPU seconds <= 0.2 × rival's |"),
    ],
)
def test_relative_target_needs_the_other_method(method, cpu_seconds, expected):
    table = add_external_method(create_recovery_scores(), method, cpu_seconds=cpu_seconds)
    text = render_table(table, TIME_TARGET | {"relative_to": "rival"})
    assert expected in text
    assert f"{int(expected == '| met |')} of 1 by `flow`." in text


@pytest.mark.parametrize("method", ["flow", "mlp"])
def test_table_builds_with_a_single_method(method):
    text = render_table(create_recovery_scores().query(f"method == {method!r}"))
    assert text.count("\n| `") == text.count(f"\n| `{method}`") == 1
    assert "Data: fake data." in text
    assert "Scale: full" in text


def test_only_the_method_that_receives_targets_is_marked():
    table = add_external_method(create_recovery_scores(), "rival", targets_given=True)
    text = render_table(add_external_method(table, "ica"))
    assert "| `rival`, external, told the control and the targets |" in text
    assert "| `ica`, external |" in text
    assert "Unlike the other methods, rival is told which environment is the control" in text


def test_published_values_are_quoted_for_their_dataset_only():
    text = render_table(create_recovery_scores(), data="cauca", latents=4)
    assert text.count("Published") == 1
    assert "Published, not measured here: CauCA has MPC 0.942 (given the graph" in text


def test_every_published_value_belongs_to_a_configured_dataset(read_config):
    rows = ExperimentGrid(read_config()).list_benchmark_rows("perturbations")
    published = set(zip(PUBLISHED_VALUES["data"], PUBLISHED_VALUES["latents"], strict=True))
    assert published <= {(row["data"], str(row["latents"])) for row in rows}
