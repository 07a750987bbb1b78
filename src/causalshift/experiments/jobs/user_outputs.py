"""Keep the results of an earlier analysis from passing for those of the current one."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def archive_outputs(paths: Iterable[str], archive_directory: str) -> None:
    """Move those of `paths` that exist to `archive_directory`, before a job outdates them.

    Snakemake removes only the outputs of the running job. If that job failed, the report that
    depends on it would remain.
    """
    for path in filter(Path.exists, map(Path, paths)):
        Path(archive_directory).mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # a concurrent fit has moved it
            path.move_into(archive_directory)
