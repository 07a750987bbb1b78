"""Add the legend and the caption to a plot, and save it as a vector PDF."""

import io
import math
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from PIL import Image, PngImagePlugin

from causalshift.reporting.figures.style import FIGURE_WIDTH

MARGIN = 0.08  # inches
BANNER_HEIGHT = 0.25  # inches
MAX_LEGEND_COLUMN_COUNT = 5
PREVIEW_DPI = 190
QUICK_SCALE_BANNER = (
    "QUICK SCALE: short training on small samples. A check of the workflow, not a result."
)


class Plot(NamedTuple):
    """The panels of a figure, before its legend and caption are added.

    Attributes:
        figure: The figure that contains the panels.
        legend_handles: The artists that the legend shows.
        notes: Sentences for the caption. Empty strings are omitted.
        shows_fits: False if the panels show only the data.
    """

    figure: Figure
    legend_handles: list[Any]
    notes: list[str]
    shows_fits: bool = True


def measure_text_width(text: str, font_size: float | None = None) -> float:
    """Return the width in inches of one line of `text`, at `font_size` points or the default."""
    font = FontProperties(size=font_size)
    return TextToPath().get_text_width_height_descent(text, font, False)[0] / 72


def lay_out_page(plot: Plot, caption: str, is_quick_scale: bool) -> float:
    """Increase the height of the figure, and add the legend, the caption and the banner.

    Args:
        plot: The panels. Its figure is modified in place.
        caption: The text below the panels.
        is_quick_scale: Whether to add `QUICK_SCALE_BANNER` at the top.

    Returns:
        The height of the caption's area, in inches.
    """
    figure = plot.figure
    caption_text = figure.text(
        MARGIN,
        MARGIN,
        _wrap_caption(caption),
        transform=figure.dpi_scale_trans,
        va="bottom",
        linespacing=1.3,
    )
    handle_count = len(plot.legend_handles) or 1
    column_count = math.ceil(handle_count / math.ceil(handle_count / MAX_LEGEND_COLUMN_COUNT))
    legend = figure.legend(
        handles=plot.legend_handles, loc="upper center", ncols=column_count, borderaxespad=0
    )
    top_margin = BANNER_HEIGHT if is_quick_scale else MARGIN
    footer_height = caption_text.get_window_extent().height / figure.dpi + 2 * MARGIN
    header_height = legend.get_window_extent().height / figure.dpi + top_margin
    panel_height = figure.get_figheight()
    height = footer_height + panel_height + header_height
    figure.set_figheight(height)
    legend.set_bbox_to_anchor((0.5, 1 - top_margin / height))
    panel_area = (0.005, footer_height / height, 0.99, panel_height / height)
    figure.set_layout_engine("constrained", rect=panel_area)
    if is_quick_scale:
        y = 1 - MARGIN / height
        figure.text(0.5, y, QUICK_SCALE_BANNER, ha="center", va="top", weight="bold")
    return footer_height - MARGIN / 2


def save_figure(
    plot: Plot,
    caption: str,
    path: str | Path,
    preview_path: str | Path | None = None,
    is_quick_scale: bool = False,
) -> None:
    """Lay out the page and save it.

    Args:
        plot: The panels.
        caption: The text below the panels.
        path: The PDF file.
        preview_path: An optional PNG file for reports. It has the caption only in its metadata.
        is_quick_scale: Whether to add `QUICK_SCALE_BANNER` at the top.
    """
    caption_height = lay_out_page(plot, caption, is_quick_scale)
    save_pdf(plot.figure, path)
    if preview_path:
        Path(preview_path).write_bytes(render_preview(plot.figure, caption, caption_height))


def save_pdf(figure: Figure, path: str | Path) -> None:
    """Save `figure` to `path` without a creation date, so that the file is reproducible."""
    figure.savefig(path, metadata={"CreationDate": None})


def _wrap_caption(caption: str) -> str:
    """Break lines by their measured width. Matplotlib's wrapping would parse "$" as mathtext."""
    lines = [""]
    for word in caption.split():
        extended_line = f"{lines[-1]} {word}".lstrip()
        if measure_text_width(extended_line) <= FIGURE_WIDTH - 3 * MARGIN:
            lines[-1] = extended_line
        else:
            lines.append(word)
    return "\n".join(lines)


def render_preview(figure: Figure, caption: str, caption_height: float) -> bytes:
    """Return `figure` as a PNG, less `caption_height` inches, with `caption` in its metadata.

    The rendered image is cropped, because `savefig`'s cropping would move the legend and caption.
    """
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=PREVIEW_DPI)
    metadata = PngImagePlugin.PngInfo()
    metadata.add_itxt("Description", caption)
    with Image.open(buffer) as image:
        panels = image.crop((0, 0, image.width, image.height - round(caption_height * PREVIEW_DPI)))
    panels.convert("RGB").save(output := io.BytesIO(), "PNG", pnginfo=metadata)
    return output.getvalue()
