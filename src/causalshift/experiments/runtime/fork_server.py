"""Import the fitting code once per run, and fork a process from it for each local job.

The imports take longer than a short fit. The first job that needs them starts the server, so the
server has the jobs' Python and environment variables. It never initializes CUDA, which does not
survive a fork.
"""

import atexit
import gc
import os
import pickle
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

DIRECTORY_VARIABLE = "CAUSALSHIFT_FORK_SERVER"
POLL_SECONDS = 0.5  # the interval at which the server checks that the run is active


def enable_fork_server() -> None:
    """Let this process's descendants share a server, which exits when this process does."""
    # Only the owner can access the directory, and so send pickles to the socket.
    directory = tempfile.mkdtemp(prefix="causalshift-", suffix=f"-{os.getpid()}")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    os.environ[DIRECTORY_VARIABLE] = directory


def call_in_fork[Result](function: Callable[[], Result], preload: Callable[[], object]) -> Result:
    """Return `function()` from a fork of the server, or from this process if none is enabled.

    The fork prints to this process's `sys.stdout`, which is the job's log, and its `sys.__stderr__`
    is the terminal. It exits if this process is killed.

    Args:
        function: A picklable function. Its result or exception must be picklable too.
        preload: A picklable function that a new server calls before its first fork.

    Raises:
        ChildProcessError: If the fork is killed or crashes.
    """
    if not (directory := os.environ.get(DIRECTORY_VARIABLE)):
        return function()
    sys.stdout.flush()
    with _connect(Path(directory), preload) as connection:
        socket.send_fds(connection, [b"\0"], [sys.stdout.fileno(), 2])
        connection.sendall(pickle.dumps(Path.cwd()) + pickle.dumps(function))
        try:
            with connection.makefile("rb") as stream:
                result, error = pickle.load(stream)
        except EOFError, ConnectionError:
            raise ChildProcessError(
                "the fit's process crashed or was killed, for example when out of memory"
            ) from None
    if error is not None:
        raise error
    return result


def _connect(directory: Path, preload: Callable[[], object]) -> socket.socket:
    """Connect to the server of `directory`, after starting it if it is not running."""
    connection = socket.socket(socket.AF_UNIX)
    descriptor = os.open(directory, os.O_RDONLY)
    address = f"/proc/self/fd/{descriptor}/socket"  # at most 107 bytes, however long TMPDIR is
    with FileLock(directory / "lock"):
        if connection.connect_ex(address):
            Path(address).unlink(missing_ok=True)
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(address)
                listener.listen(socket.SOMAXCONN)  # jobs wait in this queue during the imports
                _start_server(listener, directory, preload)
                connection.connect(address)
    os.close(descriptor)
    return connection


def _start_server(listener: socket.socket, directory: Path, preload: Callable[[], object]) -> None:
    (directory / "preload.pickle").write_bytes(pickle.dumps(preload))
    search_path = [str(Path(path).absolute()) for path in sys.path]  # Snakemake has extended it
    subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", __name__, str(directory)],
        cwd="/",  # the server outlives the run by `POLL_SECONDS`
        stdin=listener.fileno(),
        stdout=subprocess.DEVNULL,  # an inherited pipe would stay open after the job
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
    )


class _CallHandler(socketserver.StreamRequestHandler):
    """The fork's side of `call_in_fork`."""

    def handle(self) -> None:
        _, (log_descriptor, terminal_descriptor), _, _ = socket.recv_fds(self.connection, 1, 2)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # closes the listening socket
        os.dup2(log_descriptor, 1)
        os.dup2(terminal_descriptor, 2)
        sys.stderr = sys.stdout
        outcome: tuple[object, Exception | None]
        try:
            os.chdir(pickle.load(self.rfile))
            function = pickle.load(self.rfile)
            threading.Thread(target=self._exit_on_disconnect, daemon=True).start()
            outcome = function(), None
        except Exception as error:
            traceback.print_exc()
            outcome = None, error
        self.wfile.write(pickle.dumps(outcome))

    def _exit_on_disconnect(self) -> None:
        with suppress(OSError):
            self.connection.recv(1)
        os._exit(1)


def _serve(directory: Path) -> None:
    """Accept jobs on the socket that is standard input, until the run exits."""
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # its default is a named semaphore, which a fork would leak
    gc.disable()  # collections take a tenth of the import time, and free nothing
    with suppress(Exception):  # each fork repeats the import, and reports its error to the job
        pickle.loads((directory / "preload.pickle").read_bytes())()
    gc.freeze()
    gc.enable()
    server = socketserver.ForkingUnixStreamServer("", _CallHandler, bind_and_activate=False)
    server.socket = socket.socket(fileno=0)
    server.timeout, server.max_children = POLL_SECONDS, sys.maxsize
    run_pid = int(directory.name.rpartition("-")[2])
    while psutil.pid_exists(run_pid):
        server.handle_request()
        server.collect_children()
    shutil.rmtree(directory, ignore_errors=True)  # a killed run cannot remove it


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
    os._exit(0)  # finalizing torch takes a second
