"""Downloads of the manifest's files, from a local server and from a mirror."""

import hashlib
import re
import socket
import time
from email.utils import formatdate
from functools import partial
from pathlib import Path

import pytest
from helpers.downloads import MANIFEST_PATH, BaseMockHandler, run_http_server

from causalshift.data import download, suave, transfer
from causalshift.data.download import (
    MIRROR_VARIABLE,
    DownloadError,
    ManifestEntry,
    download_files,
    download_source,
    read_manifest,
)

FILE_PATH = "mtlnet/S1/left.txt"
CONTENT = b"0.25 0.5\n" * 1000
CORRUPT_CONTENTS = {
    "truncated": CONTENT[:-1],
    "altered": CONTENT.replace(b"5", b"6", 1),
    "empty": b"",
}


class FileHandler(BaseMockHandler):
    def do_GET(self):
        self.server.request_count += 1
        status, retry_after = self.server.failures.get(
            self.server.request_count, (self.server.status, None)
        )
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Content-Length", str(self.server.content_length or len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body)


def create_entry(port, path=FILE_PATH):
    return ManifestEntry(path, hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{port}/file")


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def write_file(path, content):
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


@pytest.fixture(autouse=True)
def disable_mirror_and_proxy(monkeypatch):
    monkeypatch.delenv(MIRROR_VARIABLE, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    with run_http_server(FileHandler) as server:
        server.body, server.status = CONTENT, 200
        server.content_length, server.request_count = None, 0
        server.failures = {}  # {request number: (status, Retry-After)}
        server.entry = create_entry(server.server_port)
        yield server


@pytest.fixture
def unresponsive_socket():
    """A bound socket. It refuses connections until `listen` is called, and never responds."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield bound_socket


def test_file_is_downloaded_once(server, tmp_path):
    for _ in range(2):
        download_files([server.entry], tmp_path)
    assert list_files(tmp_path) == [tmp_path / FILE_PATH]
    assert (tmp_path / FILE_PATH).read_bytes() == CONTENT
    assert server.request_count == 1


@pytest.mark.parametrize("is_mirrored", [True, False])
def test_url_is_used_only_if_mirror_lacks_file(server, tmp_path, monkeypatch, is_mirrored):
    write_file(tmp_path / "mirror" / (FILE_PATH if is_mirrored else "other.txt"), CONTENT)
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path / "mirror"))
    download_files([server.entry], tmp_path / "downloads")
    assert (tmp_path / "downloads" / FILE_PATH).read_bytes() == CONTENT
    assert server.request_count == (0 if is_mirrored else 1)


@pytest.mark.parametrize("corruption", CORRUPT_CONTENTS)
def test_corrupt_download_raises_and_next_run_succeeds(server, tmp_path, corruption):
    server.body = CORRUPT_CONTENTS[corruption]
    with pytest.raises(DownloadError, match=f"{server.entry.url}: it is truncated or altered"):
        download_files([server.entry], tmp_path)
    assert list_files(tmp_path) == []
    server.body = CONTENT
    download_files([server.entry], tmp_path)
    assert (tmp_path / FILE_PATH).read_bytes() == CONTENT


@pytest.mark.parametrize("corruption", CORRUPT_CONTENTS)
def test_corrupt_mirror_file_raises_with_its_path(server, tmp_path, monkeypatch, corruption):
    write_file(mirror_path := tmp_path / "mirror" / FILE_PATH, CORRUPT_CONTENTS[corruption])
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path / "mirror"))
    with pytest.raises(
        DownloadError, match=re.escape(f"{mirror_path}: it is truncated or altered")
    ):
        download_files([server.entry], tmp_path / "downloads")
    assert list_files(tmp_path) == [mirror_path]
    assert server.request_count == 0


def test_interrupted_transfer_leaves_no_file(server, tmp_path):
    server.body, server.content_length = CONTENT[:5000], len(CONTENT)
    with pytest.raises(DownloadError):
        download_files([server.entry], tmp_path)
    assert list_files(tmp_path) == []
    assert server.request_count == 5


@pytest.mark.parametrize(
    ("failures", "expected_delays"),
    [
        ([(503, None), (500, None), (429, None), (502, None)], [1, 2, 4, 8]),
        ([(429, "30"), (503, "1"), (429, "soon")], [30, 2, 4]),
    ],
)
def test_transient_status_is_retried_with_backoff_and_retry_after(
    server, tmp_path, retry_delays, failures, expected_delays
):
    server.failures = dict(enumerate(failures, start=1))
    download_files([server.entry], tmp_path)
    assert retry_delays == expected_delays
    assert (tmp_path / FILE_PATH).read_bytes() == CONTENT


def test_retry_after_may_be_http_date(server, tmp_path, retry_delays):
    server.failures = {1: (429, formatdate(time.time() + 100, usegmt=True))}
    download_files([server.entry], tmp_path)
    assert retry_delays == [pytest.approx(95, abs=5)]


@pytest.mark.parametrize(
    ("failure", "message"), [((404, None), "404"), ((429, "3600"), "429 with Retry-After 3600 s")]
)
def test_permanent_status_or_long_retry_after_fails_without_retry(
    server, tmp_path, failure, message
):
    server.failures = {1: failure}
    with pytest.raises(DownloadError, match=f"Cause: HTTP status {message}\n"):
        download_files([server.entry], tmp_path)
    assert server.request_count == 1


def test_verified_files_are_not_requested_again_after_failure(server, tmp_path):
    entries = [create_entry(server.server_port, f"mtlnet/{index}.txt") for index in range(5)]
    server.failures = {4: (404, None)}
    with pytest.raises(DownloadError, match=r"mtlnet/3\.txt"):
        download_source(entries, tmp_path)
    download_source(entries, tmp_path)
    assert server.request_count == 4 + 2
    assert sorted(list_files(tmp_path)) == [tmp_path / entry.path for entry in entries]


def test_progress_shows_files_and_bytes(server, tmp_path, monkeypatch, capfd):
    create_bar = partial(transfer.tqdm, mininterval=0, miniters=0)
    monkeypatch.setattr(transfer, "create_progress_bar", create_bar)
    server.body = bytes(300_000)
    sha256 = hashlib.sha256(server.body).hexdigest()
    download_files([server.entry._replace(sha256=sha256)], tmp_path)
    assert re.search(r"0/1 .*0\.2 MB.*1/1", capfd.readouterr().err, re.DOTALL)


def test_corrupt_local_file_is_deleted_even_if_download_fails(server, tmp_path):
    write_file(tmp_path / FILE_PATH, CORRUPT_CONTENTS["altered"])
    server.status = 404
    with pytest.raises(DownloadError, match="404"):
        download_files([server.entry], tmp_path)
    assert list_files(tmp_path) == []


@pytest.mark.parametrize("path", [FILE_PATH, suave.DATA_PATH])
def test_connection_error_lists_hints(unresponsive_socket, tmp_path, path):
    with pytest.raises(DownloadError, match=f"{MIRROR_VARIABLE} is not set") as error:
        download_files([create_entry(unresponsive_socket.getsockname()[1], path)], tmp_path)
    message = str(error.value)
    assert f"export {MIRROR_VARIABLE}=DIRECTORY, with an intact copy at DIRECTORY/{path}" in message
    assert ("--config fmri_source=simulated" in message) == (path == FILE_PATH)


def test_read_timeout_aborts_at_first_file(unresponsive_socket, tmp_path, monkeypatch):
    unresponsive_socket.listen()
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", (0.05, 0.05))
    start_time = time.monotonic()
    with pytest.raises(DownloadError, match="timed out"):
        download_files([create_entry(unresponsive_socket.getsockname()[1])] * 48, tmp_path)
    assert time.monotonic() - start_time < 48 * 0.05


def test_manifest_pins_every_file_to_commit():
    entries = read_manifest(MANIFEST_PATH)
    assert sum(path.startswith("mtlnet/") for path in entries) == 48
    assert suave.DATA_PATH in entries
    for path, entry in entries.items():
        assert entry.path == path
        assert re.fullmatch("[0-9a-f]{64}", entry.sha256)
        assert re.fullmatch(f"https://.+/[0-9a-f]{{40}}/.*{Path(path).name}", entry.url)
