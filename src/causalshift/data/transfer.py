"""Retries and progress of HTTP transfers, for every download."""

import sys
from collections.abc import Callable
from http import HTTPStatus
from time import sleep
from typing import Any

import requests
from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

BACKOFF_SECONDS = (1, 2, 4, 8)  # the delay before each retry
MAX_RETRY_AFTER_SECONDS = 600
TRANSIENT_STATUSES = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
}
TRANSIENT_ERRORS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)


def create_progress_bar(**options: Any) -> tqdm:
    """Return a `tqdm` bar with `options` on the terminal, also if a job has redirected stderr."""
    return tqdm(file=sys.__stderr__, delay=2, mininterval=1, miniters=0, **options)


def check_status(response: requests.Response) -> None:
    """Raise `requests.HTTPError` for an error status, without the server's own text or URL."""
    if not response.ok:
        seconds = _parse_retry_after(response)
        suffix = f" with Retry-After {seconds:.0f} s" if seconds else ""
        raise requests.HTTPError(f"HTTP status {response.status_code}{suffix}", response=response)


def run_with_retries(transfer: Callable[[], None], name: str) -> None:
    """Call `transfer` until it succeeds, with exponential backoff that obeys `Retry-After`.

    Args:
        transfer: A function that raises the exceptions of `requests`, and calls `check_status`.
        name: The file's name in the message about each retry.

    Raises:
        requests.RequestException: If the error is permanent, or the last retry fails.
    """
    for backoff_seconds in BACKOFF_SECONDS:
        try:
            return transfer()
        except requests.RequestException as error:
            delay_seconds = max(backoff_seconds, _parse_retry_after(error.response))
            if not _is_transient(error) or delay_seconds > MAX_RETRY_AFTER_SECONDS:
                raise
            # Only the message of `check_status` is certain to contain no credentials.
            cause = str(error) if isinstance(error, requests.HTTPError) else type(error).__name__
        tqdm.write(f"{name}: {cause}; retrying in {delay_seconds:.0f} s", file=sys.__stderr__)
        sleep(delay_seconds)
    return transfer()


def _is_transient(error: requests.RequestException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in TRANSIENT_STATUSES
    is_tls_error = isinstance(error, requests.exceptions.SSLError)
    return isinstance(error, TRANSIENT_ERRORS) and not is_tls_error


def _parse_retry_after(response: requests.Response | None) -> float:
    """Return the seconds in the header `Retry-After`, or 0 if it is absent or invalid."""
    if response is None:
        return 0
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
