"""The download of a Human3.6M archive from a mock server on the loopback address."""

import gzip
import shutil
import ssl
import subprocess
import traceback

import numpy as np
import pytest
from helpers.h36m_samples import compute_md5
from helpers.h36m_server import (
    EXPIRED_COOKIE,
    PASSWORD,
    USERNAME,
    VALID_COOKIE,
    find_leaked_secrets,
    run_h36m_server,
    set_cookie_environment,
    set_login_environment,
)

from causalshift.data.download import MIRROR_VARIABLE, DownloadError
from causalshift.data.motion.h36m import archives, session
from causalshift.data.motion.h36m.fetch import fetch_archive
from causalshift.data.motion.h36m.session import (
    COOKIE_VARIABLE,
    PASSWORD_VARIABLE,
    USERNAME_VARIABLE,
)

CONTENT = gzip.compress(np.random.default_rng(0).bytes(200_000))
ARCHIVES = {"SubjectSpecific_1.tgz": CONTENT}
ARCHIVE_NAME = "Poses_D3_Positions_S1.tgz"


@pytest.fixture
def server():
    with run_h36m_server(ARCHIVES) as server:
        yield server


@pytest.fixture(autouse=True)
def use_valid_cookie(monkeypatch):
    set_cookie_environment(monkeypatch)


def fetch_content(server, directory):
    fetch_archive(directory / ARCHIVE_NAME, "S1", server.url, compute_md5(CONTENT))
    assert [path.name for path in directory.iterdir()] == [ARCHIVE_NAME]
    return (directory / ARCHIVE_NAME).read_bytes()


def assert_fetch_fails(server, directory, message):
    with pytest.raises(DownloadError, match=f"Poses_D3_Positions_S1.*{message}") as error:
        fetch_content(server, directory)
    assert not (directory / ARCHIVE_NAME).exists()
    assert find_leaked_secrets(directory, "".join(traceback.format_exception(error.value))) == []


@pytest.mark.parametrize("cookie", [VALID_COOKIE, f" PHPSESSID={VALID_COOKIE}\r\n"])
def test_valid_cookie_downloads_archive(server, tmp_path, monkeypatch, cookie):
    monkeypatch.setenv(COOKIE_VARIABLE, cookie)
    assert fetch_content(server, tmp_path) == CONTENT


def test_login_takes_precedence_over_cookie(server, tmp_path, monkeypatch):
    monkeypatch.setenv(COOKIE_VARIABLE, EXPIRED_COOKIE)
    set_login_environment(monkeypatch)
    assert fetch_content(server, tmp_path) == CONTENT


def test_wrong_password_raises(server, tmp_path, monkeypatch):
    set_login_environment(monkeypatch, f"{PASSWORD}!")
    assert_fetch_fails(
        server, tmp_path, f"not logged in: check {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}"
    )


@pytest.mark.parametrize(
    ("cookie", "message"),
    [("", "needs an account"), (USERNAME, "username belongs in"), ("jdoe", "not a session cookie")],
)
def test_invalid_cookie_raises_before_any_request(server, tmp_path, monkeypatch, cookie, message):
    monkeypatch.setenv(COOKIE_VARIABLE, cookie)
    assert_fetch_fails(server, tmp_path, message)
    assert server.request_headers == []


@pytest.mark.parametrize(
    ("login_url", "message"), [("login.php", "to a web page"), ("a.php", "in a loop")]
)
def test_expired_cookie_redirect_raises(server, tmp_path, monkeypatch, login_url, message):
    monkeypatch.setenv(COOKIE_VARIABLE, EXPIRED_COOKIE)
    server.login_url = login_url
    assert_fetch_fails(
        server, tmp_path, f"redirects {message}.* {COOKIE_VARIABLE} is wrong or has expired"
    )


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((200, f"<html>{VALID_COOKIE}</html>".encode()), "login page.*not logged in"),
        ((200, b""), "zero bytes"),
        ((403,), "403.*not logged in"),
        ((500,), "HTTP status 500"),
    ],
)
def test_invalid_response_raises_and_preserves_partial_file(server, tmp_path, response, message):
    (partial_path := (tmp_path / ARCHIVE_NAME).with_suffix(".part")).write_bytes(CONTENT[:100])
    server.fixed_response = response
    assert_fetch_fails(server, tmp_path, message)
    assert partial_path.read_bytes() == CONTENT[:100]


def test_md5_mismatch_leaves_no_file(server, tmp_path):
    server.archives["SubjectSpecific_1.tgz"] = CONTENT[:-1]
    assert_fetch_fails(
        server, tmp_path, f"its MD5 is {compute_md5(CONTENT[:-1])}, not {compute_md5(CONTENT)}"
    )
    assert list(tmp_path.iterdir()) == []


def test_oversized_download_raises(server, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 190_000)
    assert_fetch_fails(server, tmp_path, "over the limit of 190,000 bytes")


def test_interrupted_transfer_resumes_within_and_across_runs(server, tmp_path):
    server.max_body_bytes = 2**15
    assert_fetch_fails(server, tmp_path, "Run again to resume")
    server.max_body_bytes = None
    assert fetch_content(server, tmp_path) == CONTENT
    requested_ranges = [headers["Range"] for headers in server.request_headers]
    assert requested_ranges == [None, *(f"bytes={count * 2**15}-" for count in range(1, 6))]


@pytest.mark.parametrize(
    ("supports_ranges", "partial_byte_count"), [(False, 1000), (True, len(CONTENT))]
)
def test_resume_handles_ignored_range_and_complete_partial_file(
    server, tmp_path, supports_ranges, partial_byte_count
):
    server.supports_ranges = supports_ranges
    (tmp_path / ARCHIVE_NAME).with_suffix(".part").write_bytes(CONTENT[:partial_byte_count])
    assert fetch_content(server, tmp_path) == CONTENT


def test_mirror_is_used_without_requests(server, tmp_path, monkeypatch):
    (tmp_path / "h36m").mkdir()
    (tmp_path / "h36m" / ARCHIVE_NAME).write_bytes(CONTENT)
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path))
    assert fetch_content(server, tmp_path / "downloads") == CONTENT
    assert server.request_headers == []


def test_credentials_are_not_sent_to_redirect_target_or_proxy(server, tmp_path, monkeypatch):
    with run_h36m_server() as other_server:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", other_server.url)
        server.login_url = f"{other_server.url}/login.php"
        set_login_environment(monkeypatch, f"{PASSWORD}!")
        assert_fetch_fails(server, tmp_path, "redirects to another host")
    assert other_server.request_headers == []


def test_plain_http_requires_loopback_host(server, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "LOOPBACK_HOSTS", ())  # so that the mock server counts as remote
    set_login_environment(monkeypatch)
    assert_fetch_fails(server, tmp_path, "must be https")
    assert server.request_headers == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl generates the certificate")
def test_tls_certificate_is_verified(tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with run_h36m_server(ARCHIVES, tls_context) as server:
        assert_fetch_fails(server, tmp_path / "downloads", "certificate cannot be verified")
        assert server.request_headers == []
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert.pem"))
        assert fetch_content(server, tmp_path / "downloads") == CONTENT
