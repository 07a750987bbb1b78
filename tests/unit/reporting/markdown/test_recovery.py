"""The labels of the estimators in the recovery table."""

import pandas as pd
from helpers.scores import add_external_method, create_benchmark_row, create_recovery_scores

from causalshift.evaluation.recovery_targets import summarize_recovery
from causalshift.reporting.markdown.recovery import render_recovery_markdown


def render_table(table, *targets):
    return render_recovery_markdown(
        table, summarize_recovery(table, [create_benchmark_row(*targets)])
    )


def test_single_method_of_the_papers_is_titled_paper():
    text = render_table(create_recovery_scores())
    assert "| paper: MPC (worst seed) |" in text
    assert "| `mlp`, Gaussian noise |" in text


def test_external_method_is_not_attributed_to_the_papers():
    table = add_external_method(create_recovery_scores(), "fastica", graph_source="cdnod")
    text = render_table(table[table["method"] != "mlp"])
    for section in text.split("## Sources"):
        assert section.count("| `fastica`, external, CD-NOD's graph |") == 1
    assert "paper" not in text.replace("from neither the papers nor", "")
    assert "recipe" not in text
    assert "Auto" not in text


def test_each_other_estimator_has_one_row_and_flow_is_counted_once():
    table = add_external_method(create_recovery_scores(), "fastica", mpc=0.5)
    text = render_table(table, ("flow", "mpc", ">", 0.9), ("paper", "mpc", ">", 0.9))
    assert text.count("| `fastica`, external | 0.500 (0.500) |") == 1
    assert text.count("| `mlp`, improved recipe, Gaussian noise | 0.955 (0.950) |") == 1
    assert "Sets of targets met: 1 of 1 by `flow`, 1 of 2 by the other methods." in text


def test_recipes_are_not_averaged_together():
    table = create_recovery_scores()
    published = table[table["method"] == "mlp"].assign(recipe="published", mpc=0.5)
    text = render_table(pd.concat([table, published]))
    assert "| `mlp`, published recipe, Gaussian noise | 0.500 (0.500) |" in text
