"""Posting a failure to the user's webhook. This loads no service."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from forecasting.data.sources.address import expand, redact
from forecasting.errors import InputError
from forecasting.settings import Settings

_watched: ContextVar[bool] = ContextVar("watched", default=False)


@contextmanager
def alerting(settings: Settings) -> Iterator[None]:
    """Where one is inside another, only the outer one posts."""
    is_outermost, token = not _watched.get(), _watched.set(True)
    try:
        yield
    except Exception as error:
        if is_outermost and settings.failure_url:
            _post(settings.failure_url, settings, error)
        raise
    finally:
        _watched.reset(token)


def _post(url: str, settings: Settings, error: Exception) -> None:
    import httpx

    name = settings.name or ",".join(settings.tickers or ()) or redact(settings.source or "demo")
    cause = redact(str(error)) or type(error).__name__
    # Chat services show `text`.
    message = {
        "text": f"Nightcast failed for {name}: {cause}",
        "name": name,
        "error": cause,
        "type": (InputError if isinstance(error, InputError) else type(error)).__name__,  # its kinds are internal
    }
    try:
        with httpx.Client(timeout=10) as client:
            client.post(expand(url), json=message).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL, InputError) as fault:
        logging.getLogger("nightcast").warning(
            "The failure could not be posted to the webhook: %s", type(fault).__name__
        )
