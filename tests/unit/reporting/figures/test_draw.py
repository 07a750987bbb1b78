"""The configured figures, drawn from fake fits of the configured data sets at a small size."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from helpers.figures import DIAGRAMS, FIGURES, assert_valid_layout
from helpers.project import PROJECT_ROOT
from helpers.scores import FIT_INFO, add_external_method, create_cached_fit
from matplotlib.colors import to_hex

import causalshift
from causalshift.config import Modality
from causalshift.data.dataset import Dataset
from causalshift.data.sources import load_dataset
from causalshift.evaluation.motion import build_displacement_table
from causalshift.evaluation.scoring.experiment import score_experiment
from causalshift.experiments.cache import MODEL_SUFFIX, CachedFit
from causalshift.experiments.grid import ExperimentGrid
from causalshift.experiments.paths import get_dataset_path, get_fit_path
from causalshift.reporting.figures.draw import compose_figure, draw_figure
from causalshift.reporting.figures.style import use_style
from causalshift.reporting.markdown.images import render_images_markdown
from causalshift.reporting.markdown.motion import render_motion_markdown

PUBLISHED_VALUES_PATH = PROJECT_ROOT / "resources/paper_numbers.csv"
# Figures with these suffixes have the same layout as another figure.
REDUNDANT_SUFFIXES = (
    "_smooth",
    "_flow",
    "fig7",
    "fig14",
    "fig15",
    "fig18",
    "fig20",
    "fig21",
    "fig22",
)
DISTINCT_FIGURES = [
    *(name for name in FIGURES if not name.endswith(REDUNDANT_SUFFIXES)),
    "poly/fig7",
]


def create_fake_poses():
    rng = np.random.default_rng(0)
    env = np.repeat([f"s0{index} shoulder abduction" for index in range(4)], 30)
    x = rng.uniform(200, 600, (16, 2)) + rng.normal(0, 20, (len(env), 16, 2))
    return Dataset(x, env, "fake poses", withheld=np.arange(len(env)) % 30 >= 25)


def save_minimal_models(grid, job, model_cache):
    """Save the models that interventions need. All methods on a data set share a minimal fit."""
    directory = Path(job["data_directory"])
    is_motion = grid.get_dataset_modality(directory.name) == Modality.KEYPOINTS
    for seed in grid.seeds:
        if (directory, seed) not in model_cache:
            settings = grid.datasets[directory.name] | {"rows": 20, "environments": 2}
            dataset = create_fake_poses() if is_motion else load_dataset(settings, "", seed)
            dataset.save(get_dataset_path(directory, seed))
            options = {"method": "linear", "recipe": "published", "effort": 1e-3, "seed": seed}
            latent_count = job["labels"]["latents"]
            model = causalshift.fit(dataset.x, dataset.env, latent_count, progress=False, **options)
            model.strength[:] = np.triu(np.random.default_rng(seed).random(model.graph.shape), 1)
            model_cache[directory, seed] = model, model.transform(dataset.x, dataset.env)
        (model, z), path = model_cache[directory, seed], get_fit_path(job["fit_directory"], seed)
        model.save(path.with_suffix(MODEL_SUFFIX))
        CachedFit(z, model.graph, model.strength, model.by_convention, FIT_INFO).save(path)


def save_fake_fits(grid, job):
    """Save the true latents with added noise, and the true graph, as the fit of each seed."""
    directory, rng = Path(job["data_directory"]), np.random.default_rng(0)
    for seed in grid.seeds:
        if not (dataset_path := get_dataset_path(directory, seed)).exists():
            load_dataset(grid.datasets[directory.name], "", seed).save(dataset_path)
        dataset = Dataset.load(dataset_path)
        z = dataset.z + rng.normal(size=dataset.z.shape)
        settings = grid.get_fit_settings(directory.name, Path(job["fit_directory"]).name)
        fit = create_cached_fit(z, 1.0 * dataset.graph, has_graph=True, arguments=settings)
        fit.save(get_fit_path(job["fit_directory"], seed))
    if "true_signals" in job:
        Path(job["true_signals"]).parent.mkdir(exist_ok=True)
        np.save(job["true_signals"], [dataset.graph.T] * len(grid.seeds))


@pytest.fixture(scope="module")
def get_scores(read_config, tmp_path_factory):
    """Return a function from a figure's name to the score table of its experiment."""
    scales = {"quick": {"seeds": 2, "effort": 0.5, "rows": 4, "sizes": 2}}
    grid = ExperimentGrid(read_config(scale="quick", fmri_source="simulated", scales=scales))
    results_directory, model_cache = tmp_path_factory.mktemp("results"), {}

    @cache
    def build_table(experiment):
        jobs = grid.list_jobs(experiment, results_directory)
        modality = grid.get_experiment_modality(experiment)
        for job in jobs:
            if modality == Modality.VECTOR:
                save_fake_fits(grid, job)
            else:
                save_minimal_models(grid, job, model_cache)
        return score_experiment(jobs, grid.seeds, modality, sample_row_count=20)

    return lambda figure_name: build_table(FIGURES[figure_name]["experiment"])


