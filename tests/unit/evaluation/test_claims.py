"""Verdicts on score tables that are constructed to have a known result."""

import numpy as np
import pandas as pd
import pytest
from helpers.scores import create_fits

from causalshift.evaluation import claims
from causalshift.evaluation.claim_rules import RULES
from causalshift.experiments.grid import ExperimentGrid

PUBLISHED_VALUES = pd.DataFrame({"data": ["p"], "score": "mpc", "method": "mlp", "value": 0.98})


def evaluate_claim(kind, *tables, **overrides):
    claim = {"says": "", "kind": kind, "experiments": ["e"], "of": {"method": "mlp"}} | overrides
    verdicts = claims.evaluate_claims({"fig1/a": claim}, {"e": pd.concat(tables)}, PUBLISHED_VALUES)
    return verdicts.iloc[0]


def is_reproduced(*arguments, **overrides):
    verdict = evaluate_claim(*arguments, **overrides)["improved_verdict"]
    return {"reproduced": True, "not reproduced": False}[verdict]


def create_mpc_fits(mpcs, **overrides):
    return create_fits(*({"mpc": mpc} for mpc in mpcs), **overrides)


@pytest.mark.parametrize(
    ("mpcs", "expected"),
    [
        ((0.93, 0.935, 0.94), "reproduced"),
        ((0.9, 0.9, 0.9), "not reproduced"),
        ((0.85, 0.86, 0.87), "not reproduced"),
        ((0.99, 0.91, 0.92), "inconclusive"),
        ((0.91, 0.91, 0.5), "inconclusive"),
    ],
)
def test_ranking_requires_an_interval_above_zero_for_every_baseline(mpcs, expected):
    baselines = create_fits(method="vae", mpc=0.1), create_fits(method="ivae", mpc=0.9)
    against = {"method": ["vae", "ivae"]}
    row = evaluate_claim("ranking", create_mpc_fits(mpcs), *baselines, against=against)
    assert row["improved_verdict"] == expected
    assert row["improved_measure"] == "lead in mpc over ivae"


def test_variable_baseline_decides_although_another_has_a_higher_mean():
    baselines = create_mpc_fits((0.3, 0.9, 0.94), method="vae"), create_fits(method="ivae", mpc=0.9)
    row = evaluate_claim("ranking", create_fits(), *baselines, against={"method": ["vae", "ivae"]})
    assert row["improved_verdict"] == "inconclusive"
    assert row["improved_measure"] == "lead in mpc over vae"


def test_differences_are_paired_by_seed():
    """The seeds differ far more than the methods, so unpaired intervals would overlap."""
    subject = create_mpc_fits((0.52, 0.73, 0.92))
    baseline = create_mpc_fits((0.5, 0.705, 0.9), method="vae")
    assert is_reproduced("ranking", subject, baseline[::-1], against={"method": "vae"})


def test_one_seed_is_inconclusive():
    assert evaluate_claim("recovery", create_fits({}))["improved_verdict"] == "inconclusive"


def test_ranking_by_shd_prefers_lower_values():
    baseline, claim = create_fits(method="ivae", shd=1), {"against": {"method": "ivae"}}
    assert is_reproduced("ranking", create_fits(), baseline, score="shd", **claim)
    assert not is_reproduced("ranking", create_fits(shd=2), baseline, score="shd", **claim)


def test_each_recipe_is_evaluated_on_its_fits_with_a_t_interval():
    table = create_fits({"mpc": 0.95}, {"mpc": 0.96}, {"mpc": 0.97}, mpc_noises=0.5)
    table.loc[table["recipe"] == "published", "mpc"] = 0.6
    row = evaluate_claim("recovery", table)
    assert (row["published_verdict"], row["improved_verdict"]) == ("not reproduced", "reproduced")
    statistics = row[["improved_low", "improved_value", "improved_high"]].tolist()
    half_width = 4.3027 * 0.01 / 3**0.5  # the 97.5% quantile of t with 2 degrees of freedom
    assert statistics == pytest.approx([0.96 - half_width, 0.96, 0.96 + half_width], abs=1e-5)


