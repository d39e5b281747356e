"""The sales that each run started from."""

from typing import Any

from forecasting.problem import Problem
from forecasting.store.versions import Versions, new_version, read_json, write_json

HISTORY_FORMAT = 1
MANIFEST = "history.json"


def read_manifest(history: Versions) -> dict[str, Any] | None:
    return read_json(history.latest / MANIFEST, HISTORY_FORMAT)


def describe_history(problem: Problem) -> dict[str, Any]:
    source = problem.settings.source
    return {
        "format_version": HISTORY_FORMAT,
        "source": str(source.absolute()) if source else None,
        "fingerprint": problem.fingerprint,
        "rows": len(problem.history),
    }


def store_history(history: Versions, problem: Problem) -> str:
    """Keep the source's rows unless they are the latest already, and return their version."""
    manifest = describe_history(problem)
    if read_manifest(history) == manifest:
        return history.latest.resolve().name
    version = new_version()
    with history.write(version) as folder:
        rows = problem.history.astype({"unique_id": str})
        if "in_stock" in rows:
            rows["in_stock"] = rows["in_stock"] != 0
        rows.to_parquet(folder / "sales.parquet", index=False)
        write_json(folder / MANIFEST, manifest)
    return version
