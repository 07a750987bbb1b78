"""The verdicts of the recovery benchmark."""

import pytest
from helpers.scores import create_benchmark_row, create_recovery_scores

from causalshift.evaluation.recovery_targets import summarize_recovery
from causalshift.reporting.markdown.recovery import render_recovery_markdown


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (("flow", "mpc", ">=", 0.96), ("met", "reported")),
        (("flow", "worst_mpc", ">=", 0.95), ("missed: worst seed >= 0.95", "reported")),
        (("paper", "mpc", ">=", 0.955), ("reported", "missed: MPC >= 0.955")),
        (("paper", "mpc", ">", "mpc_noises"), ("reported", "missed: MPC > true noises")),
        (("flow", "mpc", ">", "mpc_noises"), ("met", "reported")),
    ],
)
def test_verdicts_compare_unrounded_means_with_targets(target, expected):
    table = create_recovery_scores()
    summary = summarize_recovery(table, [create_benchmark_row(target)])
    assert (summary["flow_verdict"].item(), summary["paper_verdict"].item()) == expected
    text = render_recovery_markdown(table, summary)
    group_name = "`flow`" if target[0] == "flow" else "the other methods"
    assert f"met: {expected.count('met')} of 1 by {group_name}." in text
    assert r"| a\|b | 2 | leaky |" in text
    assert "0.970 (0.940)" in text


@pytest.mark.parametrize("method", ["flow", "mlp"])
def test_dataset_with_one_method_raises(method):
    table = create_recovery_scores().query(f"method == {method!r}")
    with pytest.raises(ValueError, match=rf"needs flow and at least one other .*\['{method}'\]"):
        summarize_recovery(table, [create_benchmark_row()])
