"""Named arrays as compressed safetensors: nothing is pickled."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy

TEXTS, DAYS = ":texts", ":days"


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    plain = {}
    for name, values in arrays.items():
        if values.dtype == object:
            plain[name + TEXTS] = np.frombuffer(json.dumps(values.tolist()).encode(), np.uint8)
        elif values.dtype.kind == "M":
            plain[name + DAYS] = np.ascontiguousarray(values, "datetime64[D]").view(np.int64)
        else:
            plain[name] = np.ascontiguousarray(values)
    with pa.output_stream(path) as file:
        file.write(safetensors.numpy.save(plain))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with pa.input_stream(path) as file:
        plain = safetensors.numpy.load(file.read())
    arrays = {}
    for name, values in plain.items():
        if name.endswith(TEXTS):
            arrays[name.removesuffix(TEXTS)] = np.array(json.loads(values.tobytes()), object)
        else:
            arrays[name.removesuffix(DAYS)] = values.view("datetime64[D]") if name.endswith(DAYS) else values
    return arrays