def test_recovery_and_graph_claims_are_bounded_by_their_baselines():
    assert not is_reproduced("recovery", create_fits(mpc_noises=0.96))
    assert is_reproduced("graph", create_fits(shd=0.5))
    assert not is_reproduced("graph", create_fits(shd=1))


@pytest.mark.parametrize("overrides", [{"source": "mtlnet"}, {"mixing": "images"}], ids=str)
def test_published_value_on_different_data_is_not_comparable_even_if_met(overrides):
    assert is_reproduced("number", create_fits(mpc=0.97), printed="p")
    assert not is_reproduced("number", create_fits(mpc=0.95), printed="p")
    row = evaluate_claim("number", create_fits(mpc=0.99, **overrides), printed="p")
    assert (row["improved_verdict"], row["improved_holds_here"]) == ("not comparable", True)


def test_correlation_drop_counts_only_if_the_control_recovers_the_latent():
    subject = create_fits(data="b", breaks_iv=2, correlations=np.array([1, 0.6, 0.95]))
    claim = {"of": {"data": "b"}, "against": {"data": "a"}}
    assert is_reproduced("lost", subject, create_fits(), **claim)
    assert not is_reproduced("lost", subject, create_fits(correlations=np.full(3, 0.6)), **claim)
    assert not is_reproduced("lost", subject, create_fits(correlations=np.full(3, 0.8)), **claim)
    assert is_reproduced("kept", subject)
    assert not is_reproduced("kept", subject.assign(breaks_iv=3))


def test_trend_compares_the_margins_at_the_extreme_latent_counts():
    tables = [
        create_fits(latents=6),
        create_fits(latents=20),
        create_fits(method="vae", latents=6, mpc=0.9),
        create_fits(method="vae", latents=20, mpc=0.5),
    ]
    assert is_reproduced("trend", *tables, against={"method": "vae"})
    assert not is_reproduced("trend", *tables, of={"method": "vae"}, against={"method": "mlp"})


def test_intervention_and_traversal_claims_use_the_object_changes():
    exact = create_fits(changes=np.triu(np.ones((3, 3))).ravel())
    entangled = create_fits(changes=np.ones(9))
    assert [is_reproduced("interventions", table) for table in (exact, entangled)] == [True, False]
    baseline = entangled.assign(method="vae")
    assert is_reproduced("ranking", exact, baseline, against={"method": "vae"}, score="stillness")
    assert not is_reproduced("interventions", create_fits(changes=np.eye(3).ravel()))
    assert [is_reproduced("traversals", table) for table in (exact, entangled)] == [False, True]


def test_external_method_does_not_affect_a_verdict():
    external = create_fits(method="fastica", mpc=0).assign(recipe="external")
    assert is_reproduced("recovery", create_fits(), external, of={"data": "a"})


def test_claim_with_missing_fits_raises():
    fits, vae_fits = create_fits(), create_fits(method="vae")
    with pytest.raises(ValueError, match="fig1/a: its experiments lack the published fits"):
        evaluate_claim("recovery", fits.query("recipe == 'improved'"))
    with pytest.raises(ValueError, match="lack the published fits"):
        evaluate_claim("ranking", fits, vae_fits, against={"method": ["vae", "ivae"]})
    with pytest.raises(ValueError, match="lack a score"):
        evaluate_claim("recovery", fits, create_fits(latents=4, mpc=np.nan))
    with pytest.raises(ValueError, match="different seeds"):
        evaluate_claim("ranking", fits, create_fits({}, method="vae"), against={"method": "vae"})
    with pytest.raises(ValueError, match="lack a score"):
        evaluate_claim("ranking", fits, vae_fits.assign(latents=4), against={"method": "vae"})


def test_every_configured_claim_has_a_rule_a_figure_and_fits_of_both_recipes(read_config):
    grid = ExperimentGrid(config := read_config())
    for name, claim in config["claims"].items():
        assert claim["kind"] in RULES
        assert claims.get_figure_name(name) in config["figures"]
        jobs = [job for key in claim["experiments"] for job in grid.list_jobs(key, "results")]
        labels = pd.DataFrame(job["labels"] for job in jobs)
        for filters in (claim["of"], claim["of"] | claim.get("against", {})):
            recipes = set(labels["recipe"][claims.match_filters(labels, filters)])
            assert recipes == {"published", "improved"}, name
