"""The run.json of a data set's publications. Light to import."""

from typing import Any

from forecasting.store.versions import Versions, read_json

PUBLICATION_FORMAT = 2


def read_record(published: Versions, run: str | None = None) -> dict[str, Any] | None:
    """That of `run`, or of the latest."""
    run = run or published.current
    return read_json(published.root / run / "run.json", PUBLICATION_FORMAT) if run else None


def lineage(published: Versions, champion: str) -> dict[str, str | None]:
    """For the next publication: the run before it, and the last one of the champion before `champion`."""
    last = read_record(published) or {}
    predecessor = last.get("predecessor") if last.get("champion") == champion else published.current
    return {"previous": published.current, "predecessor": predecessor}
