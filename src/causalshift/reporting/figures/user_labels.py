"""The figure class and the labels that the plots of a user's data share."""

import io
from collections.abc import Iterable, Mapping

import pandas as pd
from matplotlib.figure import Figure

from causalshift.reporting.figures.style import FIGURE_WIDTH

type Tables = Mapping[str, pd.DataFrame]  # from `build_report_tables`, with metadata in `attrs`

MAX_LABEL_LENGTH = 22
NOTEBOOK_DPI = 130


class NotebookFigure(Figure):
    """A figure that a notebook displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=NOTEBOOK_DPI)
        return buffer.getvalue()


def create_figure(height: float) -> Figure:
    """Return an empty figure of the standard width, and `height` inches."""
    return NotebookFigure((FIGURE_WIDTH, height), layout="constrained")


def truncate_label(text: str) -> str:
    """Return `text` on one line, with its middle elided if it exceeds `MAX_LABEL_LENGTH`."""
    text = " ".join(text.split())
    return text if len(text) <= MAX_LABEL_LENGTH else f"{text[:12]}…{text[-9:]}"


def format_latent_labels(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Append "*" to the `names` of the latents that are identified only up to their parents."""
    return [f"{name}*" if name in table.attrs["by_convention"] else name for name in names]