def compose_named_figure(table, name):
    return compose_figure(table, FIGURES[name], PUBLISHED_VALUES_PATH)


def get_caption(table, name):
    return compose_named_figure(table, name)[1]


def get_tick_labels(ax):
    return [text.get_text() for text in ax.get_xticklabels()]


@pytest.mark.parametrize("name", DISTINCT_FIGURES)
def test_elements_are_on_the_page_and_do_not_overlap(get_scores, name):
    with use_style():
        plot, caption = compose_named_figure(get_scores(name), name)
        assert_valid_layout(plot, caption)
    shows_flow = plot.shows_fits and "flow" in FIGURES[name].get("methods", ["flow"])
    shows_flow &= name != "convergence"  # only the published recipe
    assert ("The method flow is this project's own, not the papers'." in caption) == shows_flow
    assert ("external" in caption.lower()) == (name == "perturbations")
    assert ("contrastive_crl is told which" in caption) == (name == "perturbations")


def test_config_has_all_34_figures_of_the_papers():
    expected = [f"fig{n}" for n in range(1, 23)] + [f"poly/fig{n}" for n in range(1, 13)]
    assert set(expected) <= FIGURES.keys() | DIAGRAMS.keys()


def test_figure_12_attributes_the_published_values_to_another_renderer(get_scores):
    plot, caption = compose_named_figure(get_scores("fig12"), "fig12")
    labels = {ax.get_title().split()[0]: ax.get_xlabel() for ax in plot.figure.axes}
    assert labels["MLP"] == "paper, another renderer: 0.918"
    assert f"linear ICA has MPC {get_scores('fig12')['mpc_ica'].mean():.3f}" in caption


def test_caption_discloses_substitute_motion_data(get_scores):
    assert "stand in" in get_caption(get_scores("fig5"), "fig5")
    assert "stand in" not in get_caption(get_scores("fig5").assign(source="h36m"), "fig5")


def test_motion_and_image_tables_name_their_data_and_scale(get_scores):
    assert "Data: fake poses. Scale: quick" in render_motion_markdown(get_scores("fig5"))
    images_markdown = render_images_markdown([get_scores("fig12")])
    assert "images of our own rendering" in images_markdown
    assert "Scale: quick" in images_markdown
    assert re.search(r"\| `vae`, improved recipe[^|]+\|[^|]+\| n/a \|", images_markdown)  # no graph
    assert len(build_displacement_table(get_scores("fig5"))) == 3 * 2 * 14 * 16


