"""Read a user's list of known edges."""

from pathlib import Path
from typing import Any

from causalshift.data.input_checks import prefix_errors
from causalshift.data.tabular.text import iterate_lines, read_text_table

EDGE_COLUMNS = ["parent", "child"]


def read_edges(path: str | Path) -> list[tuple[str, str]]:
    """Return the (parent, child) names in the `EDGE_COLUMNS` of the text table `path`.

    Raises:
        ValueError: If the file is unreadable or malformed, or a name is missing.
    """
    with prefix_errors(path):
        table = read_text_table(iterate_lines(Path(path).expanduser()), EDGE_COLUMNS)
        parents, children = (table.get_text_labels(table.find_column(key)) for key in EDGE_COLUMNS)
    return list(zip(parents, children, strict=True))


def resolve_known_graph(known_graph: Any) -> Any:
    """Return the edges of the file that the config's `known_graph` names, or else its value."""
    return read_edges(known_graph) if isinstance(known_graph, str) else known_graph
