"""Remove the locks and temporary files of a killed run, so that the same command resumes it."""

import atexit
import shutil
import socket
from pathlib import Path

import psutil

PID_DIRECTORY = Path(".snakemake/runs")
LOCK_DIRECTORY = Path(".snakemake/locks")
CLUSTER_HOST = "a cluster"  # contains a space, so it is no machine's host name


def write_pid_file(host: str | None = None) -> None:
    """Create the file HOST-PID until this process exits. `host` defaults to this machine."""
    PID_DIRECTORY.mkdir(parents=True, exist_ok=True)
    pid_file = PID_DIRECTORY.absolute() / f"{host or socket.gethostname()}-{psutil.Process().pid}"
    pid_file.touch()
    atexit.register(pid_file.unlink, missing_ok=True)


def _is_stale(pid_file: Path) -> bool:
    host, _, pid = pid_file.name.rpartition("-")
    if host != socket.gethostname():
        # A remote process counts as running until it, or the user, removes Snakemake's lock.
        return not any(LOCK_DIRECTORY.glob("*"))
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def has_unfinished_cluster_run() -> bool:
    """Return whether a run that submits to a cluster is active, or was killed and left its lock."""
    return not all(map(_is_stale, PID_DIRECTORY.glob(f"{CLUSTER_HOST}-*")))


def register_run(results_directory: str, submits_to_cluster: bool) -> None:
    """Clear stale locks if all other runs and jobs have terminated, then write a PID file.

    Args:
        results_directory: The directory from which to remove temporary files.
        submits_to_cluster: Whether this run submits jobs that can outlive it. It then counts as a
            remote process.
    """
    pid_files = list(PID_DIRECTORY.glob("*"))
    if pid_files and all(map(_is_stale, pid_files)):
        for path in (LOCK_DIRECTORY, *Path(results_directory).rglob(".partial-*")):
            shutil.rmtree(path, ignore_errors=True)
        for pid_file in pid_files:
            pid_file.unlink(missing_ok=True)
    write_pid_file(CLUSTER_HOST if submits_to_cluster else None)
