"""What a flow must check when a worker runs it."""

from prefect.runtime import deployment

from forecasting.errors import InputError
from forecasting.settings import PATHS, Place


def require_absolute_paths(settings: Place) -> None:
    """A worker runs in a temporary folder, and would delete whatever was stored relative to it."""
    for key in PATHS if deployment.id else ():
        path = getattr(settings, key, None)
        if path is not None and not path.is_absolute():
            raise InputError(f"{key} {str(path)!r}: a deployment needs an absolute path.")
