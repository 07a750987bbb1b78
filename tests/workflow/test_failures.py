"""What a killed run or a failed download leaves, and what the next command does with it."""

import hashlib
import socket

import pytest
from helpers.downloads import BaseMockHandler, run_http_server

UNUSED_PID = 2**22 + 1  # above Linux's maximum


class RateLimitedHandler(BaseMockHandler):
    """Returns its path as the body, and HTTP 429 after `server.request_limit` requests."""

    def do_GET(self):
        self.server.requested_paths.append(self.path)
        is_limited = len(self.server.requested_paths) > self.server.request_limit
        self.send_response(429 if is_limited else 200)
        self.send_header("Retry-After", "3600")
        self.end_headers()
        self.wfile.write(self.path.encode())


def test_dry_run_deletes_no_files_of_killed_run(project):
    paths = [
        project.path / f".snakemake/runs/{socket.gethostname()}-{UNUSED_PID}",
        project.path / ".snakemake/locks/0.output.lock",
        project.path / "results/store/.partial-1/file",
    ]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.touch()
    project.run_snakemake("download_suave --dry-run")
    assert all(path.exists() for path in paths)


@pytest.mark.slow
def test_verified_downloads_survive_failed_job(project):
    def count_files():
        return len(list(project.path.glob("resources/downloads/mtlnet/**/*.txt")))

    def run_download(request_limit, expect_success):
        server.requested_paths, server.request_limit = [], request_limit
        project.run_snakemake("download_mtlnet --cores 1", expect_success, no_proxy="127.0.0.1")

    with run_http_server(RateLimitedHandler) as server:
        lines = ["path,sha256,url"]
        for path in (f"/mtlnet/{index}.txt" for index in range(8)):
            sha256 = hashlib.sha256(path.encode()).hexdigest()
            lines.append(f"{path[1:]},{sha256},{server.url}{path}")
        (project.path / "resources/manifest.csv").write_text("\n".join(lines))
        run_download(5, expect_success=False)
        assert count_files() == 5
        run_download(5, expect_success=True)
        assert server.requested_paths == [f"/mtlnet/{index}.txt" for index in (5, 6, 7)]
        assert count_files() == 8
        (project.path / "resources/downloads/mtlnet/0.txt").unlink()
        run_download(0, expect_success=False)
        assert count_files() == 7
