"""Failures that carry a message meant for the user."""


class InputError(ValueError):
    """The user's data or settings cannot be used. The message names the file, place and cause."""


class ServiceError(RuntimeError):
    """Prefect or MLflow cannot be reached or started."""


class NoModelError(RuntimeError):
    """Every model failed, so there is nothing to publish."""


class CheckError(RuntimeError):
    """The data or the forecasts are too unlike what came before to be trusted without a look."""
