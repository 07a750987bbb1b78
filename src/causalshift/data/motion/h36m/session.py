"""Authenticated requests to the server of Human3.6M.

Credentials come from environment variables and are sent only to that server. No error message
includes them, a response body or the message of a `requests` exception, which may contain them.
"""

import os
import re
from urllib.parse import urljoin, urlsplit

import requests

from causalshift.data.download import DownloadError

COOKIE_VARIABLE = "H36M_PHPSESSID"
USERNAME_VARIABLE = "H36M_USERNAME"
PASSWORD_VARIABLE = "H36M_PASSWORD"
LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
TIMEOUT_SECONDS = (10, 60)  # connect timeout, read timeout
MAX_REDIRECT_COUNT = 5


class AuthenticatedSession:
    """An HTTP session. A username and password take precedence over a cookie, which expires.

    Args:
        server_url: The base URL. It must use HTTPS, unless its host is a loopback address.

    Attributes:
        authentication_hint: The error message for a response that indicates invalid credentials.

    Raises:
        DownloadError: If the URL is insecure, or the credentials are missing or rejected.
    """

    def __init__(self, server_url: str) -> None:
        self._server_url = server_url.rstrip("/")
        url_parts = urlsplit(server_url)
        if url_parts.scheme != "https" and url_parts.hostname not in LOOPBACK_HOSTS:
            raise DownloadError(
                f"h36m_server must be https: {server_url} would expose the credentials"
            )
        self._session = requests.Session()
        self._session.trust_env = url_parts.scheme == "https"  # a proxy could read plain HTTP
        self._session.headers["Accept-Encoding"] = "identity"  # so that ranges are file offsets
        if os.environ.get(USERNAME_VARIABLE) and os.environ.get(PASSWORD_VARIABLE):
            self._log_in()
            hint = f"check {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}"
        else:
            self._session.cookies.set("PHPSESSID", _read_cookie())
            hint = f"{COOKIE_VARIABLE} is wrong or has expired"
        self.authentication_hint = f"You are not logged in: {hint}"

    def _log_in(self) -> None:
        form = {
            "username": os.environ[USERNAME_VARIABLE].strip(),
            "password": os.environ[PASSWORD_VARIABLE],
        }
        url = f"{self._server_url}/checklogin.php"
        # Following a redirect could send the password to another host.
        with self._session.post(
            url, form, allow_redirects=False, stream=True, timeout=TIMEOUT_SECONDS
        ) as response:
            if not response.ok:
                raise DownloadError(f"the login failed with HTTP status {response.status_code}")

    def get(self, relative_url: str, headers: dict[str, str]) -> requests.Response:
        """Send a GET request, and follow only same-origin redirects.

        Args:
            relative_url: The path and query, relative to the server's URL.
            headers: Additional request headers.

        Returns:
            The streaming response.

        Raises:
            DownloadError: On a redirect loop, or a redirect to another origin or an HTML page.
        """
        url = f"{self._server_url}/{relative_url}"
        for redirect_count in range(MAX_REDIRECT_COUNT + 1):
            response = self._session.get(
                url, headers=headers, allow_redirects=False, stream=True, timeout=TIMEOUT_SECONDS
            )
            if not response.is_redirect:
                if redirect_count and "html" in response.headers.get("Content-Type", ""):
                    raise DownloadError(
                        f"the server redirects to a web page. {self.authentication_hint}"
                    )
                return response
            url = urljoin(url, response.headers["Location"])
            if urlsplit(url)[:2] != urlsplit(self._server_url)[:2]:
                raise DownloadError(
                    "the server redirects to another host, port or protocol, to which credentials "
                    "are not sent. Either you are not logged in, or h36m_server is out of date"
                )
        raise DownloadError(f"the server redirects in a loop. {self.authentication_hint}")


def _read_cookie() -> str:
    cookie = os.environ.get(COOKIE_VARIABLE, "").strip().removeprefix("PHPSESSID=")
    if not cookie:
        raise DownloadError(
            f"Human3.6M needs an account. Set {COOKIE_VARIABLE}, or both {USERNAME_VARIABLE} and "
            f"{PASSWORD_VARIABLE}"
        )
    if not re.fullmatch("[A-Za-z0-9,-]{22,256}", cookie):  # the syntax of a PHP session ID
        raise DownloadError(
            f"{COOKIE_VARIABLE} is not a session cookie, which has 22 or more letters and digits. "
            "Copy the value of PHPSESSID from a logged-in browser. A username belongs in "
            f"{USERNAME_VARIABLE}"
        )
    return cookie


def describe_request_error(error: Exception) -> str:
    """Return a description of `error` without its message, which may contain credentials."""
    if isinstance(error, requests.exceptions.SSLError):
        return (
            "TLS failed, most likely because the server's certificate cannot be verified. "
            "To trust another certificate authority, set REQUESTS_CA_BUNDLE"
        )
    return f"the connection failed ({type(error).__name__}). Run again to resume"
