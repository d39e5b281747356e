"""What a flow must check when a worker runs it."""

from prefect.runtime import deployment

from forecasting.data.sources.address import expand, is_relative, redact
from forecasting.errors import InputError
from forecasting.settings import PATHS, Place


def require_absolute_paths(settings: Place) -> None:
    """A worker runs in a temporary folder, and would delete whatever was stored relative to it."""
    for key in PATHS if deployment.id else ():
        path = getattr(settings, key, None)
        if path is None:
            continue
        if redact(str(path)) != str(path):
            raise InputError(
                f"{key} {redact(str(path))!r}: Prefect stores a deployment's parameters as they are. Write the "
                "password as ${VARIABLE}, set that where the worker runs, and delete this run."
            )
        if is_relative(expand(str(path))):
            raise InputError(f"{key} {str(path)!r}: a deployment needs an absolute path.")
