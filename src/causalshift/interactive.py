"""`assess`: an assessment that displays itself in a notebook, with its tables and figures."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from causalshift.diagnostics.assessment import Assessment, assess_study
from causalshift.diagnostics.known import KnownStructure
from causalshift.diagnostics.replicate_names import DEFAULT_REPEAT_COUNT
from causalshift.diagnostics.replicates import create_study
from causalshift.diagnostics.report_tables import DataOrigin, build_report_tables
from causalshift.reporting.figures.user_data import create_user_data_figure
from causalshift.reporting.html.user_data import UserDataReport
from causalshift.utils.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class InteractiveAssessment(Assessment):
    """What `assess` returns. Each `plot_` method returns a new Matplotlib figure.

    Attributes:
        tables: The tables of the report, by the stems of the workflow's output files.
    """

    tables: dict[str, pd.DataFrame]

    def plot_shifts(self) -> Figure:
        """Plot each latent by environment, against the control if there is one."""
        return create_user_data_figure("shifts", self.tables)

    def plot_effects(self) -> Figure:
        """Plot each latent's signed effect on the columns that it moves most."""
        return create_user_data_figure("effects", self.tables)

    def plot_variance(self) -> Figure:
        """Plot the variance that the latents explain, beside PCA and ICA."""
        return create_user_data_figure("variance", self.tables)

    def plot_graph(self) -> Figure:
        """Plot the latents and their edges, styled by their stability."""
        return create_user_data_figure("graph", self.tables)

    def plot_strengths(self) -> Figure:
        """Plot the strength of each edge in each environment."""
        return create_user_data_figure("strengths", self.tables)

    def plot_interventions(self) -> Figure:
        """Plot the columns' responses to the quantiles of each latent."""
        return create_user_data_figure("interventions", self.tables)

    def plot_counts(self) -> Figure:
        """Plot the held-out likelihood against the number of latents."""
        return create_user_data_figure("counts", self.tables)

    def save_report(self, path: str | Path) -> None:
        """Atomically write the report to `path`, as one self-contained HTML file."""
        with write_atomically(Path(path).expanduser()) as temporary_path:
            self._report.write(temporary_path)

    @cached_property
    def _report(self) -> UserDataReport:
        return UserDataReport.draw(self.tables["trust"].attrs["source"], self.tables)

    def _repr_html_(self) -> str:
        return self._report.render_fragment()


def assess(
    x: Any,
    env: Any,
    latents: int | str,
    *,
    repeats: int = DEFAULT_REPEAT_COUNT,
    counts: list[int] | None = None,
    known_latents: Any = None,
    known_graph: Any = None,
    source: str | None = None,
    **options: Any,
) -> InteractiveAssessment:
    """Fit as `fit` does, then fit replicates, and compare them.

    Args:
        x: Observations (row, column): an array, a data frame, a sparse matrix or an AnnData.
        env: An environment label per row, or a column name as in `fit`.
        latents: The number of latents, or "auto".
        repeats: The number of fits from other seeds, and of fits on two thirds of the
            environments, or of the rows if too few environments would remain.
        counts: The numbers of latents whose validation likelihood is compared. By default, up to
            two more or fewer.
        known_latents: An array or a data frame (row, variable) to compare the latents with.
        known_graph: Edges to compare the graph with: (parent, child) pairs or a `networkx.DiGraph`
            that name columns of `known_latents`, or else of `x`; or the adjacency matrix of
            `known_latents`. No fit receives either.
        source: The name of the data in the report and the figures. By default, the type of `x`.
        options: Further keywords of `fit`, and `column_names` for an `x` without names.
            `checkpoint` is the prefix of a file per fit.

    Returns:
        The main fit, with tables of diagnostics, figures and a report.
    """
    if repeats < 1:
        raise ValueError(f"repeats must be 1 or more, not {repeats!r}")
    checkpoint_prefix = options.pop("checkpoint", None)
    study = create_study(x, env, latents, **options)
    known = KnownStructure.validate(study, known_latents, known_graph)
    assessment = assess_study(study, repeats, counts, checkpoint_prefix)
    details = [f"layer {study.inputs.layer}"] if study.inputs.layer else []
    origin = DataOrigin(source or f"your {type(x).__name__}", details)
    tables = build_report_tables(assessment, study, origin, known)
    return InteractiveAssessment(**vars(assessment), tables=tables)
