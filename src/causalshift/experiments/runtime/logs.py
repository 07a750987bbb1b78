"""Redirect a job's output to its log, and report a failure on the terminal too."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from causalshift.experiments.runtime.cores import acquire_core
from causalshift.experiments.runtime.locks import write_pid_file
from causalshift.utils.files import write_atomically


@contextmanager
def run_job(snakemake: Any) -> Iterator[SimpleNamespace]:
    """Run the body of a rule's script with logging and atomic outputs.

    Args:
        snakemake: The object that Snakemake injects into the script.

    Yields:
        A temporary path per named output, which is renamed to the output if the body succeeds.
    """
    write_pid_file()
    with redirect_to_log(snakemake.log[0]), acquire_core(), ExitStack() as stack:
        outputs = snakemake.output.items()
        yield SimpleNamespace(
            **{name: stack.enter_context(write_atomically(path)) for name, path in outputs}
        )


@contextmanager
def redirect_to_log(log_path: str | Path) -> Iterator[None]:
    """Write output and tracebacks to `log_path`. On an exception, exit with its message."""
    with Path(log_path).open("w", buffering=1, encoding="utf-8") as log_file:
        try:
            with redirect_stdout(log_file), redirect_stderr(log_file):
                yield
        except Exception as error:
            traceback.print_exc(file=log_file)
            sys.exit(f"\n{type(error).__name__}: {error}\n")
