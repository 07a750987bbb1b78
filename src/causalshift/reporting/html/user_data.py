"""The report on a fit of user data."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from causalshift.diagnostics import thresholds
from causalshift.method_registry import get_method_spec
from causalshift.reporting.figures.user_data import PLOTS, draw_user_data_figure
from causalshift.reporting.figures.user_labels import Tables
from causalshift.reporting.figures.user_latents import measure_shifts
from causalshift.reporting.html.page import Preview, parse_preview, render_template, write_page

MAX_ENVIRONMENT_COUNT = 200  # rows of the table of environments
MAX_SUMMARY_ITEM_COUNT = 4  # environments or columns per latent
MIN_SUMMARY_SHIFT = 0.5  # of `measure_shifts`
MIN_SUMMARY_EFFECT_FRACTION = 1 / 3  # of the latent's largest effect


def _select_banner_class(latents: pd.DataFrame) -> str:
    """Return "success" only if a theorem applies, and no edge into the `latents` can be hidden."""
    verdict = latents.attrs["verdict"]
    if verdict == thresholds.STATUS_UNIDENTIFIABLE:
        return "failure"
    has_hidden_edges = (latents["possible_parents"] != "").any()
    return "neutral" if verdict == thresholds.STATUS_NO_GUARANTEE or has_hidden_edges else "success"


def _select_environments(targets: pd.DataFrame) -> pd.DataFrame:
    """Return the rows and columns of `targets` that are informative under the fit's prior."""
    if targets.attrs["info"].get("prior") != "shared":  # every environment may change every latent
        targets = targets.drop(columns="targets")
        targets = targets[targets.drop(columns="environment").astype(bool).any(axis=1)]
    is_empty = ~targets[["reference", "unused_reference"]].astype(bool).any()
    return targets.drop(columns=is_empty.index[is_empty])


def _describe_shifts(shifts: pd.DataFrame) -> list[str]:
    """Describe the environments that move one latent most."""
    sizes = measure_shifts(shifts).nlargest(MAX_SUMMARY_ITEM_COUNT)
    rows = shifts.loc[sizes.index].to_dict("records")
    return [
        f"{row['environment']} {row['shift']:+.1f}"
        + (f" (spread ×{row['spread']:.1f})" if abs(row["shift"]) < size / 2 else "")
        for row, size in zip(rows, sizes, strict=True)
        if size >= MIN_SUMMARY_SHIFT
    ]


def _describe_effects(effects: pd.DataFrame) -> list[str]:
    """Describe the columns that one latent moves most."""
    sizes = effects["direct"].abs().nlargest(MAX_SUMMARY_ITEM_COUNT)
    rows = effects.loc[sizes.index[sizes > MIN_SUMMARY_EFFECT_FRACTION * sizes.max()]]
    return [f"{row['column']} {row['direct']:+.1f}" for row in rows.to_dict("records")]


def _summarize_latents(tables: Tables) -> pd.DataFrame:
    """Return a row per latent, with the environments that move it and the columns that it moves."""
    latents, shifts, effects = tables["trust"], tables["shifts"], tables["effects"]
    names = latents["latent"]
    return latents.filter(["latent", "name", "status"]).assign(
        moved_by=[", ".join(_describe_shifts(shifts[shifts["latent"] == name])) for name in names],
        moves=[", ".join(_describe_effects(effects[effects["latent"] == name])) for name in names],
    )


@dataclass(frozen=True, eq=False)
class UserDataReport:
    """The content of a report.

    Attributes:
        name: The title's name for the data.
        tables: The assessment's tables by name, with its metadata in their `attrs`.
        previews: The figures, by the keys of `PLOTS`.
    """

    name: str
    tables: Tables
    previews: Mapping[str, Preview]

    @classmethod
    def draw(cls, name: str, tables: Tables, pdf_paths: Mapping[str, Path] | None = None) -> Self:
        """Draw the figures of `tables`, and save those that are keys of `pdf_paths`."""
        previews = {
            key: parse_preview(draw_user_data_figure(key, tables, (pdf_paths or {}).get(key)))
            for key in PLOTS
        }
        return cls(name, tables, previews)

    def write(self, path: str | Path) -> None:
        """Write the report to `path`, as one self-contained HTML file."""
        write_page("user_data.html", path, **self._build_variables())

    def render_fragment(self) -> str:
        """Return the report as one HTML element, whose style affects nothing else in a notebook."""
        return render_template("user_data_fragment.html", **self._build_variables())

    def _build_variables(self) -> dict[str, Any]:
        metadata = self.tables["trust"].attrs
        return vars(self) | {
            "metadata": metadata,
            "method_spec": get_method_spec(metadata["info"]["settings"]["method"]),
            "banner_class": _select_banner_class(self.tables["trust"]),
            "summary": _summarize_latents(self.tables),
            "environments": _select_environments(self.tables["targets"]),
            "max_environment_count": MAX_ENVIRONMENT_COUNT,
            "thresholds": thresholds,
        }
