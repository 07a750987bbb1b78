"""The fork server, with functions of the standard library in place of fits."""

import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from causalshift.experiments.runtime import fork_server
from causalshift.experiments.runtime.fork_server import DIRECTORY_VARIABLE, call_in_fork

JOB_CODE = """
from functools import partial
from causalshift.experiments.runtime.fork_server import call_in_fork, enable_fork_server
enable_fork_server()
code = "import os, time; print(os.getpid(), os.getppid()); time.sleep(60)"
call_in_fork(partial(exec, code), int)
"""


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def server_pid(monkeypatch, capfd):
    """Start a server, whose preload sets the variable PRELOADED."""
    monkeypatch.setenv(DIRECTORY_VARIABLE, "")
    fork_server.enable_fork_server()
    preload = partial(exec, "import os; os.environ['PRELOADED'] = 'yes'")
    yield call_in_fork(os.getppid, preload)
    psutil.Process(call_in_fork(os.getppid, int)).kill()
    shutil.rmtree(os.environ[DIRECTORY_VARIABLE])


def test_calls_share_server_and_return_result_output_and_exception(server_pid, capfd):
    assert call_in_fork(os.getppid, int) == server_pid != os.getpid()
    assert call_in_fork(partial(os.getenv, "PRELOADED"), int) == "yes"
    assert call_in_fork(os.getcwd, int) == str(Path.cwd())
    call_in_fork(partial(print, "logged"), int)
    with pytest.raises(ValueError, match="invalid literal"):
        call_in_fork(partial(int, "x"), int)
    assert capfd.readouterr().out.startswith("logged\nTraceback")
    assert Path(os.environ[DIRECTORY_VARIABLE]).stat().st_mode & 0o077 == 0


def test_crashed_fork_raises_and_killed_server_is_replaced(server_pid):
    with pytest.raises(ChildProcessError, match="crashed or was killed"):
        call_in_fork(partial(os._exit, 9), int)
    (server := psutil.Process(server_pid)).kill()
    wait_until(partial(has_exited, server))
    assert call_in_fork(os.getppid, int) != server_pid


def test_fork_and_server_exit_when_run_is_killed(tmp_path):
    command, variables = [sys.executable, "-c", JOB_CODE], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as job:
        processes = [psutil.Process(int(pid)) for pid in job.stdout.readline().split()]
        job.kill()
    assert len(processes) == 2
    wait_until(lambda: all(map(has_exited, processes)))
    assert list(tmp_path.iterdir()) == []