def test_pdf_is_reproducible_vector_graphics_with_embedded_fonts(get_scores, tmp_path):
    table = get_scores("fig3").assign(description=r"user series ($\invalid{$_1.csv)")
    for name in ("a.pdf", "b.pdf"):
        draw_figure(table, FIGURES["fig3"], PUBLISHED_VALUES_PATH, tmp_path / name)
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert pdf == (tmp_path / "b.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Subtype /Type3" not in pdf
    assert b"/Subtype /Image" not in pdf


@pytest.mark.parametrize("source", ["mtlnet", "simulated", "files"])
def test_figure_3_states_that_its_data_differ_from_the_papers(get_scores, source):
    caption = get_caption(get_scores("fig3").assign(source=source), "fig3")
    assert "(iii) and (iv) fail" in caption
    assert "from other data" in caption
    assert "0.981 (MLP)" in caption


def test_caption_names_source_mixing_scale_and_diverged_fits(get_scores):
    table = get_scores("fig3")
    caption = get_caption(table.assign(diverged=table.index < 3), "fig3")
    for expected in ("simulated fMRI", "Mixing: leaky", "Scale: quick", "3 of 26 fits diverged"):
        assert expected in caption


def test_figure_2_labels_the_latent_that_violates_condition_iv_and_its_child(get_scores):
    table = get_scores("fig2")
    axes = compose_named_figure(table, "fig2")[0].figure.axes
    labels = [label.split() for label in get_tick_labels(axes[1])]
    assert labels == [["z1"], ["z2", "breaks"], ["z3", "child"], ["z4"]]
    assert axes[4].get_ylabel() == "post-nonlinear:\nrank correlation"
    assert table["reference_given"].all()


@pytest.mark.parametrize(
    ("name", "expected_counts"),
    # In the first two panels: one marker per latent count, per latent, or in total.
    [("fig1", [2, 2]), ("fig2", [4, 4]), ("fig3", [1, 1])],
)
def test_external_methods_appear_once_per_panel_and_in_the_legend(
    get_scores, name, expected_counts
):
    table = add_external_method(get_scores(name), "fastica", graph_source="cdnod")
    plot, caption = compose_named_figure(add_external_method(table, "lingam"), name)
    for method in ("fastica", "lingam"):
        (handle,) = (handle for handle in plot.legend_handles if handle.get_label() == method)
        style = handle.get_marker(), to_hex(handle.get_markerfacecolor())
        counts = [
            [(line.get_marker(), to_hex(line.get_markerfacecolor())) for line in ax.lines].count(
                style
            )
            for ax in plot.figure.axes[:2]
        ]
        assert counts == expected_counts
    assert "fastica and lingam are external methods, from neither the papers nor" in caption
    assert ("The graphs of iVAE and fastica are CD-NOD's" in caption) == (name != "fig2")
    assert ("External methods are not told these environments" in caption) == (name == "fig2")
    (recipe_sentence,) = (text for text in caption.split(". ") if text.startswith("Recipe"))
    assert "external" not in recipe_sentence


@pytest.mark.parametrize("name", ["fig1", "fig2", "fig3"])
def test_figure_of_only_an_external_method_names_no_recipe(get_scores, name):
    table = add_external_method(get_scores(name), "fastica").query("method == 'fastica'")
    plot, caption = compose_named_figure(table.assign(effort=np.nan), name)
    text = " ".join([caption, *(handle.get_label() for handle in plot.legend_handles)]).lower()
    assert "fastica is an external method" in text
    for unexpected in ("recipe", "effort", "are told", "cd-nod"):
        assert unexpected not in text


def test_regions_plot_has_a_tick_and_a_graph_for_each_external_method(get_scores):
    undirected_graph = (np.eye(6, k=1) + np.eye(6, k=-1)).astype(bool).ravel()
    table = add_external_method(get_scores("poly/fig7"), "polynomial_ica")
    table = add_external_method(table, "fastica", graph_source="cdnod", graph=undirected_graph)
    with use_style():
        plot, caption = compose_named_figure(table, "poly/fig7")
        assert_valid_layout(plot, caption)
    mpc_ax, shd_ax, *graph_axes = plot.figure.axes
    graph_labels = [ax.get_title("center").splitlines()[0].partition(" ")[2] for ax in graph_axes]
    for labels in (get_tick_labels(mpc_ax), get_tick_labels(shd_ax), graph_labels):
        assert (labels.count("polynomial_ica"), labels.count("fastica")) == (1, 1)
    assert "undirected edge" in [handle.get_label() for handle in plot.legend_handles]
    assert "median SHD, improved recipe for the papers' methods." in caption
