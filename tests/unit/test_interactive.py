"""`assess` on a sparse AnnData: its tables, figures and notebook display."""

import anndata
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_array

import causalshift
from causalshift.diagnostics import interventions

GENE_COUNT = 120
OPTIONS = {"mechanism": "linear", "noise": "gaussian", "effort": 0.03, "progress": False}


@pytest.fixture(scope="module")
def assessment():
    """Each latent raises its own ten genes. One name is duplicated, and one is invalid mathtext."""
    rng, env = np.random.default_rng(100), np.arange(26).repeat(40)
    z = rng.normal(rng.normal(size=(26, 2))[env], rng.uniform(0.2, 1, (26, 2))[env])
    log_rates = np.ones((len(env), GENE_COUNT))
    log_rates[:, :20] += 0.5 * z.repeat(10, axis=1)
    data = anndata.AnnData(csr_array(rng.poisson(np.exp(log_rates))))
    data.var_names = [r"$\g0$", *(f"g{index}" for index in range(1, GENE_COUNT - 1)), "g20"]
    data.obs["guide"] = env.astype(str)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(interventions, "MAX_COLUMN_COUNT", GENE_COUNT - 1)
        monkeypatch.setattr(interventions, "TOP_COLUMN_COUNT", 10)
        options = {"repeats": 1, "counts": [], "known_latents": z, "source": "<screen>"}
        return causalshift.assess(data, "guide", 2, **options, **OPTIONS)


def test_wide_data_show_top_columns_per_latent(assessment):
    figure = assessment.plot_effects()
    assert isinstance(figure, Figure)
    assert figure._repr_png_().startswith(b"\x89PNG")
    expected_names = [r"$\g0$", *(f"g{index}" for index in range(1, 20))]
    shown_names = [{label.get_text() for label in ax.get_yticklabels()} for ax in figure.axes]
    assert set(expected_names[:10]) in shown_names
    assert set(expected_names[10:]) in shown_names
    assert set(assessment.tables["interventions"]["column"]) == set(expected_names)
    assert assessment.tables["columns"]["column"].iloc[-1] == "g20 (2)"


def test_known_latents_are_recovered(assessment):
    matches = assessment.tables["known_latents"].query("method == 'causalshift'")
    assert matches["known"].tolist() == ["known1", "known2"]
    assert matches["correlation"].min() > 0.8


@pytest.mark.slow
def test_notebook_displays_the_saved_report(assessment, tmp_path):
    assessment.save_report(tmp_path / "report.html")
    fragment, page = assessment._repr_html_(), (tmp_path / "report.html").read_text()
    assert fragment.partition("</style>")[2].removesuffix("</div>").strip() in page
    assert "<html" not in fragment
    assert "<screen>" not in fragment
    assert "Data: &lt;screen&gt;, 1,040 rows in 26 environments" in fragment
    assert "principal components" in fragment


def test_invalid_known_graph_raises_before_any_fit(monkeypatch):
    monkeypatch.delattr("causalshift.diagnostics.replicates.fit_inputs")
    x = np.random.default_rng(0).normal(size=(60, 2))
    with pytest.raises(ValueError, match="known_graph names 'x3'"):
        causalshift.assess(x, np.arange(60) % 2, 1, known_graph=[("x1", "x3")])
