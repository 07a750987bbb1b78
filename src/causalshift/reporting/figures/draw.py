"""Draw an entry of the config's `figures` from a score table, with a generated caption."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from causalshift.evaluation.methods import is_ours, list_recipes
from causalshift.method_registry import get_method_spec
from causalshift.reporting.descriptions import (
    describe_data,
    describe_external_methods,
    describe_provenance,
    join_names,
)
from causalshift.reporting.figures import heat_maps, scenes, skeletons
from causalshift.reporting.figures.benchmarks import plot_benchmarks
from causalshift.reporting.figures.convergence import plot_convergence
from causalshift.reporting.figures.page import Plot, save_figure
from causalshift.reporting.figures.partial import plot_partial
from causalshift.reporting.figures.regions import plot_regions
from causalshift.reporting.figures.sizes import plot_sizes
from causalshift.reporting.figures.style import use_style


class PlotSpec(NamedTuple):
    """A kind of plot.

    Attributes:
        function: Takes the score table, and the figure's `options` as keywords.
        is_vector: Whether it shows vector data, not images or motion.
        shows_published_values: Whether `function` takes `published_values` instead of `options`.
        recipe: The only recipe that it shows. None means all.
    """

    function: Callable[..., Plot]
    is_vector: bool = False
    shows_published_values: bool = False
    recipe: str | None = None


# The keys are the values of a figure's `plot` in the config.
PLOTS = {
    "sizes": PlotSpec(plot_sizes, is_vector=True),
    "partial": PlotSpec(plot_partial, is_vector=True),
    "regions": PlotSpec(plot_regions, is_vector=True),
    "benchmarks": PlotSpec(plot_benchmarks, is_vector=True),
    "convergence": PlotSpec(plot_convergence, is_vector=True, recipe="published"),
    "poses": PlotSpec(skeletons.plot_poses),
    "limb_pairs": PlotSpec(skeletons.plot_limb_pairs),
    "limb_interventions": PlotSpec(skeletons.plot_limb_interventions),
    "adjacency": PlotSpec(heat_maps.plot_adjacency),
    "joint_effects": PlotSpec(heat_maps.plot_joint_effects),
    "scenes": PlotSpec(scenes.plot_scenes),
    "correlations": PlotSpec(scenes.plot_correlations, shows_published_values=True),
    "scene_interventions": PlotSpec(scenes.plot_scene_interventions),
}
DISTILLATION_NOTE = (
    "That recipe finds the latents with small perceptrons, teaches them to the paper's networks, "
    "and only then trains these on the paper's objective."
)
PLACEHOLDER_MIXINGS = ("given", "images")  # values of `mixing` that name no mixing function


def draw_figure(
    table: pd.DataFrame,
    figure_config: dict[str, Any],
    published_values_path: str | Path,
    path: str | Path,
    preview_path: str | Path | None = None,
) -> None:
    """Draw a figure and save it.

    Args:
        table: The score table of the figure's experiment.
        figure_config: An entry of the config's `figures`.
        published_values_path: CSV file with the papers' results.
        path: The PDF file.
        preview_path: An optional PNG file for reports.
    """
    with use_style():
        plot, caption = compose_figure(table, figure_config, published_values_path)
        is_quick_scale = table["scale"].iloc[0] != "full"
        save_figure(plot, caption, path, preview_path, is_quick_scale)


def compose_figure(
    table: pd.DataFrame, figure_config: dict[str, Any], published_values_path: str | Path
) -> tuple[Plot, str]:
    """Create the panels and the caption of a figure.

    Args:
        table: The score table of the figure's experiment.
        figure_config: An entry of the config's `figures`.
        published_values_path: CSV file with the papers' results.

    Returns:
        The plot and its caption.

    Raises:
        ValueError: If `table` lacks one of the figure's `methods`, or does not suit its `plot`.
    """
    table, spec = _select_methods(table, figure_config), PLOTS[figure_config["plot"]]
    if spec.recipe and (table := table[table["recipe"] == spec.recipe]).empty:
        raise ValueError(f"experiment {figure_config['experiment']} has no {spec.recipe} recipe")
    published = pd.read_csv(published_values_path, dtype=str)  # as text, to keep the digits
    published = published[published["data"] == figure_config.get("paper_numbers")]
    options = figure_config.get("options", {})
    if spec.shows_published_values:
        options = {"published_values": published.set_index("method")["value"].to_dict()}
    plot = spec.function(table, **options)
    mixings = [name for name in table["mixing"].unique() if name not in PLACEHOLDER_MIXINGS]
    sentences = [
        figure_config["caption"],
        describe_data(table),
        f"Mixing: {' and '.join(mixings)}." if mixings else "",
        describe_provenance(table) if plot.shows_fits else f"Scale: {table['scale'].iloc[0]}.",
        figure_config.get("source_notes", {}).get(table["source"].iloc[0]),
        _describe_published_values(published) if len(published) else "",
        *plot.notes,
        *(_describe_methods(table, spec) if plot.shows_fits else []),
    ]
    return plot, " ".join(filter(None, sentences))


def _select_methods(table: pd.DataFrame, figure_config: dict[str, Any]) -> pd.DataFrame:
    """Return the rows of the figure's `methods` in their order, or all rows if it has none."""
    if (methods := figure_config.get("methods")) is None:
        return table
    if missing := sorted(set(methods) - set(table["method"])):
        raise ValueError(f"experiment {figure_config['experiment']} has no {', '.join(missing)}")
    return pd.concat([table[table["method"] == method] for method in methods])


def _describe_published_values(published: pd.DataFrame) -> str:
    texts = [
        f"{value}{'' if pd.isna(error) else f' ± {error}'} ({get_method_spec(method).label})"
        for method, value, error in published[["method", "value", "plus_minus"]].to_numpy()
    ]
    groups = published.assign(text=texts).groupby("score", sort=False)["text"]
    listing = "; ".join(f"{str(score).upper()} {', '.join(group)}" for score, group in groups)
    return f"The paper's numbers are from other data, and no target here: {listing}."


def _describe_methods(table: pd.DataFrame, spec: PlotSpec) -> list[str]:
    """Return sentences on the origin of the methods, and on the recipes of the papers' methods."""
    sentences = []
    if recipes := list_recipes(table):
        sentences.append(f"Recipe of the papers' methods: {' and '.join(recipes)}.")
    if "improved" in recipes and not spec.is_vector:
        sentences.append(DISTILLATION_NOTE)
    if names := list(table["method"][is_ours(table)].unique()):
        subject = f"method {names[0]} is" if len(names) == 1 else f"methods {join_names(names)} are"
        sentences.append(f"The {subject} this project's own, not the papers'.")
    return [*sentences, describe_external_methods(table)]
