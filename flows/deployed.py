"""What every flow has in common, and what it must check when a worker runs it."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from prefect import Flow
from prefect.runtime import deployment

from forecasting.data.sources.address import expand, has_password, is_relative, redact
from forecasting.errors import InputError
from forecasting.settings import PATHS, Place
from forecasting.upkeep.settings import hidden_url


class DiscreetFlow(Flow):
    """Settings hide their own passwords from Prefect's records. This hides those in a plain dict too."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers are sent the flow with each task, and have it installed."""
        return resolve_name, (f"{self.fn.__module__}:{self.fn.__name__}",)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        def hidden(value: Any) -> Any:
            if isinstance(value, dict):
                return {
                    key: hidden_url(inner) if key == "webhook" and inner else hidden(inner)
                    for key, inner in value.items()
                }
            return redact(value) if isinstance(value, str) else value

        return hidden(super().serialize_parameters(parameters))


def nightcast_flow(name: str) -> Callable[[Callable[..., Any]], Flow]:
    return lambda function: DiscreetFlow(function, name=name, persist_result=False)


def require_absolute_paths(settings: Place) -> None:
    """A worker runs in a temporary folder, and would delete whatever was stored relative to it."""
    for key in PATHS if deployment.id else ():
        path = getattr(settings, key, None)
        if path is None:
            continue
        if has_password(str(path)):
            raise InputError(
                f"{key} {redact(str(path))!r}: Prefect stores a deployment's parameters as they are. Write the "
                "password as ${VARIABLE}, set that where the worker runs, and delete this run."
            )
        if is_relative(expand(str(path))):
            raise InputError(f"{key} {str(path)!r}: a deployment needs an absolute path.")
