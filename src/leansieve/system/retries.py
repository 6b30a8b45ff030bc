"""Sends an HTTP request again while its server is busy or restarting."""

from collections.abc import Callable

import httpx
import tenacity

_PASSING_ERRORS = (httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError)


def retried(
    send: Callable[[], httpx.Response],
    is_passing: Callable[[httpx.Response], bool],
    tries: int,
    sleep: Callable[[float], None] = tenacity.sleep,
) -> httpx.Response:
    """The last try's reply, or its error."""
    return tenacity.Retrying(
        sleep,
        tenacity.stop_after_attempt(tries),
        _pause,
        tenacity.retry_if_exception_type(_PASSING_ERRORS) | tenacity.retry_if_result(is_passing),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(send)


def _pause(state: tenacity.RetryCallState) -> float:
    reply = state.outcome.result() if state.outcome and not state.outcome.failed else None
    asked = reply.headers.get("Retry-After", "") if reply else ""
    backoff = tenacity.wait_exponential(0.25, 30)(state)
    return max(backoff, min(int(asked), 120)) if asked.isdecimal() else backoff
