"""Render an HTML template. All text is escaped, and images are embedded."""

import base64
import io
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image


class Preview(NamedTuple):
    """A figure as a PNG image.

    Attributes:
        data_url: The encoded image.
        caption: The figure's caption, which the image does not show.
        width: In pixels.
        height: In pixels.
    """

    data_url: str
    caption: str
    width: int
    height: int


def load_preview(path: str | Path) -> Preview:
    """Load the PNG file that `save_figure` wrote to `path`."""
    return parse_preview(Path(path).read_bytes())


def parse_preview(content: bytes) -> Preview:
    """Convert the PNG `content` that `render_preview` returned."""
    data_url = f"data:image/png;base64,{base64.b64encode(content).decode()}"
    with Image.open(io.BytesIO(content)) as image:
        return Preview(data_url, image.info["Description"], image.width, image.height)


def render_template(template_name: str, **variables: Any) -> str:
    """Render the file `template_name` of `templates/`. An undefined variable raises an error."""
    environment = Environment(
        loader=PackageLoader("causalshift.reporting.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["format_cell"] = _format_cell
    return environment.get_template(template_name).render(variables)


def write_page(template_name: str, path: str | Path, **variables: Any) -> None:
    """Write the result of `render_template` for `template_name` and `variables` to `path`."""
    Path(path).write_text(render_template(template_name, **variables), encoding="utf-8")


def _format_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "n/a" if pd.isna(value) else f"{value:.3f}"
    return str(value)
