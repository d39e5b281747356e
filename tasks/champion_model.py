"""The champion as an MLflow model. MLflow stores this file's text, and runs it to load one."""

from pathlib import Path
from typing import Any

import mlflow
import pandas as pd

from forecasting.store.bundle import Bundle


class Champion(mlflow.pyfunc.PythonModel):  # type: ignore[name-defined]
    def load_context(self, context: Any) -> None:
        self.bundle = Bundle(Path(context.artifacts["bundle"]))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self.bundle.forecast(None if model_input is None else pd.DataFrame(model_input))


mlflow.models.set_model(Champion())
